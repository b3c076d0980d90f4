package prove_test

import (
	"context"
	"encoding/json"
	"slices"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"

	"admitc.dev/admitc/compiler/runtime/eval"
	"admitc.dev/admitc/compiler/runtime/ir"
	"admitc.dev/admitc/fixtures/specgen"
)

// Patch must not depend on the proof, so all sets count, and their mutations run in both directions.
func TestThePatchAloneLeadsToTheResultOfAPass(t *testing.T) {
	skipped := 0
	for seed := range seeds() {
		s, ok := newSubject(t, specgen.Mutations(seed))
		if !ok {
			continue
		}
		var mutations []ir.Mutation
		for _, m := range s.checked.Mutations {
			mutations = append(mutations, m.Mutation)
		}
		forwards := evaluatorFor(slices.Clone(mutations)...)
		slices.Reverse(mutations)
		backwards := evaluatorFor(mutations...)
		for _, r := range s.Requests(s.facts, 8) {
			skipped += s.requireSamePatch(forwards, r) + s.requireSamePatch(backwards, r)
		}
	}
	if t.Logf("%d passes left something unwritten", skipped); skipped < int(*setCount)/2 {
		t.Error("that is too few to tell")
	}
}

// requireSamePatch returns 1 if Patch left something unwritten.
func (s subject) requireSamePatch(evaluator *eval.Evaluator, r request) int {
	want, wantErr := evaluator.Mutate(context.Background(), r.Admission(s.facts, r.Object))
	admission := r.Admission(s.facts, r.Object)
	got, err := evaluator.Patch(context.Background(), admission)
	if (err == nil) != (wantErr == nil) || !slices.Equal(got.Changed, want.Changed) {
		s.errorf("Patch gives %v (%v), and Mutate %v (%v)\nrequest: %s", got.Changed, err, want.Changed, wantErr, text(r))
	}
	if len(got.Patch) == 0 {
		return 0
	}
	var patch jsonpatch.Patch
	var result []byte
	if err = json.Unmarshal([]byte(text(got.Patch)), &patch); err == nil {
		result, err = patch.Apply([]byte(text(r.Object)))
	}
	if err != nil || !jsonpatch.Equal(result, []byte(text(want.Object))) {
		s.errorf("%s gives %s (%v), want %s\nrequest: %s", text(got.Patch), result, err, text(want.Object), text(r))
	}
	if ir.Equal(admission.Object, want.Object) {
		return 0
	}
	return 1
}
