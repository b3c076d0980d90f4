package enumerate

import (
	"slices"

	"admitc.dev/admitc/compiler/internal/lists"
	"admitc.dev/admitc/compiler/internal/prove/model"
	"admitc.dev/admitc/compiler/internal/prove/obligation"
	"admitc.dev/admitc/compiler/internal/prove/place"
	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// Recheckable returns the steps that a guard after the pass can vouch for, in place of the
// group's open obligations. The guard runs each on the result, and denies the request if one would
// change it. That settles idempotence for any function, but never an order that nobody chose.
func (g *Group) Recheckable() (steps []*model.Step) {
	mutations := g.Mutations()
	for i, m := range mutations {
		if !lists.All(mutations[:i], func(other *model.Mutation) bool { return m.IsAfter(other) || other.IsAfter(m) }) {
			return nil
		}
	}
	if !lists.All(g.Obligations, isAboutSameScalar) {
		return nil
	}
	for _, o := range g.Obligations {
		steps = append(steps, o.Steps...)
	}
	slices.SortFunc(steps, model.ByID)
	return slices.Compact(steps)
}

// isAboutSameScalar reports whether the obligation is that steps which all write one scalar settle.
func isAboutSameScalar(o *obligation.Obligation) bool {
	if o.Kind == obligation.Cycle {
		return lists.All(o.Replaced, isAboutSameScalar)
	}
	writesIt := func(s *model.Step) bool {
		return s.Touches(o.At) && len(s.Lookups()) == 0 && !s.IsVolatile() && lists.All(s.AllWrites, func(w *model.Write) bool {
			// A default that the server drops would fire again after the guard has passed it.
			return w.Stub || w.Edit.Op == ir.Set || w.Edit.Op == ir.Rewrite || w.Edit.Op == ir.Default && !w.MayVanish()
		})
	}
	kind := o.Steps[0].KindScope().TypeAt(o.At)
	return slices.Contains([]obligation.Kind{obligation.Flow, obligation.Overlap, obligation.Composition, obligation.Recurrence}, o.Kind) &&
		(place.IsScalarType(kind) || kind == kube.Any && place.FinalItems(o.At) == nil) && lists.All(o.Steps, writesIt)
}

// WouldDeny looks for a request whose result one of the steps would change, even if another changed it back.
func (g *Group) WouldDeny(steps []*model.Step) bool {
	j := NewJudge(g.Steps)
	orders, _ := Permutations(g.Mutations(), 1, KeepsToAfter)
	for r := range g.Survey(g.Steps, ir.Create, true).Space().Sample(SearchCases) {
		result, _, _ := Run(g.KindScope, j.InOrder(orders[0]), r, r.Object, nil)
		if result != nil && slices.ContainsFunc(steps, func(s *model.Step) bool {
			_, changed, _ := Run(g.KindScope, j.Alone[s], r, result, nil)
			return changed
		}) {
			return true
		}
	}
	return false
}
func KeepsToAfter(a, b *model.Mutation) bool { return b.IsAfter(a) }
