package prove

import (
	"fmt"
	"slices"

	"admitc.dev/admitc/compiler/effects"
	"admitc.dev/admitc/compiler/internal/lists"
	"admitc.dev/admitc/compiler/internal/prove/model"
	"admitc.dev/admitc/compiler/internal/prove/place"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// assume records something that the proof takes on trust.
func (p *prover) assume(format string, args ...any) {
	p.assumptions = append(p.assumptions, fmt.Sprintf(format, args...))
}

// noteAssumptions adds those that belong to no lemma, but to the model.
func (p *prover) noteAssumptions() {
	for _, m := range p.model.Mutations {
		for _, source := range m.Inventory {
			p.assume("the inventory %s does not change between two requests for one object (%s)", source.Name, m.Name)
		}
	}
	for _, ks := range p.model.Scopes {
		if !ks.IsWildcard() && !ks.Kind.Builtin && ks.Kind.Resource == "" && slices.ContainsFunc(ks.Steps(), usesCustomFields) {
			p.assume("%s has no defaults, since its CRD is not among the inputs", ks.Name)
		}
		for _, s := range ks.Steps() {
			for _, lookup := range s.Lookups() {
				p.assume("provider %s always gives the same value for a key (%s)", lookup.Provider, s.Name())
				if slices.ContainsFunc(s.AllWrites, func(w *model.Write) bool { return w.Value.Lookup == nil || s.KindScope().DropsZero(w.Path) }) {
					p.assume("provider %s gives no empty value (%s)", lookup.Provider, s.Name())
				}
			}
			if ks.Subresource == ir.MainResource && len(s.Rule.Create) == 0 {
				p.assume("%s is meant to change an object on its first UPDATE, since it skips CREATE", s.Name())
			}
			for _, r := range lists.Filter(s.Reads, mayPairOtherItem) {
				p.assume("on UPDATE at most one item fits %s, by which %s finds the stored one", s.Each[:r.Item], s.Name())
			}
			if s.Pass == ks.Update && !s.Rule.Kind.Covers("", "Pod") && slices.ContainsFunc(s.Reads, mayMissName) {
				p.assume("the objects of %s are created with a name, and not with generateName", s.Name())
			}
		}
	}
}

// assumeGuardsPass is for a group that is proved in several orders. They agree on what they admit, but one may spare a step its guard.
func (p *prover) assumeGuardsPass(solved solution) {
	for _, s := range solved.Steps {
		if s.Guarded && len(solved.orders) > 1 {
			p.assume("no expression of %s fails its guard; where one does, the names of the mutations may decide whether the request is denied", s.Name())
		}
	}
}

func usesCustomFields(s *model.Step) bool { return !s.Touches(ir.Fields("metadata")) }

// mayPairOtherItem reports whether the read finds a stored item by a selector, in a list without keys whose items
// some step moves. Among items that fit the selector, the position decides.
func mayPairOtherItem(r *model.Read) bool {
	if r.Use != effects.ForIdentity {
		return false
	}
	list := r.Path[:r.Item-1]
	if schema := r.Step.KindScope().SchemaAt(list); schema != nil && len(schema.Keys) > 0 {
		return false
	}
	return slices.ContainsFunc(r.Step.Pass.WritesAt(list), func(w *model.Write) bool { return len(w.Path) == r.Item })
}

// mayMissName reports whether the read is of the name, by an expression that goes on without one.
func mayMissName(r *model.Read) bool {
	return r.Root == ir.VarObject && r.Expr != nil && r.Expr.Total && place.SameLists(r.Path, place.NamePath) ||
		r.Root == ir.VarRequest && place.SameLists(r.Path, ir.Fields("name"))
}
