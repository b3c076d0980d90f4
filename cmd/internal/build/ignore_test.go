package build

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestIgnoreFilesMeanWhatTheyMeanToGit(t *testing.T) {
	t.Chdir(t.TempDir())
	write := func(name, content string) {
		if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	git := func(args ...string) string {
		out, err := exec.Command("git", args...).Output()
		if err != nil {
			t.Fatalf("git %v: %v", args, err)
		}
		return string(out)
	}
	git("init", "--quiet")
	for _, folder := range []string{"p", "p/a", "p/a/b", "p/b", "p/b/p", "p/c.yaml"} {
		for _, name := range []string{"x.yaml", "y.json", "{x}.yaml", "#z.yaml", "!z.yaml"} {
			write(filepath.Join(folder, name), "")
		}
	}
	patterns := []string{
		"x.yaml", "*.json", "b", "b/", "/b", "p/b", "a/b/", "a/*", "p/a/**", "**/b/*.yaml", "p/**/y.json", "c.yaml/", "x.yaml/", "[x-y].*", "[!x].*",
		"?.yaml  ", "{x}.yaml", "#z.yaml", `\#z.yaml`, `\!z.yaml`, "*.yaml\n!x.yaml", "a/\n!a/x.yaml", "p/a/**\n!p/a/x.yaml", "*\n!*/\n!*.json", "x.yaml\r\n",
	}
	for _, pattern := range patterns {
		for _, places := range [][2]string{{".", "p"}, {"p", "."}} {
			write(filepath.Join(places[0], ignoreFile), pattern)
			write(filepath.Join(places[1], ignoreFile), "")
			want := strings.Fields(git("ls-files", "--others", "--exclude-per-directory="+ignoreFile, "--exclude="+ignoreFile, "p"))
			got, err := Files([]string{"p"})
			if slices.Sort(got); err != nil || !slices.Equal(got, want) {
				t.Errorf("%q in %s: got %v, %v\nwant %v", pattern, places[0], got, err, want)
			}
		}
	}
}
