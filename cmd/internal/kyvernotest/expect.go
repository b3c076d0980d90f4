package kyvernotest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/diff"

	"admitc.dev/admitc/compiler/admit"
	"admitc.dev/admitc/compiler/runtime/eval"
)

type outcome string

const (
	pass   outcome = "pass"
	fail   outcome = "fail"
	warn   outcome = "warn"
	failed outcome = "error"
	skip   outcome = "skip"
	// unmatched is for an object that is not of the rule's kinds, namespaces or labels, or fails its conditions.
	unmatched outcome = "no match"
)

// meets reports whether an outcome is the expected one. A violation does not say whether Kyverno would call it an error.
func (o outcome) meets(expected outcome) bool {
	switch o {
	case fail:
		return expected == fail || expected == warn || expected == failed
	case unmatched:
		return expected == skip || expected == pass
	}
	return o == expected
}

func (r *runner) expect(ctx context.Context, e expectation, request admit.Request, specs []string) error {
	got := unmatched
	request.Trace = func(event eval.Event) {
		switch {
		case !slices.Contains(specs, event.Name):
		case event.Kind == eval.CheckRan, event.Kind == eval.StepChanged:
			got = pass
		case got == unmatched && (event.Kind == eval.PolicyMatched || event.Kind == eval.MutationMatched):
			got = skip
		}
	}
	result, err := r.admitter.Admit(ctx, request)
	if err != nil {
		return err
	}
	detail := ""
	for _, violation := range result.Violations {
		if slices.Contains(specs, violation.Policy) {
			got, detail = fail, ": "+violation.Message
		}
	}
	if result.Error != "" {
		got, detail = fail, ": "+result.Error
	}
	if patched := cmp.Or(e.Patched, e.PatchedSingle); patched != "" && got != fail {
		differs, err := r.compare(patched, result.Object)
		switch {
		case err != nil:
			return err
		case differs != "" && e.Result == fail: // This is how a test says that the object must not come out so.
			return nil
		case differs != "":
			return errors.New(differs)
		}
	}
	// Kyverno's CEL policies pass where a mutation applies and changes nothing.
	if !got.meets(e.Result) && (got != skip || e.Result != pass || !r.mutates[specs[0]] || e.Rule != "") {
		return fmt.Errorf("expected %s, got %s%s", e.Result, got, detail)
	}
	return nil
}

// compare says how an object differs from its namesake in a file, or "".
func (r *runner) compare(file string, object map[string]any) (string, error) {
	candidates, err := r.folder.objects(file)
	if err != nil {
		return "", err
	}
	got := unstructured.Unstructured{Object: object}
	differs := file + " has no object of that kind and name"
	for _, candidate := range candidates {
		want := unstructured.Unstructured{Object: candidate}
		if want.GetKind() != got.GetKind() || want.GetName() != got.GetName() {
			continue
		}
		if want.SetNamespace(cmp.Or(want.GetNamespace(), "default")); got.GetNamespace() == "" && want.GetNamespace() == "default" {
			want.SetNamespace("")
		}
		if reflect.DeepEqual(tidy(want.Object), tidy(object)) {
			return "", nil
		}
		differs = "the object differs from that in " + file + ":\n" + diff.Diff(tidy(want.Object), tidy(object))
	}
	return differs, nil
}

// tidy drops nulls, and lists and maps that are empty, as Kyverno does before it compares.
func tidy(value any) any {
	switch value := value.(type) {
	case map[string]any:
		kept := map[string]any{}
		for key, field := range value {
			if field = tidy(field); field != nil {
				kept[key] = field
			}
		}
		if len(kept) == 0 {
			return nil
		}
		return kept
	case []any:
		var kept []any
		for _, item := range value {
			if item = tidy(item); item != nil {
				kept = append(kept, item)
			}
		}
		if kept == nil {
			return nil
		}
		return kept
	}
	return value
}
