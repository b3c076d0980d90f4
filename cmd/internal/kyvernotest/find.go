package kyvernotest

import (
	"os"
	"path/filepath"

	"admitc.dev/admitc/cmd/internal/build"
	"admitc.dev/admitc/compiler/spec"
)

// hiddenFolder is where a policy's tests are kept, by convention.
const hiddenFolder = ".kyverno-test"

// Find returns the test files among some sources, and those in a hidden folder beside one.
func Find(sources []spec.Source, exclude []string) ([]string, error) {
	var found []string
	for _, source := range sources {
		file := source.Name
		beside := filepath.Join(filepath.Dir(file), hiddenFolder, FileName)
		if filepath.Base(file) == FileName {
			found = append(found, file)
		} else if _, err := os.Stat(beside); err == nil && file != build.StdinName {
			found = append(found, beside)
		}
	}
	return build.Files(found, exclude...)
}
