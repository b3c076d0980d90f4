package spec_test

import (
	"os"
	"path/filepath"
	"testing"

	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/spec"
)

// FuzzLoad holds the loader to its promise for any input: no panic, and every
// diagnostic at a place that the file has.
func FuzzLoad(f *testing.F) {
	examples, _ := filepath.Glob("../../fixtures/example/policies/*.yaml")
	for _, example := range examples {
		content, err := os.ReadFile(example)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(content)
	}
	f.Add([]byte(mutation("  - &a {when: \"a\\\n b\", value: {$cel: 'x'}}\n  - <<: *a\n    when: >-\n      c")))
	f.Add([]byte(`{"kind":"List","items":[{"apiVersion":"admitc.dev/v1","kind":"Environment","metadata":{"name":"e"}}]} {"a":1}`))
	f.Add([]byte("\xff\xfea\x00:\x00 \x00[\x00\r\x00\n\x00"))
	f.Fuzz(func(t *testing.T, content []byte) {
		sources := []spec.Source{{Name: "p.yaml", Content: content}}
		set, problems := spec.Load(sources)
		lines := spec.Lines(sources)
		for _, problem := range problems {
			if problem.Line < 1 || problem.Line > len(lines("p.yaml"))+1 || problem.Column < 1 {
				t.Errorf("not in the file: %v", problem)
			}
		}
		diag.Printer{Lines: lines}.Text(problems)
		for _, mutation := range set.Mutations {
			for _, step := range mutation.Steps {
				if end := step.When.At(len(step.When.Value)); end.Compare(step.When.Pos) < 0 {
					t.Errorf("%q ends at %v, before its start", step.When.Value, end)
				}
			}
		}
	})
}
