package outdir

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

const header = "# generated\n"

// tree is files by path. A path that ends in / is an empty folder.
type tree map[string]string

var (
	before = tree{"same.yaml": header, "a/changed.yaml": header + "1", "b/c/stale.yaml": header}
	after  = tree{"same.yaml": header, "a/changed.yaml": header + "2", "d/new.yaml": header}
)

func (files tree) with(more tree) tree {
	all := maps.Clone(files)
	maps.Copy(all, more)
	return all
}

func (files tree) at(dir string) Folder {
	folder := Folder{Dir: dir, Header: header, Trees: []string{"[abd]", "policies"}, Files: map[string][]byte{}}
	for name, content := range files {
		folder.Files[name] = []byte(content)
	}
	return folder
}

func (files tree) create(t *testing.T) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "out")
	for name, content := range files {
		if strings.HasSuffix(name, "/") {
			must(t, os.MkdirAll(filepath.Join(dir, name), 0o777))
		} else {
			must(t, writeFile(t.Context(), filepath.Join(dir, name), []byte(content)))
		}
	}
	return dir
}

func read(t *testing.T, dir string) tree {
	t.Helper()
	files := tree{}
	must(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if !entry.IsDir() {
			content, err := os.ReadFile(filepath.Join(dir, name))
			files[name] = string(content)
			return err
		}
		entries, err := os.ReadDir(filepath.Join(dir, name))
		if len(entries) == 0 {
			files[name+"/"] = ""
		}
		return err
	}))
	return files
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantTree(t *testing.T, dir string, want tree) {
	t.Helper()
	if diff := cmp.Diff(want, read(t, dir)); diff != "" {
		t.Error(diff)
	}
	if beside, _ := os.ReadDir(filepath.Dir(dir)); len(beside) != 1 {
		t.Errorf("left beside the folder: %v", beside)
	}
}

// The first is swapped as a whole, and the second written in place.
var neighbours = map[string]tree{
	"foreign files":   {"README.md": "mine", "a/own.yaml": "kind: Mine"},
	"foreign folders": {"README.md": "mine", "empty/": "", "a/.git/copy.yaml": header, "other/a/output.yaml": header},
}

func TestOnlyWhatWeWroteIsReplacedOrRemoved(t *testing.T) {
	for name, foreign := range neighbours {
		t.Run(name, func(t *testing.T) {
			dir := before.with(foreign).create(t)
			readme, err := os.Stat(filepath.Join(dir, "README.md"))
			must(t, err)
			changes, err := after.at(dir).Write(t.Context())
			must(t, err)
			var report []string
			for _, change := range changes {
				report = append(report, fmt.Sprint(change.Action, " ", change.Path))
			}
			if diff := cmp.Diff([]string{"changed a/changed.yaml", "removed b/c/stale.yaml", "created d/new.yaml"}, report); diff != "" {
				t.Error(diff)
			}
			wantTree(t, dir, after.with(foreign))
			if now, _ := os.Stat(filepath.Join(dir, "README.md")); !os.SameFile(readme, now) {
				t.Error("a foreign file was replaced by a copy")
			}
		})
	}
}

func TestAnInterruptedRunLeavesTheLastOutput(t *testing.T) {
	for name, foreign := range neighbours {
		t.Run(name, func(t *testing.T) {
			dir := before.with(foreign).create(t)
			ctx, cancel := context.WithCancel(t.Context())
			cancel()
			if _, err := after.at(dir).Write(ctx); !errors.Is(err, context.Canceled) {
				t.Errorf("got %v", err)
			}
			wantTree(t, dir, before.with(foreign))
		})
	}
}

func TestAFailureAtAnyRenameIsUndone(t *testing.T) {
	for failing := range 4 {
		dir := before.create(t)
		p, err := after.at(dir).plan()
		must(t, err)
		calls := 0
		err = p.renameEach(t.Context(), func(from, to string) error {
			if calls++; calls-1 == failing {
				return fs.ErrPermission
			}
			return os.Rename(from, to)
		})
		if !errors.Is(err, fs.ErrPermission) {
			t.Errorf("rename %d: got %v", failing, err)
		}
		p.removeStages()
		wantTree(t, dir, before)
	}
}

func TestAForeignFileInTheWayStopsAllWriting(t *testing.T) {
	for _, foreign := range []tree{{"d/new.yaml": "mine"}, {"d": "a file"}, {"d/new.yaml/": ""}} {
		dir := before.with(foreign).create(t)
		if _, err := after.at(dir).Write(t.Context()); err == nil || !strings.Contains(err.Error(), "is in the way") {
			t.Errorf("%v: got %v", foreign, err)
		}
		wantTree(t, dir, before.with(foreign))
	}
}

func TestALinkInTheFolderIsNotWrittenThrough(t *testing.T) {
	dir, elsewhere := before.create(t), before.create(t)
	must(t, os.Symlink(elsewhere, filepath.Join(dir, "d")))
	if _, err := after.at(dir).Write(t.Context()); err == nil {
		t.Error("want an error")
	}
	wantTree(t, elsewhere, before)
}

func TestACheckoutWithCRLFIsCurrent(t *testing.T) {
	changes, err := tree{"a.yaml": header}.at(tree{"a.yaml": "# generated\r\n"}.create(t)).Changes()
	if err != nil || len(changes) > 0 {
		t.Errorf("got %v, %v", changes, err)
	}
}

func generation(n int) tree {
	files := tree{}
	for i := range 40 {
		files[fmt.Sprintf("policies/%d.yaml", i+n%2)] = fmt.Sprint(header, n%2)
	}
	return files
}

func TestAKilledRunLeavesOneWholeOutput(t *testing.T) {
	const variable = "OUTDIR_TEST_WRITE_FOR_EVER"
	for n := 0; os.Getenv(variable) != ""; n++ {
		_, err := generation(n).at(os.Getenv(variable)).Write(t.Context())
		must(t, err)
		fmt.Println("wrote")
	}
	if runtime.GOOS != "linux" && runtime.GOOS != "darwin" {
		t.Skip("this system cannot exchange two folders")
	}
	foreign := tree{"README.md": "mine"}
	dir := foreign.create(t)
	for attempt := range 20 {
		writer := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
		writer.Env = append(os.Environ(), variable+"="+dir)
		progress, err := writer.StdoutPipe()
		must(t, err)
		must(t, writer.Start())
		_, err = progress.Read(make([]byte, 1))
		must(t, err)
		time.Sleep(time.Duration(attempt) * 700 * time.Microsecond)
		must(t, writer.Process.Kill())
		_ = writer.Wait() // it was killed
		if got := read(t, dir); !maps.Equal(got, generation(0).with(foreign)) && !maps.Equal(got, generation(1).with(foreign)) {
			t.Fatalf("a mixture: %v", got)
		}
	}
	_, err := after.at(dir).Write(t.Context())
	must(t, err)
	wantTree(t, dir, after.with(foreign))
}
