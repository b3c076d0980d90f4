package rego_test

import (
	"errors"
	"flag"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"

	"admitc.dev/admitc/compiler/internal/frontend/rego"
)

var (
	corpusDir = flag.String("corpus", "", "a folder of ConstraintTemplates, constraints and objects to hold to OPA")
	damages   = flag.Int("damages", 150, "damaged objects for each template")
	target    = flag.Int("minor", 30, "the Kubernetes minor to translate a corpus for")
	showCEL   = flag.Bool("cel", false, "log each translation")
)

type document struct {
	unstructured.Unstructured
	dir string
}

func readCorpus(t *testing.T, root string) []document {
	var documents []document
	err := filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !slices.Contains([]string{".yaml", ".yml"}, filepath.Ext(path)) {
			return err
		}
		source, err := os.ReadFile(path)
		for part := range strings.SplitSeq(string(source), "\n---") {
			// Public repositories hold Helm templates and other text that is not YAML.
			if d := (document{dir: filepath.Dir(path)}); yaml.Unmarshal([]byte(part), &d.Object) == nil && d.GetKind() != "" {
				documents = append(documents, d)
			}
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return documents
}

func regoOf(template document) (main rego.Module, libs []rego.Module) {
	for _, at := range places(template.Object, nil) {
		holder, _ := at.value.(map[string]any)
		if source, ok := holder["rego"].(string); ok {
			sources, _, _ := unstructured.NestedStringSlice(holder, "libs")
			for _, lib := range sources {
				libs = append(libs, rego.Module{Name: "lib", Source: lib})
			}
			return rego.Module{Name: "rego", Source: source}, libs
		}
	}
	return main, nil
}

// TestCorpusAgreesWithOPA runs each template of a public repository under each of its constraints, on the objects that
// lie near it and on this package's own, whole and damaged.
func TestCorpusAgreesWithOPA(t *testing.T) {
	if *corpusDir == "" {
		t.Skip("needs -corpus DIR")
	}
	documents := readCorpus(t, *corpusDir)
	seen := map[string]bool{"": true}
	for _, template := range documents {
		main, libs := regoOf(template)
		kind, _, _ := unstructured.NestedString(template.Object, "spec", "crd", "spec", "names", "kind")
		if template.GetKind() != "ConstraintTemplate" || seen[main.Source] {
			continue
		}
		seen[main.Source] = true
		var parameters []any
		var objects []map[string]any
		for _, d := range documents {
			if given, _, _ := unstructured.NestedFieldNoCopy(d.Object, "spec", "parameters"); d.GetKind() == kind {
				parameters = append(parameters, given)
			} else if strings.HasPrefix(d.dir+"/", template.dir+"/") && !strings.Contains(d.GetAPIVersion(), "gatekeeper.sh") {
				objects = append(objects, d.Object)
			}
		}
		declared, _, _ := unstructured.NestedMap(template.Object, "spec", "crd", "spec", "validation", "openAPIV3Schema")
		parameters = append(parameters, example(declared))
		objects = append(objects, sampleObjects(t)...)
		t.Run(kind, func(t *testing.T) {
			for _, given := range parameters {
				holdToOPA(t, main, libs, given, objects)
			}
		})
	}
}

// example makes up parameters that suit a schema.
func example(schema map[string]any) any {
	if choices, ok := schema["enum"].([]any); ok {
		return choices[0]
	}
	switch schema["type"] {
	case "string":
		return "1"
	case "integer", "number":
		return 100
	case "boolean":
		return false
	case "array":
		items, _ := schema["items"].(map[string]any)
		if items["type"] == "string" {
			return []any{"app", "registry.example/*", "NET_ADMIN"}
		}
		return []any{example(items)}
	}
	object := map[string]any{}
	properties, _ := schema["properties"].(map[string]any)
	for name, property := range properties {
		property, _ := property.(map[string]any)
		object[name] = example(property)
	}
	return object
}

func holdToOPA(t *testing.T, main rego.Module, libs []rego.Module, parameters any, objects []map[string]any) {
	p, err := newPair(main, libs, parameters, *target)
	if refusal := (*rego.Error)(nil); errors.As(err, &refusal) {
		t.Skipf("refused (unsupported: %v): %v", refusal.Unsupported, refusal)
	}
	if err != nil {
		t.Fatal(err)
	}
	if *showCEL {
		t.Log("\n" + printed(p.translation))
	}
	var counts [declined + 1]int
	for i, r := range requests(1, objects, *damages) {
		agreed, report, err := p.compare(r)
		if err != nil {
			t.Fatal(err)
		}
		if counts[agreed]++; agreed > sameMessages && i < len(objects) {
			t.Logf("an undamaged object gets another text %s", report)
		}
	}
	t.Logf("%d characters; allowed, same messages, same count, declined: %v", len(printed(p.translation)), counts)
}

func sampleObjects(t testing.TB) []map[string]any {
	source, err := os.ReadFile("testdata/objects.yaml")
	if err != nil {
		t.Fatal(err)
	}
	var objects []map[string]any
	for part := range strings.SplitSeq(string(source), "\n---") {
		var object map[string]any
		if err := yaml.Unmarshal([]byte(part), &object); err != nil {
			t.Fatal(err)
		}
		objects = append(objects, object)
	}
	return objects
}
