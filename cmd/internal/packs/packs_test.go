package packs

import (
	"io/fs"
	"slices"
	"testing"

	"admitc.dev/admitc/manifests"
)

func TestEveryStarterFileIsInAPack(t *testing.T) {
	var packed []string
	for _, pack := range All() {
		files, err := filesOf([]string{pack.Name})
		if err != nil || len(files) == 0 {
			t.Errorf("%s has no files: %v", pack.Name, err)
		}
		packed = append(packed, files...)
	}
	err := fs.WalkDir(manifests.Policies, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && !slices.Contains(packed, name) {
			t.Errorf("%s is in no pack", name)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}
