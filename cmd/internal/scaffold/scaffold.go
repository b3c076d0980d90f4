// Package scaffold writes a new policy repository.
package scaffold

import (
	"bytes"
	"cmp"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

//go:embed all:template
var embedded embed.FS

// readme is left out where the repository has its own, as a new one often does.
const readme = "README.md"

// Write creates the repository's files in dir, all or none, and returns their paths.
// It overwrites nothing.
func Write(dir string) ([]string, error) {
	files := map[string][]byte{}
	var paths, taken []string
	err := fs.WalkDir(embedded, "template", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		path := filepath.Join(dir, filepath.FromSlash(strings.TrimPrefix(name, "template/")))
		if _, missing := os.Lstat(path); missing != nil {
			paths = append(paths, path)
			files[path], err = embedded.ReadFile(name)
			files[path] = bytes.ReplaceAll(files[path], []byte("INSTANCE"), []byte(instanceFor(dir)))
		} else if entry.Name() != readme {
			taken = append(taken, path)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	if len(taken) > 0 {
		return nil, fmt.Errorf("nothing was written, because these exist: %s", strings.Join(taken, ", "))
	}
	return paths, Create(files)
}

// Create writes new files, by their paths: all or none.
func Create(files map[string][]byte) error {
	paths := slices.Sorted(maps.Keys(files))
	for i, path := range paths {
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, files[path], 0o666)); err != nil {
			for _, written := range paths[:i+1] {
				_ = os.Remove(written) // the first error is the one to report
			}
			return fmt.Errorf("nothing was written: %w", err)
		}
	}
	return nil
}

var notInLabels = regexp.MustCompile(`[^a-z0-9]+`)

// instanceFor names the instance after the repository's folder, so that two repositories are unlikely to share one.
func instanceFor(dir string) string {
	absolute, _ := filepath.Abs(dir) // without it the name is only less telling
	name := strings.TrimLeft(notInLabels.ReplaceAllString(strings.ToLower(filepath.Base(absolute)), "-"), "-0123456789")
	const longest = 30
	return strconv.Quote(cmp.Or(strings.TrimRight(name[:min(len(name), longest)], "-"), "policies"))
}
