package cli

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

const released = "../../../fixtures/released"

func TestReleasedFlagsStillExist(t *testing.T) {
	listed, err := os.ReadFile(filepath.Join(released, "flags.txt"))
	if err != nil {
		t.Fatal(err)
	}
	root := newRootCommand()
	addCompletion(root)
	root.InitDefaultVersionFlag()
	for line := range strings.Lines(string(listed)) {
		command, usage, _ := strings.Cut(strings.TrimSpace(line), ": ")
		path := strings.Fields(command)
		if path[0] != "admitc" {
			continue
		}
		cmd, rest, err := root.Find(path[1:])
		if err != nil || len(rest) > 0 {
			t.Errorf("%s is gone", command)
			continue
		}
		cmd.InitDefaultHelpFlag()
		shorthand, long, _ := strings.Cut(usage, "--")
		name, argument, takesValue := strings.Cut(long, " ")
		flag := cmd.Flag(name)
		switch shorthand = strings.Trim(shorthand, "- "); {
		case flag == nil:
			t.Errorf("%s has lost --%s", command, name)
		case shorthand != "" && flag.Shorthand != shorthand:
			t.Errorf("%s has lost -%s", command, shorthand)
		case takesValue != (flag.NoOptDefVal == ""):
			t.Errorf("%s --%s has gained or lost its value", command, name)
		case strings.Contains(argument, "|"):
			for word := range strings.SplitSeq(argument, "|") {
				if err := flag.Value.Set(word); err != nil {
					t.Errorf("%s --%s %s: %v", command, name, word, err)
				}
			}
		}
	}
}

func TestReleasedFolderIsTakenOver(t *testing.T) {
	taken, fresh := t.TempDir(), t.TempDir()
	if err := os.CopyFS(taken, os.DirFS(filepath.Join(released, "generated"))); err != nil {
		t.Fatal(err)
	}
	// With fewer specs, some of the released files must be recognised and removed.
	all := filepath.Join(released, "policies")
	for _, specs := range [][]string{{filepath.Join(all, "environments.yaml"), filepath.Join(all, "containers.yaml")}, {all}} {
		for _, out := range []string{taken, fresh} {
			var stderr strings.Builder
			if Run(append([]string{"generate", "--all-environments", "--out", out}, specs...), nil, io.Discard, &stderr) != exitOK {
				t.Fatal(stderr.String())
			}
		}
		if diff := cmp.Diff(readTree(t, fresh), readTree(t, taken)); diff != "" {
			t.Errorf("the released folder differs from a new one (-new +released):\n%s", diff)
		}
	}
}

func readTree(t *testing.T, dir string) map[string]string {
	t.Helper()
	files, tree := map[string]string{}, os.DirFS(dir)
	err := fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(tree, name)
		files[name] = string(content)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return files
}
