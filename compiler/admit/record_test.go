package admit_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"

	"admitc.dev/admitc/compiler/admit"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// Each expression is about A, the annotations, or M, the metadata. O is the stored object's annotations.
var (
	readsOnAnyTarget = []string{
		`has(A)`, `has(object.?metadata.annotations)`, `M.?annotations.hasValue()`, `"annotations" in M`, `has(A.a)`, `"a" in A`,
		`has(A) && "a" in A || !("b" in A)`, `M["annotations"].size()`, `size(M.?annotations.orValue({}))`, `size(M.?annotations.orValue({"x": "y"}))`,
		`M.?annotations.orValue(null) == null`, `M.?annotations.optMap(m, m.all(k, k == "a")).orValue(false)`, `type(A) == map`,
		`A.all(k, k == "a")`, `A.exists(k, A[k] == "m")`, `A.exists_one(k, true)`, `A.filter(k, k != "a").size()`, `A.map(k, k).join(",")`,
		`[M].all(m, has(m.annotations))`, `[object, oldObject].exists(o, o != null && has(o.metadata.annotations))`, `variables.all.size()`,
		`[object.?metadata].all(m, m.annotations.hasValue())`, `["labels", "annotations"].exists(f, f in M)`, `["annotations"].map(f, size(M[f]))[0]`,
		`("admitc.dev/" + "mutated-by") in A`, `A[?("admitc.dev/" + "mutated-by")].orValue("none")`, `"admitc.dev/mutated-by" in A`,
		`M.?annotations[?"admitc.dev/mutated-by"].orValue("none")`, `M.?annotations["admitc.dev/mutated-by"].hasValue()`,
		`A == {"a": "1"}`, `A != O`, `M.?annotations == oldObject.?metadata.?annotations`, `M.?annotations.orValue({}) == {}`,
		`has(namespaceObject.metadata.annotations)`, `namespaceObject.metadata.annotations.size()`, `has(pod.metadata.annotations)`,
	}
	readsOfTheWhole = []string{
		`M == oldObject.metadata`, `object == oldObject`, `M.size()`, `M.exists(f, f == "annotations")`, `variables.all == {}`,
		`[A] == [{"a": "1"}]`, `A in [{"a": "1"}]`, `{"m": A}.m.size()`, `A.all(k, v, v == "1")`, `A.transformMap(k, v, v).size()`,
		`variables.optional == oldObject.?metadata`, `namespaceObject.metadata.size()`, `pod.metadata.size()`,
	}
)

// The oracle is the same policy without the setting, on objects without the annotation.
func TestNoExpressionSeesTheRecord(t *testing.T) {
	short := map[string]string{"A": "object.metadata.annotations", "M": "object.metadata", "O": "oldObject.metadata.annotations"}
	var objects []map[string]any
	for _, annotations := range []string{"", "a: '1'", "admitc.dev/mutated-by: m", "a: '1', admitc.dev/mutated-by: o"} {
		objects = append(objects, admissionObject(t, "{apiVersion: v1, kind: Pod, metadata: {name: p, annotations: {"+annotations+"}}}"))
	}
	delete(objects[0]["metadata"].(map[string]any), "annotations")
	for version, exprs := range map[string][]string{"v1.30": readsOnAnyTarget, "v1.33": slices.Concat(readsOnAnyTarget, readsOfTheWhole)} {
		var specs []string
		for i, expr := range exprs {
			expr = regexp.MustCompile(`\b[AMO]\b`).ReplaceAllStringFunc(expr, func(name string) string { return short[name] })
			specs = append(specs, fmt.Sprintf(`Policy p%d: {severity: HIGH, existing: Deny, untyped: true, match: {kinds: [Pod]}, variables: [
				{name: all, expression: 'object.metadata.?annotations.orValue({})'}, {name: optional, expression: 'object.?metadata'}],
				checks: [{require: "false", message: {$cel: 'string(%s)'}}]}`, i, expr))
		}
		specs = append(specs, `Policy walk: {severity: HIGH, match: {kinds: [Pod]}, checks: [{forEach: "metadata.annotations[*]", require: "false", message: {$cel: key}}]}`)
		plain := admitterFor(t, append(specs, "Environment e: {kubernetes: "+version+"}")...)
		recording := admitterFor(t, append(specs, "Environment e: {recordMutations: true, kubernetes: "+version+"}")...)
		seeing := map[string]bool{}
		for _, object := range objects {
			for _, old := range append(objects, nil) {
				got := saidBy(t, recording, admit.Request{Object: object, OldObject: old, Namespace: object})
				want := saidBy(t, plain, admit.Request{Object: ir.WithoutRecord(object), OldObject: ir.WithoutRecord(old), Namespace: ir.WithoutRecord(object)})
				if diff := gocmp.Diff(want, got); diff != "" {
					t.Fatalf("%s: %v, stored as %v:\n%s", version, object, old, diff)
				}
				for name, said := range saidBy(t, plain, admit.Request{Object: object, OldObject: old, Namespace: object}) {
					seeing[name] = seeing[name] || said != want[name]
				}
			}
		}
		for i, expr := range exprs {
			if !seeing[fmt.Sprint("p", i)] {
				t.Errorf("%s would not see the annotation anyway", expr)
			}
		}
	}
}

// saidBy returns each policy's message, or just that it failed.
func saidBy(t *testing.T, admitter *admit.Admitter, request admit.Request) map[string]string {
	t.Helper()
	result, err := admitter.Admit(t.Context(), request)
	if err != nil {
		t.Fatal(err)
	}
	said := map[string]string{}
	for _, violation := range result.Violations {
		said[violation.Policy], _, _ = strings.Cut(violation.Message, "expression '")
	}
	return said
}

func TestTheRecordIsNoDrift(t *testing.T) {
	const stored = "{apiVersion: v1, kind: ConfigMap, metadata: {name: c, annotations: {%s}}}"
	admitter := admitterFor(t, "Environment e: {recordMutations: true}",
		"Mutation only: {match: {kinds: [ConfigMap]}, steps: [{set: metadata.annotations, value: {a: x}}]}")
	for from, to := range map[string]string{
		"a: x, admitc.dev/mutated-by: old": "",
		"a: z, admitc.dev/mutated-by: old": "a: x, admitc.dev/mutated-by: old",
		"a: z":                             "a: x",
	} {
		request := admit.Request{Object: admissionObject(t, fmt.Sprintf(stored, from))}
		audit, err := admitter.Audit(t.Context(), request)
		if err != nil {
			t.Fatal(err)
		}
		fix, err := admitter.Fix(t.Context(), request, false)
		if err != nil {
			t.Fatal(err)
		}
		if to == "" {
			if audit.Drift != nil || fix != nil {
				t.Errorf("%s: drift %v, fix %v", from, audit.Drift, fix)
			}
			continue
		}
		if len(audit.Drift) != 1 || len(audit.Drift[0].Changes) != 1 || audit.Drift[0].Changes[0].Path != "metadata.annotations.a" {
			t.Errorf("%s: drift %v", from, audit.Drift)
		}
		annotations := func(object map[string]any) any { return ir.Value{Const: object}.Part("metadata", "annotations").Const }
		if diff := gocmp.Diff(annotations(admissionObject(t, fmt.Sprintf(stored, to))), annotations(fix.To)); diff != "" {
			t.Errorf("%s: the fix:\n%s", from, diff)
		}
	}
}
