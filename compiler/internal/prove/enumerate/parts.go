package enumerate

import (
	"slices"

	"admitc.dev/admitc/compiler/internal/lists"
	"admitc.dev/admitc/compiler/internal/prove/model"
	"admitc.dev/admitc/compiler/internal/prove/obligation"
)

// A cycle joins steps that have nothing in common but the order of their mutations. Its parts
// are tried apart, so that their cases add up and do not multiply.

// parts returns the groups that the obligations would form if the cycle did not join them.
func (g *Group) parts() []*Group {
	if !g.Has(obligation.Cycle) {
		return []*Group{g}
	}
	var open []*obligation.Obligation
	for _, o := range g.Obligations {
		if open = append(open, o.Replaced...); o.Kind != obligation.Cycle {
			open = append(open, o)
		}
	}
	parts := gather(open).groups()
	// Those that only enumeration can settle go first, so that a group which fails does so soon.
	slices.SortStableFunc(parts, func(a, b *Group) int { return lists.CompareBools(a.isOnlyOnCycle(), b.isOnlyOnCycle()) })
	return parts
}

// isOnlyOnCycle reports whether lemmas discharge all the obligations, given the order that they ask for.
func (g *Group) isOnlyOnCycle() bool {
	return lists.All(g.Obligations, func(o *obligation.Obligation) bool { return o.Asked != nil })
}

func (g *Group) keepsLemmaOrder(order []*model.Mutation) bool {
	return lists.All(g.Obligations, func(o *obligation.Obligation) bool {
		return slices.Index(order, o.Asked[0].Owner()) < slices.Index(order, o.Asked[1].Owner())
	})
}

// partResult is how the orders of one part's mutations have fared.
type partResult struct {
	mutations []*model.Mutation
	lead      *model.Mutation
	survivors []*Candidate
	// obstacle says why not every case was tried. There are then no survivors.
	obstacle  string
	computes  bool
	unguarded []*model.Step
}

func (r *partResult) own(order []*model.Mutation) []*model.Mutation {
	if r.lead != nil && !slices.Contains(order, r.lead) {
		order = slices.Concat([]*model.Mutation{r.lead}, order)
	}
	return lists.Filter(order, func(m *model.Mutation) bool { return slices.Contains(r.mutations, m) })
}

func (r *partResult) distinct(orders [][]*model.Mutation) (owns [][]*model.Mutation) {
	for _, order := range orders {
		if own := r.own(order); !slices.ContainsFunc(owns, func(known []*model.Mutation) bool { return slices.Equal(known, own) }) {
			owns = append(owns, own)
		}
	}
	return owns
}

func (r *partResult) survivor(order []*model.Mutation) *Candidate {
	own := r.own(order)
	if i := slices.IndexFunc(r.survivors, func(c *Candidate) bool { return slices.Equal(c.Order, own) }); i >= 0 {
		return r.survivors[i]
	}
	return nil
}

func (r *partResult) passes(order []*model.Mutation) bool { return r.survivor(order) != nil }

func (r *partResult) settles(orders [][]*model.Mutation) bool {
	passing := lists.Filter(orders, r.passes)
	return len(passing) > 0 && r.agrees(passing)
}

// agrees takes orders that pass.
func (r *partResult) agrees(orders [][]*model.Mutation) bool {
	first := r.survivor(orders[0])
	return lists.All(orders, func(order []*model.Mutation) bool { return r.survivor(order).history == first.history })
}

func (r *partResult) failure() string {
	if r.obstacle != "" {
		return r.obstacle
	}
	if r.computes {
		return "the outcome depends on what these steps compute"
	}
	return "some cases fail, though no valid object was found that shows it"
}
