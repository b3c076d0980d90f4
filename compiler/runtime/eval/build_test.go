package eval_test

import (
	"context"
	"encoding/json"
	"regexp"
	"strings"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kubejson "sigs.k8s.io/json"
	"sigs.k8s.io/yaml"

	"admitc.dev/admitc/compiler/runtime/eval"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// This file has the shorthands in which the tests write programs and requests.

var (
	pod    = ir.Kind{Kind: "Pod", Resource: "pods", Scope: ir.Namespaced}
	byName = []ir.KeyField{{Field: []string{"name"}}}
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func parse(text string) (value any) {
	err := kubejson.UnmarshalCaseSensitivePreserveInts(must(yaml.YAMLToJSON([]byte(text))), &value)
	return must(value, err)
}

func object(text string) map[string]any {
	parsed, _ := parse(text).(map[string]any)
	return parsed
}

var segments = regexp.MustCompile(`\[[^\]]*\]|[^.\[]+`)

// at reads a path. Lists named "named" have an identity; [=x] selects whole items.
func at(text string) (path ir.Path) {
	for _, segment := range segments.FindAllString(text, -1) {
		inside, isSelector := strings.CutPrefix(strings.TrimSuffix(segment, "]"), "[")
		if !isSelector {
			path = append(path, ir.Segment{Field: segment})
			continue
		}
		items := &ir.Items{OnlyNew: inside == "new"}
		if path[len(path)-1].Field == "named" {
			items.Identity = byName
		}
		if field, text, isKey := strings.Cut(inside, "="); isKey {
			names := strings.FieldsFunc(field, func(r rune) bool { return r == '.' })
			items.Where = []ir.Key{{KeyField: ir.KeyField{Field: names}, Value: value(text)}}
		}
		path = append(path, ir.Segment{Items: items})
	}
	return path
}

func expr(source string) *ir.Expr { return &ir.Expr{Source: source} }

// value reads YAML, or CEL after a $.
func value(text string) ir.Value {
	if source, computed := strings.CutPrefix(text, "$"); computed {
		return ir.Value{Expr: expr(source)}
	}
	return ir.Value{Const: parse(text)}
}

// step reads "EACH | PATH", or just "PATH".
func step(op ir.Op, where, text string, changes ...func(*ir.Step)) ir.Step {
	each, target, walks := strings.Cut(where, "|")
	if !walks {
		each, target = "", where
	}
	s := ir.Step{Each: at(strings.TrimSpace(each)), Target: at(strings.TrimSpace(target))}
	s.Edits = []ir.Edit{{Op: op, Path: s.Target, Value: value(text)}}
	for _, change := range changes {
		change(&s)
	}
	return s
}

func when(source string) func(*ir.Step) {
	return func(s *ir.Step) { s.When = append(s.When, *expr(source)) }
}
func gated(gate ir.Gate) func(*ir.Step)  { return func(s *ir.Step) { s.Gate = gate } }
func needs(what ir.Needs) func(*ir.Step) { return func(s *ir.Step) { s.Needs = what } }
func guarded(s *ir.Step)                 { s.Guarded = true }
func keyedByName(s *ir.Step)             { s.Edits[0].Identity = byName }

func mutation(name string, match ir.Match, steps ...ir.Step) ir.Mutation {
	for i := range steps {
		steps[i].Index = i
	}
	return ir.Mutation{Name: name, Rules: []ir.Rule{{Kind: pod, Match: match, Template: at("template"), Create: steps, Update: steps}}}
}

func selector(text string) *metav1.LabelSelector { return must(metav1.ParseToLabelSelector(text)) }

// request is a CREATE of a Pod in shop, or an UPDATE if there is a stored object.
func request(text, stored string) *eval.Request {
	r := &eval.Request{
		Operation: ir.Create, Kind: metav1.GroupVersionKind{Version: "v1", Kind: "Pod"}, Namespace: "shop",
		Object: object(text), OldObject: object(stored),
	}
	if stored != "" {
		r.Operation = ir.Update
	}
	return r
}

type failer interface {
	Helper()
	Context() context.Context
	Fatalf(string, ...any)
}

// mutate also holds every result to its patch and to that of Patch, and to leaving the program and the stored object alone.
func mutate(t failer, r *eval.Request, mutations ...ir.Mutation) (eval.Mutated, error) {
	t.Helper()
	sent, shared := must(json.Marshal(r.Object)), must(json.Marshal([]any{mutations, r.OldObject}))
	evaluator, twin := must(eval.New(&ir.Program{Mutations: mutations})), *r
	twin.Object, twin.Trace = ir.Clone(r.Object), nil
	mutated, err := evaluator.Mutate(t.Context(), r)
	patches := [][]eval.PatchOperation{mutated.Patch}
	if r.Resolve == nil && r.Reserve == nil && r.NamespaceObject == nil && r.Authorize == nil { // tests count their calls
		alone, errAlone := evaluator.Patch(t.Context(), &twin)
		if patches = append(patches, alone.Patch); (err == nil) != (errAlone == nil) {
			t.Fatalf("Mutate gives the error %v, and Patch %v", err, errAlone)
		}
	}
	if after := must(json.Marshal([]any{mutations, r.OldObject})); string(after) != string(shared) {
		t.Fatalf("the program or the stored object changed from\n%s to\n%s", shared, after)
	}
	if err != nil {
		return mutated, err
	}
	for _, operations := range patches {
		patch := must(json.Marshal(append([]eval.PatchOperation{}, operations...)))
		patched, patchErr := must(jsonpatch.DecodePatch(patch)).Apply(sent)
		if patchErr != nil || !ir.Equal(parse(string(patched)), mutated.Object) {
			t.Fatalf("%s\nwith the patch %s\ngives %s (%v)\nbut the object is %v", sent, patch, patched, patchErr, mutated.Object)
		}
	}
	return mutated, nil
}

// expect compares the outcome with YAML, or with a part of the error after a !.
func expect(t *testing.T, r *eval.Request, want string, mutations ...ir.Mutation) {
	t.Helper()
	sent := ir.Clone(r.Object)
	mutated, err := mutate(t, r, mutations...)
	if text, fails := strings.CutPrefix(want, "!"); fails || err != nil {
		if !fails || err == nil || !strings.Contains(err.Error(), text) {
			t.Errorf("got the error %v, want %s", err, want)
		}
		return
	}
	if diff := cmp.Diff(object(want), mutated.Object); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
	if unchanged := ir.Equal(sent, mutated.Object); len(mutations) == 1 && unchanged != (len(mutated.Patch)+len(mutated.Changed) == 0) {
		t.Errorf("unchanged = %v, but the patch is %v by %v", unchanged, mutated.Patch, mutated.Changed)
	}
}
