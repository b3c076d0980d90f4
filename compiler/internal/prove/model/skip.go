package model

import (
	"context"
	"slices"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/effects"
	"admitc.dev/admitc/compiler/internal/lists"
	"admitc.dev/admitc/compiler/internal/prove/condition"
	"admitc.dev/admitc/compiler/internal/prove/place"
	"admitc.dev/admitc/compiler/internal/prove/sample"
	"admitc.dev/admitc/compiler/runtime/eval"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// Skips reports whether the step's conditions leave alone the items that the path
// selects, going by their keys: "every variable named SECRET_…" skips env[name=TZ].
// A step that writes such a key does not, since it can turn another item into that one.
func (s *Step) Skips(path ir.Path) bool {
	depth := len(s.Each)
	if depth == 0 || len(s.When) == 0 || depth > len(path) || path[depth-1].Items == nil {
		return false
	}
	keys := lists.Filter(path[depth-1].Items.Where, func(key ir.Key) bool { return key.Value.IsConst() && key.Stored == nil && key.Default == nil })
	var item any
	for _, key := range keys {
		item = sample.With(item, key.Field, ir.Clone(key.Value.Const))
	}
	renames := func(w *Write) bool {
		return w.WritesKeyOf(path[:depth]) || w.Verb == effects.Sets && len(w.Path) == depth && !w.Restores()
	}
	return item != nil && !slices.ContainsFunc(s.AllWrites, renames) && slices.ContainsFunc(s.itemTerms(), func(term *celast.Node) bool {
		return lists.All(s.Scope().Lookups(term), func(at condition.Lookup) bool {
			return slices.ContainsFunc(keys, func(key ir.Key) bool { return place.Covers(ir.Fields(key.Field...), at.Path[depth:], 0) })
		}) && s.KindScope().isFalseFor(term, item)
	})
}

// itemTerms returns the terms of the step's conditions that look at the item alone.
func (s *Step) itemTerms() (terms []*celast.Node) {
	for i := range s.When {
		terms = append(terms, lists.Filter(condition.SyntaxOf(&s.When[i]).Conjuncts(), func(term *celast.Node) bool { return condition.UsesOnly(term, ir.VarItem) })...)
	}
	return terms
}

// isFalseFor has the evaluator remove the item from a list if the term holds.
func (ks *KindScope) isFalseFor(term *celast.Node, item any) bool {
	return ks.leavesAlone(ir.Step{When: []ir.Expr{*ir.NewExpr(term)}, Edits: []ir.Edit{{Op: ir.Remove}}}, item)
}

// leavesAlone reports whether a step, whose Each starts at the item, neither changes it nor fails on it.
func (ks *KindScope) leavesAlone(probe ir.Step, item any) bool {
	probe.Each = ir.Fields("items").Join(effects.EveryItem).Join(probe.Each...)
	rule := ir.Rule{Kind: ir.Kind{Group: ir.Any, Kind: ir.Any}, Create: []ir.Step{probe}}
	mutated, err := ks.EvaluatorOf(ir.Program{Mutations: []ir.Mutation{{Rules: []ir.Rule{rule}}}}).
		Mutate(context.Background(), &eval.Request{Operation: ir.Create, Object: sample.Object{"items": []any{ir.Clone(item)}}})
	return err == nil && len(mutated.Changed) == 0
}

// injected returns the constant item that the write adds where the list lacks it, as written and as stored.
func (w *Write) injected() []any {
	if w.Edit.Op != ir.Default || w.Stub || place.FinalItems(w.Path) == nil || !w.Value.IsConst() {
		return nil
	}
	stored, err := w.Step.KindScope().SchemaAt(w.Path).Normalize(ir.Clone(w.Value.Const))
	if err != nil || stored == nil {
		return nil
	}
	return []any{w.Value.Const, stored}
}

// IgnoresInjected reports whether the step, which walks the list, changes nothing in the item that w adds to it.
func (s *Step) IgnoresInjected(w *Write) bool {
	depth := len(w.Path)
	if w.injected() == nil || len(s.Each) < depth || s.Each[depth-1].Items == nil {
		return false
	}
	// Conditions on anything but the item are left out, which can only make the step do more.
	probe := ir.Step{Each: s.Each[depth:], Edits: s.Edits}
	for _, term := range s.itemTerms() {
		probe.When = append(probe.When, *ir.NewExpr(term))
	}
	isOfItem := func(edit ir.Edit) bool {
		return !edit.Op.Restores() && lists.All(edit.Exprs(), func(expr *ir.Expr) bool { return condition.UsesOnly(expr.Tree(), ir.VarItem) })
	}
	if !lists.All(s.Edits, isOfItem) || len(s.Lookups()) > 0 {
		probe.Edits = []ir.Edit{{Op: ir.Remove}}
	}
	return lists.All(w.injected(), func(item any) bool { return s.KindScope().leavesAlone(probe, item) })
}

// IgnoresInjected reports whether the expression only searches the list, and passes over the item that w adds to it.
func (r *Read) IgnoresInjected(w *Write) bool {
	if r.Expr == nil || w.injected() == nil || place.FirstItem(w.Path) != len(w.Path) {
		return false
	}
	within, list := r.scope(), place.ParentOf(w.Path)
	rest := celast.Rewrite(condition.SyntaxOf(r.Expr), func(n *celast.Node, _ celast.Bound) *celast.Node {
		if len(n.Binds()) != 1 || len(n.Args) != 2 || !condition.UsesOnly(n.Args[1], n.Args[0].Name) || !within.IsList(n.Target, list) {
			return nil
		}
		wanted := celast.Substitute(n.Args[1], map[string]*celast.Node{n.Args[0].Name: celast.Ident(ir.VarItem)})
		if n.IsCall("all") {
			wanted = celast.Not(wanted)
		} else if !n.IsCall("exists") && !n.IsCall("exists_one") && !n.IsCall("filter") {
			return nil
		}
		if lists.All(w.injected(), func(item any) bool { return r.Step.KindScope().isFalseFor(wanted, item) }) {
			return celast.Literal(true)
		}
		return nil
	})
	return !within.Mentions(rest, list)
}
