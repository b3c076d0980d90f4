// Package outdir keeps a folder equal to a set of generated files.
//
// A file is ours if it starts with the generated files' header. So there is no
// inventory to commit, merge or lose, and taking the header off adopts a file.
package outdir

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"
)

// Folder is what a folder should hold.
type Folder struct {
	Dir string
	// Files are by slash-separated path. Each starts with Header.
	Files  map[string][]byte
	Header string
	// Trees are path.Match patterns for the folders that any such output may have.
	// No other folder is looked into, but for their parents: it may hold another output.
	Trees []string
}

// reaches reports whether a folder is one of the Trees, within one, or above one.
func (f Folder) reaches(folder string) bool {
	names := strings.Split(folder, "/")
	return slices.ContainsFunc(f.Trees, func(tree string) bool {
		patterns := strings.Split(tree, "/")
		depth := min(len(names), len(patterns))
		matches, _ := path.Match(path.Join(patterns[:depth]...), path.Join(names[:depth]...))
		return matches
	})
}

// Action is what happens to a file.
type Action string

// The actions.
const (
	Created Action = "created"
	Changed Action = "changed"
	Removed Action = "removed"
)

// Change is one file's way from Old to New.
type Change struct {
	Action   Action
	Path     string
	Old, New []byte
}

// Diff returns the change as a unified diff of a file in dir.
func (c Change) Diff(dir string) string {
	from := path.Join(filepath.ToSlash(dir), c.Path)
	to := from
	switch c.Action {
	case Created:
		from = "/dev/null"
	case Removed:
		to = "/dev/null"
	}
	return udiff.Unified(from, to, string(c.Old), string(c.New))
}

// Changes returns what Write would do, by path, and writes nothing.
func (f Folder) Changes() ([]Change, error) {
	p, err := f.plan()
	if err != nil {
		return nil, err
	}
	return p.changes, nil
}

// plan is the folder as it was found, and what has to change in it.
type plan struct {
	// dir is absolute, and no link.
	dir     string
	changes []Change
	// kept are the files that stay as they are, ours or not.
	kept []string
	// folders are those in which ours may lie, and "." if dir exists.
	folders map[string]fs.FileMode
	// shared says that dir has folders that are none of our business.
	shared bool
}

func (f Folder) plan() (*plan, error) {
	dir, err := filepath.Abs(f.Dir)
	if err != nil {
		return nil, err
	}
	if target, err := filepath.EvalSymlinks(dir); err == nil {
		dir = target
	}
	p := &plan{dir: dir, folders: map[string]fs.FileMode{}}
	missing := maps.Clone(f.Files)
	switch info, err := os.Lstat(dir); {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return nil, err
	case !info.IsDir():
		return nil, fmt.Errorf("%s is not a folder", f.Dir)
	default:
		if _, err := f.survey(p, ".", missing); err != nil {
			return nil, err
		}
	}
	for name, content := range missing {
		p.changes = append(p.changes, Change{Action: Created, Path: name, New: content})
	}
	slices.SortFunc(p.changes, func(a, b Change) int { return cmp.Compare(a.Path, b.Path) })
	return p, f.checkRoom(p)
}

// survey plans for the files under one folder, takes them off missing, and reports
// whether any is ours.
func (f Folder) survey(p *plan, folder string, missing map[string][]byte) (hasOurs bool, err error) {
	info, err := os.Stat(p.path(folder))
	if err != nil {
		return false, err
	}
	p.folders[folder] = info.Mode()
	entries, err := os.ReadDir(p.path(folder))
	if err != nil {
		return false, err
	}
	for _, entry := range entries {
		name, ours := path.Join(folder, entry.Name()), false
		switch {
		case name == stageName:
		case entry.IsDir() && (strings.HasPrefix(entry.Name(), ".") || !f.reaches(name)):
			p.shared = true
		case entry.IsDir():
			ours, err = f.survey(p, name, missing)
			p.shared = p.shared || !ours
		case entry.Type().IsRegular() && path.Ext(name) == ".yaml":
			ours, err = f.surveyFile(p, name, missing)
		default:
			p.kept = append(p.kept, name)
		}
		if err != nil {
			return false, err
		}
		hasOurs = hasOurs || ours
	}
	return hasOurs, nil
}

func (f Folder) surveyFile(p *plan, name string, missing map[string][]byte) (ours bool, err error) {
	old, err := readIfStartsWith(p.path(name), strings.TrimSpace(f.Header))
	if old == nil {
		p.kept = append(p.kept, name)
		return false, err
	}
	wanted, stays := missing[name]
	delete(missing, name)
	// Git may have checked the file out with CRLF.
	switch old = bytes.ReplaceAll(old, []byte("\r\n"), []byte("\n")); {
	case !stays:
		p.changes = append(p.changes, Change{Action: Removed, Path: name, Old: old})
	case !bytes.Equal(old, wanted):
		p.changes = append(p.changes, Change{Action: Changed, Path: name, Old: old, New: wanted})
	default:
		p.kept = append(p.kept, name)
	}
	return true, nil
}

func readIfStartsWith(name, prefix string) ([]byte, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	start, err := io.ReadAll(io.LimitReader(file, int64(len(prefix))))
	if err != nil || string(start) != prefix {
		return nil, err
	}
	rest, err := io.ReadAll(file)
	return append(start, rest...), err
}

// checkRoom refuses to create a file where something else stands, or behind a link.
func (f Folder) checkRoom(p *plan) error {
	for _, change := range p.changes {
		for name := change.Path; change.Action == Created && name != "."; name = path.Dir(name) {
			if info, err := os.Lstat(p.path(name)); err == nil && (name == change.Path || !info.IsDir()) {
				return fmt.Errorf("%s is in the way, and admitc did not write it; move it or choose another folder",
					filepath.Join(f.Dir, filepath.FromSlash(name)))
			}
		}
	}
	return nil
}

func (p *plan) path(name string) string { return filepath.Join(p.dir, filepath.FromSlash(name)) }
