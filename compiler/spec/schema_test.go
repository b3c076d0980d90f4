package spec_test

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"admitc.dev/admitc/compiler/spec"
)

func TestTheSchemaAgreesWithTheLoader(t *testing.T) {
	text, err := spec.JSONSchema()
	if err != nil {
		t.Fatal(err)
	}
	parsed, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	compiler := jsonschema.NewCompiler()
	if err := compiler.AddResource("schema.json", parsed); err != nil {
		t.Fatal(err)
	}
	schema := compiler.MustCompile("schema.json")

	sound := map[string]bool{
		own("Environment", "e", "  kubernetes: 1.30\n  denyLevel: OFF\n  overrides: [{denyLevel: medium}]"): true,
		mutation("  - {set: a, value: {b: [{$cel: c}, ~]}}"):                                                true,
		own("Environment", "e", "  denyLevel: HIGHEST"):                                                     false,
		own("Environment", "e", "  webhook: {replicas: two}"):                                               false,
		own("Policy", "p", "  match: {kinds: [Pod]}"):                                                       false,
		own("Mutaton", "m", ""):                                                                             false,
		mutation("  - {sett: a}"):                                                                           false,
		mutation("  - {set: a, value: {b: {$lookup: {key: c}}}}"):                                           false,
		selecting("{app: web}"):                                                                             false,
	}
	examples, _ := filepath.Glob("../../fixtures/example/policies/*.yaml")
	if len(examples) == 0 {
		t.Fatal("found no example")
	}
	for _, example := range examples {
		content, err := os.ReadFile(example)
		if err != nil {
			t.Fatal(err)
		}
		sound[string(content)] = true
	}
	for text, want := range sound {
		if _, problems := load(text); problems.HasErrors() == want {
			t.Errorf("the loader says %v of\n%s", problems, text)
		}
		documents, _ := spec.Documents(spec.Source{Content: []byte(text)})
		for _, document := range documents {
			if err := schema.Validate(document.Object()); (err == nil) != want {
				t.Errorf("the schema says %v of\n%s", err, text)
			}
		}
	}
}
