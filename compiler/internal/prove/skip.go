package prove

import (
	"context"
	"slices"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/runtime/eval"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// findItemTerms notes the terms of a step's conditions that look at the item alone.
func (p *prover) findItemTerms(s *step) {
	for i := range s.When {
		for _, term := range p.parse(&s.When[i]).Conjuncts() {
			if names := term.FreeNames(); len(names) == 1 && names[ir.VarItem] {
				s.itemTerms = append(s.itemTerms, term)
			}
		}
	}
}

// skips reports whether the step's conditions leave alone the items that the path
// selects, going by their keys: "every variable named SECRET_…" skips env[name=TZ].
func (s *step) skips(path ir.Path) bool {
	depth := len(s.Each)
	if len(s.itemTerms) == 0 || depth > len(path) || path[depth-1].Items == nil {
		return false
	}
	keys := filter(path[depth-1].Items.Where, func(key ir.Key) bool { return key.Value.IsConst() && key.Stored == nil && key.Default == nil })
	var item any
	for _, key := range keys {
		item = with(item, key.Field, ir.Clone(key.Value.Const))
	}
	return item != nil && slices.ContainsFunc(s.itemTerms, func(term *celast.Node) bool {
		return !slices.ContainsFunc(scope{world: s.pass.world, each: s.Each}.lookups(term), func(at lookup) bool {
			return !slices.ContainsFunc(keys, func(key ir.Key) bool { return covers(ir.Fields(key.Field...), at.path[depth:], 0) })
		}) && s.pass.world.isFalseFor(term, item)
	})
}

// isFalseFor has the evaluator remove the item from a list if the term holds.
func (w *world) isFalseFor(term *celast.Node, item any) bool {
	probe := ir.Step{Each: ir.Fields("items").Join(everyItem), When: []ir.Expr{{Source: celast.Print(term)}}, Edits: []ir.Edit{{Op: ir.Remove}}}
	rule := ir.Rule{Kind: ir.Kind{Group: ir.Any, Kind: ir.Any}, Create: []ir.Step{probe}}
	mutated, err := w.evaluatorOf(ir.Program{Mutations: []ir.Mutation{{Rules: []ir.Rule{rule}}}}).
		Mutate(context.Background(), &eval.Request{Operation: ir.Create, Object: object{"items": []any{item}}})
	return err == nil && len(mutated.Changed) == 0
}
