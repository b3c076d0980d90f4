package gatekeeper_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"
	authenticationv1 "k8s.io/api/authentication/v1"
	kubejson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	"admitc.dev/admitc/compiler"
	"admitc.dev/admitc/compiler/admit"
	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/internal/frontend/gatekeeper"
	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/runtime/eval"
	"admitc.dev/admitc/compiler/spec"
)

// A fixture is a txtar file. Its gatekeeper.yaml, and its admitc.yaml if it has one,
// must give exactly the diagnostics that comments of the form "# want CODE: TEXT"
// ask for on their lines. Its requests.yaml says how they must then behave.
type fixture struct {
	gatekeeper, own spec.Source
	requests        []request
}

type request struct {
	Name            string
	Object, Old     object
	Delete          bool
	User            string
	NamespaceLabels map[string]string

	// Changes is the whole difference that mutating makes, as a JSON merge patch.
	Changes    object
	Violations []string
	Error      string
	// Lost is part of the warning by which an import owns up to behaving otherwise.
	Lost string
}

// object has int64 for whole numbers.
type object map[string]any

func (o *object) UnmarshalJSON(text []byte) error {
	return kubejson.Unmarshal(text, (*map[string]any)(o))
}

func eachFixture(t *testing.T, test func(*testing.T, fixture)) {
	t.Helper()
	files, _ := filepath.Glob("testdata/*.txtar")
	if len(files) == 0 {
		t.Fatal("no fixtures")
	}
	for _, file := range files {
		archive, err := txtar.ParseFile(file)
		if err != nil {
			t.Fatal(err)
		}
		var f fixture
		for _, part := range archive.Files {
			switch source := (spec.Source{Name: part.Name, Content: part.Data}); part.Name {
			case "gatekeeper.yaml":
				f.gatekeeper = source
			case "admitc.yaml":
				f.own = source
			default:
				if err := yaml.UnmarshalStrict(part.Data, &f.requests); err != nil {
					t.Fatalf("%s: %v", file, err)
				}
			}
		}
		t.Run(strings.TrimSuffix(filepath.Base(file), ".txtar"), func(t *testing.T) { test(t, f) })
	}
}

func TestDocumentsKeepGatekeepersMeaning(t *testing.T) {
	eachFixture(t, func(t *testing.T, f fixture) {
		sources := []spec.Source{f.gatekeeper, f.own}
		program, diags := compiler.Compile(sources, compiler.Options{})
		// Constraints that deny every ConfigMap, or Pods alone, are meant here, and so are mutators that some objects do not survive.
		checkDiagnostics(t, sources, slices.DeleteFunc(diags, func(d *diag.Diagnostic) bool {
			return d.Severity == diag.Warning && (d.Code == diag.ControllerFight || d.Code == diag.InvalidResult)
		}))
		for _, r := range f.requests {
			if difference := r.tryOn(t, program); difference != "" {
				t.Errorf("%s (-want +got):\n%s", r.Name, difference)
			}
		}
	})
}

func TestImportBehavesAsTheOriginalOrSaysWhereNot(t *testing.T) {
	eachFixture(t, func(t *testing.T, f fixture) {
		if f.requests == nil {
			return
		}
		set, _ := spec.Load([]spec.Source{f.gatekeeper, f.own})
		imported, losses := gatekeeper.Import(set, kube.Oldest)
		program, diags := compiler.Compile([]spec.Source{{Name: "imported.yaml", Content: imported}, f.own}, compiler.Options{})
		if program == nil {
			t.Fatalf("%s\n%v\n%v", imported, losses, diags)
		}
		original, _ := compiler.Compile([]spec.Source{f.gatekeeper, f.own}, compiler.Options{})
		for _, r := range f.requests {
			if r.Lost == "" && r.Changes != nil {
				checkUpdatesAgree(t, r, original, program)
			}
			switch difference := r.tryOn(t, program); {
			case r.Lost == "" && difference != "":
				t.Errorf("%s (-want +got):\n%s", r.Name, difference)
			case r.Lost != "" && difference == "":
				t.Errorf("%s: nothing is lost after all", r.Name)
			case r.Lost != "" && !slices.ContainsFunc(losses, func(d *diag.Diagnostic) bool { return strings.Contains(d.Message, r.Lost) }):
				t.Errorf("%s: no warning says %q: %v", r.Name, r.Lost, losses)
			}
		}
	})
}

// checkUpdatesAgree sends the object again, over what was stored with and without the mutations.
func checkUpdatesAgree(t *testing.T, r request, original, imported *compiler.Program) {
	t.Helper()
	for _, r.Old = range []object{r.send(t, original).Object, r.Object} {
		if difference := cmp.Diff(r.send(t, original).Object, r.send(t, imported).Object); difference != "" {
			t.Errorf("%s, as an UPDATE (-original +imported):\n%s", r.Name, difference)
		}
	}
}

func checkDiagnostics(t *testing.T, sources []spec.Source, diags diag.List) {
	t.Helper()
	for _, source := range sources {
		for i, line := range strings.Split(string(source.Content), "\n") {
			_, want, found := strings.Cut(line, "# want ")
			if !found {
				continue
			}
			code, text, _ := strings.Cut(want, ": ")
			at := slices.IndexFunc(diags, func(d *diag.Diagnostic) bool {
				return d.File == source.Name && d.Line == i+1 && fmt.Sprintf("%s[%s]", d.Severity, d.Code) == code &&
					strings.Contains(d.Message+" "+d.Fix, text)
			})
			if at < 0 {
				t.Errorf("%s:%d: missing %s", source.Name, i+1, want)
			} else {
				diags = slices.Delete(diags, at, at+1)
			}
		}
	}
	for _, unexpected := range diags {
		t.Errorf("unexpected %s", unexpected)
	}
}

func (r request) send(t *testing.T, program *compiler.Program) *admit.Result {
	t.Helper()
	if program == nil {
		t.Fatal("the specs are refused")
	}
	admitter, err := admit.New(program.IR(), program.Catalog())
	if err != nil {
		t.Fatal(err)
	}
	result, err := admitter.Admit(t.Context(), admit.Request{
		Object: r.Object, OldObject: r.Old, Delete: r.Delete, User: &authenticationv1.UserInfo{Username: r.User},
		NamespaceLabels: r.NamespaceLabels, Resolve: resolve,
	})
	if err != nil {
		t.Fatalf("%s: %v", r.Name, err)
	}
	return result
}

// tryOn returns how the program's answer differs from the expected one.
func (r request) tryOn(t *testing.T, program *compiler.Program) string {
	t.Helper()
	result := r.send(t, program)
	got := r
	got.Changes, got.Violations = changes(t, r.Object, result.Object), nil
	for _, violation := range result.Violations {
		for _, message := range violation.Messages {
			got.Violations = append(got.Violations, fmt.Sprintf("%s %s: %s", violation.Action, violation.Policy, message))
		}
	}
	if r.Error == "" || !strings.Contains(result.Error, r.Error) {
		got.Error = result.Error
	}
	return cmp.Diff(r, got)
}

func changes(t *testing.T, before, after object) (patch object) {
	t.Helper()
	from, _ := json.Marshal(before)
	to, _ := json.Marshal(after)
	encoded, err := jsonpatch.CreateMergePatch(from, to)
	if err == nil && string(encoded) != "{}" {
		err = json.Unmarshal(encoded, &patch)
	}
	if err != nil {
		t.Fatal(err)
	}
	return patch
}

// resolve knows alice's team, and pins any image but those that are broken.
func resolve(_ context.Context, _ string, keys []string) (map[string]eval.Answer, error) {
	answers := map[string]eval.Answer{}
	for _, key := range keys {
		switch {
		case key == "alice":
			answers[key] = eval.Answer{Value: "payments"}
		case key == "bob" || strings.HasPrefix(key, "broken"):
			answers[key] = eval.Answer{Err: errors.New("not found")}
		case strings.Contains(key, ":"):
			answers[key] = eval.Answer{Value: key}
		default:
			answers[key] = eval.Answer{Value: key + ":pinned"}
		}
	}
	return answers, nil
}
