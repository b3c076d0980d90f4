package eval_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"admitc.dev/admitc/compiler/runtime/eval"
	"admitc.dev/admitc/compiler/runtime/ir"
)

func TestPatchLeavesUnwrittenWhatNoLaterStepReads(t *testing.T) {
	r := request(`{l: [{k: 1}]}`, "")
	evaluator := must(eval.New(&ir.Program{Mutations: []ir.Mutation{
		mutation("a", ir.Match{}, step(ir.Set, "m.a", "1"), step(ir.Set, "l[k=2].v", "1"), step(ir.Set, "read", "1")),
		mutation("b", ir.Match{}, step(ir.Set, "m.b", "2"), step(ir.Default, "l[k=3]", "{k: 3}"), step(ir.Default, "read", "2")),
	}}))
	want := []eval.PatchOperation{
		{Op: "add", Path: "/m", Value: object(`{}`)}, {Op: "add", Path: "/m/a", Value: int64(1)},
		{Op: "add", Path: "/l/-", Value: object(`{k: 2, v: 1}`)}, {Op: "add", Path: "/read", Value: int64(1)},
		{Op: "add", Path: "/m/b", Value: int64(2)}, {Op: "add", Path: "/l/-", Value: object(`{k: 3}`)},
	}
	if diff := cmp.Diff(want, must(evaluator.Patch(t.Context(), r)).Patch); diff != "" {
		t.Errorf("the patch (-want +got):\n%s", diff)
	}
	if diff := cmp.Diff(object(`{m: {}, l: [{k: 1}], read: 1}`), r.Object); diff != "" {
		t.Errorf("the object (-want +got):\n%s", diff)
	}
}

// The helper holds Patch to the same result.
func TestPatchWritesWhatALaterStepReads(t *testing.T) {
	inTurn := func(steps ...ir.Step) (all []ir.Mutation) {
		for i, s := range steps {
			all = append(all, mutation(string(rune('a'+i)), ir.Match{}, s))
		}
		return all
	}
	first := func(s *ir.Step) { s.Edits[0].First = true }
	keyDefaultsTo1 := func(s *ir.Step) { s.Each[1].Items.Where[0].Default = int64(1) }
	rechecked := func(s *ir.Step) { s.Rechecked = true }
	for name, c := range map[string]struct {
		mutations    []ir.Mutation
		object, want string
	}{
		"by a default": {inTurn(step(ir.Set, "a", "1"), step(ir.Default, "a", "2")), `{}`, `{a: 1}`},
		"by CEL":       {inTurn(step(ir.Set, "a", "1"), step(ir.Set, "b", "$object.a")), `{}`, `{a: 1, b: 1}`},
		"as an item":   {inTurn(step(ir.Set, "l[*]|a", "1"), step(ir.Set, "l[*]|b", "$item.a")), `{l: [{}]}`, `{l: [{a: 1, b: 1}]}`},
		"as a parent":  {inTurn(step(ir.Set, "l[*]|a", "1"), step(ir.Set, "l[*].m[*]|b", "$parent.a")), `{l: [{m: [{}]}]}`, `{l: [{a: 1, m: [{b: 1}]}]}`},
		"as a key":     {inTurn(step(ir.Set, "l[*]|k", "1"), step(ir.Set, "l[k=1]|v", "2")), `{l: [{}]}`, `{l: [{k: 1, v: 2}]}`},
		"as a new key": {inTurn(step(ir.Set, "l[k=1].k", "2"), step(ir.Set, "l[k=2].v", "3")), `{}`, `{l: [{k: 2, v: 3}]}`},
		"as a key that had a default": {
			inTurn(step(ir.Set, "l[k=1]|k", "2", keyDefaultsTo1), step(ir.Set, "l[k=2]|v", "3")), `{l: [{}]}`, `{l: [{k: 2, v: 3}]}`,
		},
		"for an index":   {inTurn(step(ir.Set, "l[k=1].v", "1"), step(ir.Set, "l[k=2].m.v", "2")), `{}`, `{l: [{k: 1, v: 1}, {k: 2, m: {v: 2}}]}`},
		"at the front":   {inTurn(step(ir.Set, "l[k=1].v", "1", first)), `{l: [{k: 0}]}`, `{l: [{k: 1, v: 1}, {k: 0}]}`},
		"by its guard":   {inTurn(step(ir.Set, "a", "1", guarded)), `{}`, `{a: 1}`},
		"by a recheck":   {inTurn(step(ir.Set, "a", "1", rechecked)), `{}`, `{a: 1}`},
		"to see an undo": {[]ir.Mutation{mutation("m", ir.Match{}, step(ir.Remove, "a", ""), step(ir.Set, "a", "1"))}, `{}`, `{a: 1}`},
		"by a match": {
			append(inTurn(step(ir.Set, "metadata.labels.a", "b")), mutation("m", ir.Match{LabelSelector: selector("a=b")}, step(ir.Set, "c", "1"))),
			`{}`, `{metadata: {labels: {a: b}}, c: 1}`,
		},
	} {
		t.Run(name, func(t *testing.T) { expect(t, request(c.object, ""), c.want, c.mutations...) })
	}
}
