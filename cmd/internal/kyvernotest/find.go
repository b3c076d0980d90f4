package kyvernotest

import (
	"os"
	"path/filepath"

	"admitc.dev/admitc/cmd/internal/build"
)

// hiddenFolder is where a policy's tests are kept, by convention.
const hiddenFolder = ".kyverno-test"

// Find returns the test files among some files, and those in a hidden folder beside one.
func Find(files, exclude []string) ([]string, error) {
	var found []string
	for _, file := range files {
		beside := filepath.Join(filepath.Dir(file), hiddenFolder, FileName)
		if filepath.Base(file) == FileName {
			found = append(found, file)
		} else if _, err := os.Stat(beside); err == nil {
			found = append(found, beside)
		}
	}
	return build.Files(found, exclude...)
}
