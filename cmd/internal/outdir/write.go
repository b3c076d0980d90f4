package outdir

import (
	"context"
	"errors"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// stageName is the hidden folder in which new files are written first.
const stageName = ".admitc-stage"

// Write makes the changes, all or none, and returns them. Cancelling ctx stops it
// for as long as the last output is still whole.
func (f Folder) Write(ctx context.Context) ([]Change, error) {
	parent := filepath.Dir(filepath.Clean(f.Dir))
	if err := os.MkdirAll(parent, 0o777); err != nil {
		return nil, err
	}
	defer lock(parent)()
	p, err := f.plan()
	if err != nil {
		return nil, err
	}
	p.removeStages() // of a run that was killed
	defer p.removeStages()
	if len(p.changes) == 0 {
		return nil, nil
	}
	if p.canSwap() && p.swap(ctx) == nil {
		return p.changes, nil
	}
	// A mount point cannot be swapped, nor any folder on some systems.
	return p.changes, p.renameEach(ctx, os.Rename)
}

func (p *plan) stageBeside() string {
	return filepath.Join(filepath.Dir(p.dir), stageName+"-"+filepath.Base(p.dir))
}

func (p *plan) removeStages() {
	// What cannot be removed now is hidden, and the next run tries again.
	_ = os.RemoveAll(p.stageBeside())
	_ = os.RemoveAll(p.path(stageName))
}

// canSwap leaves in place a folder that has other uses, such as a repository's root
// or the one that the caller's shell stands in. Nor is a swap a way round permissions.
func (p *plan) canSwap() bool {
	for _, mode := range p.folders {
		if mode&0o200 == 0 {
			return false
		}
	}
	current, err := os.Getwd()
	if err == nil {
		current, err = filepath.EvalSymlinks(current)
	}
	separator := string(filepath.Separator)
	return err == nil && !p.shared && !strings.HasPrefix(current+separator, p.dir+separator)
}

// swap builds the whole new folder beside the old, and puts it in place with one
// system call, so even a killed run leaves one or the other. Kept files are hard
// links, and so stay the very same files.
func (p *plan) swap(ctx context.Context) error {
	stage := &plan{dir: p.stageBeside()}
	// A leftover that could not be removed must not become a part of the output.
	if err := os.Mkdir(stage.dir, 0o777); err != nil {
		return err
	}
	for _, name := range p.kept {
		if err := errors.Join(makeParent(stage.path(name)), os.Link(p.path(name), stage.path(name))); err != nil {
			return err
		}
	}
	for _, change := range p.changes {
		if change.Action == Removed {
			continue
		}
		if err := writeFile(ctx, stage.path(change.Path), change.New); err != nil {
			return err
		}
	}
	for folder, mode := range p.folders {
		if err := os.Chmod(stage.path(folder), mode); err != nil && !errors.Is(err, os.ErrNotExist) {
			return err
		}
	}
	if len(p.folders) == 0 {
		return os.Rename(stage.dir, p.dir)
	}
	return exchange(stage.dir, p.dir)
}

type move struct{ from, to string }

// renameEach writes every new file before it touches an old one, and then only
// renames. If a rename fails, those before it are undone.
func (p *plan) renameEach(ctx context.Context, rename func(from, to string) error) error {
	defer p.removeEmptyFolders()
	var moves []move
	for i, change := range p.changes {
		staged := filepath.Join(p.path(stageName), strconv.Itoa(i))
		if change.Action != Created {
			moves = append(moves, move{p.path(change.Path), staged + ".old"})
		}
		if change.Action != Removed {
			moves = append(moves, move{staged, p.path(change.Path)})
			if err := writeFile(ctx, staged, change.New); err != nil {
				return err
			}
		}
	}
	for i, next := range moves {
		err := makeParent(next.to)
		if err == nil {
			err = rename(next.from, next.to)
		}
		if err != nil {
			for _, done := range slices.Backward(moves[:i]) {
				err = errors.Join(err, rename(done.to, done.from))
			}
			return err
		}
	}
	return nil
}

func (p *plan) removeEmptyFolders() {
	for _, change := range p.changes {
		for folder := path.Dir(change.Path); folder != "."; folder = path.Dir(folder) {
			_ = os.Remove(p.path(folder)) // fails unless it is empty
		}
	}
}

func makeParent(name string) error { return os.MkdirAll(filepath.Dir(name), 0o777) }

func writeFile(ctx context.Context, name string, content []byte) error {
	if err := context.Cause(ctx); err != nil {
		return err
	}
	if err := makeParent(name); err != nil {
		return err
	}
	return os.WriteFile(name, content, 0o666)
}
