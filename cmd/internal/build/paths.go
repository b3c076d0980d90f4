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

// Files returns the files that paths stand for, each once. A folder gives its YAML
// and JSON files at any depth, but for hidden ones. Links are followed.
func Files(paths []string) ([]string, error) {
	w := walker{seen: map[string]bool{}}
	for _, path := range paths {
		if path == Stdin {
			if !slices.Contains(w.files, Stdin) {
				w.files = append(w.files, Stdin)
			}
		} else if err := w.walk(path, true); err != nil {
			return nil, unreadable(err)
		}
	}
	return w.files, nil
}

type walker struct {
	files []string
	seen  map[string]bool
}

func (w *walker) walk(path string, named bool) error {
	wanted := named || slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(path)))
	info, err := os.Stat(path)
	switch {
	case err != nil && !wanted && errors.Is(err, fs.ErrNotExist): // a dangling link to something else
		return nil
	case err != nil:
		return err
	case info.IsDir():
		return w.folder(path)
	case wanted && (named || info.Mode().IsRegular()) && w.isNew(path):
		w.files = append(w.files, path)
	}
	return nil
}

func (w *walker) folder(path string) error {
	if !w.isNew(path) {
		return nil
	}
	entries, err := os.ReadDir(path)
	for _, entry := range entries {
		if err == nil && !strings.HasPrefix(entry.Name(), ".") {
			err = w.walk(filepath.Join(path, entry.Name()), false)
		}
	}
	return err
}

func (w *walker) isNew(path string) bool {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	seen := w.seen[path]
	w.seen[path] = true
	return !seen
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
func Read(paths []string, stdin io.Reader) ([]spec.Source, error) {
	files, err := Files(paths)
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
