package prove_test

import (
	"context"
	"strings"
	"testing"

	"admitc.dev/admitc/compiler/runtime/eval"
	"admitc.dev/admitc/compiler/runtime/ir"
	"admitc.dev/admitc/fixtures/specgen"
)

// An UPDATE that a policy lets through without judging it must have the verdict of the stored object.
func TestExistingAllowKeepsTheVerdict(t *testing.T) {
	spared := 0
	for seed := range seeds() {
		set := specgen.Policy(seed)
		checked, problems := checkText(set.Text)
		if problems.HasErrors() {
			t.Fatalf("%s%v", set.Text, problems)
		}
		kind := set.Facts(checked.Catalog)
		evaluator, err := eval.New(&ir.Program{Policies: []ir.Policy{checked.Policies[0].Policy}, Levels: checked.Levels})
		if err != nil {
			t.Fatal(err)
		}
		violates := func(r request, o, old object) bool {
			r.Old = old
			return len(evaluator.Validate(context.Background(), r.Admission(kind, o))) > 0
		}
		for _, r := range filter(set.Requests(kind, 64), func(r request) bool { return r.Old != nil && r.Subresource == "" }) {
			// Winding down passes by a rule of its own.
			if violates(r, r.Object, nil) && !violates(r, r.Object, r.Old) && !strings.Contains(text(r.Old), "finalizers") {
				if spared++; !violates(r, r.Old, nil) {
					t.Fatalf("%slets a violation in: %s", set.Text, text(r))
				}
			}
		}
	}
	if !t.Failed() && spared < 100 {
		t.Errorf("only %d violating UPDATEs were let through", spared)
	}
}
