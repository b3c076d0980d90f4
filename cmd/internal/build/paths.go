// Package build takes specs from paths to lowered objects. Every command and every
// host goes through it, so they all give the same result.
package build

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"admitc.dev/admitc/compiler/spec"
)

// Stdin is the PATH of standard input, and StdinName what diagnostics call it.
const (
	Stdin     = "-"
	StdinName = "<stdin>"
)

// maxFileSize bounds a file of specs, which is held whole to show its lines.
const maxFileSize = 64 << 20

// Files returns the files that paths stand for, each once. A folder gives its YAML and JSON
// files at any depth, but for hidden ones and those that an ignore file names. What
// matches a pattern in exclude is left out even if it is named. Links are followed.
func Files(paths []string, exclude ...string) ([]string, error) {
	w := walker{seen: map[string]bool{}}
	for _, path := range paths {
		if path == Stdin {
			if !slices.Contains(w.files, Stdin) {
				w.files = append(w.files, Stdin)
			}
		} else if err := w.named(path, exclude); err != nil {
			return nil, unreadable(err)
		}
	}
	return w.files, nil
}

type walker struct {
	files    []string
	seen     map[string]bool
	excluded ignoreRules
}

func (w *walker) named(path string, exclude []string) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	folder := path
	if !info.IsDir() {
		folder = filepath.Dir(path)
	}
	if w.excluded, err = excludeRules(exclude, folder); err != nil || w.excluded.ignoresAnyOf(path, info.IsDir()) {
		return err
	}
	if !info.IsDir() {
		w.add(path)
		return nil
	}
	rules, err := rulesAbove(path)
	if err != nil {
		return err
	}
	return w.folder(path, rules)
}

func (w *walker) folder(folder string, rules ignoreRules) error {
	if !w.isNew(folder) {
		return nil
	}
	entries, err := os.ReadDir(folder)
	if err == nil {
		rules, err = rules.addFileIn(folder)
	}
	for _, entry := range entries {
		if err == nil && !strings.HasPrefix(entry.Name(), ".") {
			err = w.entry(filepath.Join(folder, entry.Name()), rules)
		}
	}
	return err
}

func (w *walker) entry(path string, rules ignoreRules) error {
	wanted := slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(path))) || filepath.Base(path) == "Kustomization"
	info, err := os.Stat(path)
	switch {
	case slices.Concat(rules, w.excluded).ignores(path, err == nil && info.IsDir()):
	case err != nil && !wanted && errors.Is(err, fs.ErrNotExist): // a dangling link to something else
	case err != nil:
		return err
	case info.IsDir():
		return w.folder(path, rules)
	case wanted && info.Mode().IsRegular():
		w.add(path)
	}
	return nil
}

func (w *walker) add(file string) {
	if w.isNew(file) {
		w.files = append(w.files, file)
	}
}

func (w *walker) isNew(path string) bool {
	path = canonical(path)
	seen := w.seen[path]
	w.seen[path] = true
	return !seen
}

func canonical(path string) string {
	if target, err := filepath.EvalSymlinks(absolute(path)); err == nil {
		return target
	}
	return absolute(path)
}

// Open opens one of Files, and returns its name for diagnostics.
func Open(file string, stdin io.Reader) (name string, content io.ReadCloser, err error) {
	if file == Stdin {
		return StdinName, io.NopCloser(stdin), nil
	}
	content, err = os.Open(file)
	return file, content, unreadable(err)
}

// Read reads the files that paths stand for.
func Read(paths []string, stdin io.Reader, exclude ...string) ([]spec.Source, error) {
	files, err := Files(paths, exclude...)
	if err != nil {
		return nil, err
	}
	sources := make([]spec.Source, len(files))
	for i, file := range files {
		if sources[i], err = readFile(file, stdin); err != nil {
			return nil, err
		}
	}
	return sources, nil
}

func readFile(file string, stdin io.Reader) (spec.Source, error) {
	name, input, err := Open(file, stdin)
	if err != nil {
		return spec.Source{}, err
	}
	defer input.Close()
	content, err := io.ReadAll(io.LimitReader(input, maxFileSize+1))
	if len(content) > maxFileSize {
		err = fmt.Errorf("cannot read %s: it is larger than %d MiB", name, maxFileSize>>20)
	}
	return spec.Source{Name: name, Content: content}, unreadable(err)
}

// unreadable leaves the name of the system call out of an error.
func unreadable(err error) error {
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("cannot read %s: %w", failure.Path, failure.Err)
	}
	return err
}
