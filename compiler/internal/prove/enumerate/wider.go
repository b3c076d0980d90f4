package enumerate

import (
	"maps"
	"slices"

	"admitc.dev/admitc/compiler/internal/lists"
	"admitc.dev/admitc/compiler/internal/prove/model"
)

// widenings returns the group with steps that supply its input, and so may rule out some of its
// cases: those of its own mutations, and then also those of one other, which runs first.
func (g *Group) widenings() (wider []*Group) {
	mutations, ancestors := g.Mutations(), g.Ancestors()
	for _, lead := range slices.Concat([]*model.Mutation{nil}, model.MutationsOf(ancestors)) {
		if slices.Contains(mutations, lead) || len(wider) == mostWidenings {
			continue
		}
		isTaken := func(s *model.Step) bool { return s.Owner() == lead || slices.Contains(mutations, s.Owner()) }
		with, owners := &Group{KindScope: g.KindScope, Obligations: g.Obligations, lead: lead}, grouping{}
		owners.absorb(with, lists.Filter(ancestors, isTaken))
		owners.close(with)
		if slices.SortFunc(with.Steps, model.ByID); len(with.Steps) > len(g.Steps) && lists.All(with.Steps, isTaken) && (lead == nil || with.canStartWith(lead)) {
			wider = append(wider, with)
		}
	}
	return wider
}

const mostWidenings = 3

// canStartWith reports whether the mutation's steps wait for none of the others, in any order that may be chosen.
func (g *Group) canStartWith(lead *model.Mutation) bool {
	return lists.All(g.Steps, func(s *model.Step) bool {
		return s.Owner() == lead || s.Owner().Component != lead.Component && !lead.IsAfter(s.Owner()) &&
			!slices.ContainsFunc(slices.Collect(maps.Keys(model.Descendants([]*model.Step{s}))), func(next *model.Step) bool { return next.Owner() == lead })
	})
}
