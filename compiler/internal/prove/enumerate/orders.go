package enumerate

import (
	"slices"

	"admitc.dev/admitc/compiler/internal/prove/model"
)

// CandidateOrders lists the orders of the group's mutations that keep to after,
// and to the dependencies that lie on no cycle. If there are too many, all is false.
func (g *Group) CandidateOrders() (orders [][]*model.Mutation, all bool) {
	linked := map[[2]*model.Mutation]bool{}
	for _, s := range g.Steps {
		for _, next := range s.Next {
			if staysBefore(s, next) && slices.Contains(g.Steps, next) {
				linked[[2]*model.Mutation{s.Owner(), next.Owner()}] = true
			}
		}
	}
	return Permutations(g.Mutations(), maxOrders, func(a, b *model.Mutation) bool { return b.IsAfter(a) || linked[[2]*model.Mutation{a, b}] })
}

// Permutations lists up to limit orders in which before is kept to.
func Permutations(mutations []*model.Mutation, limit int, before func(a, b *model.Mutation) bool) (orders [][]*model.Mutation, all bool) {
	var extend func(order, rest []*model.Mutation) bool
	extend = func(order, rest []*model.Mutation) bool {
		if len(rest) == 0 {
			orders = append(orders, slices.Clone(order))
			return len(orders) <= limit
		}
		found := len(orders)
		for i, next := range rest {
			ready := !slices.ContainsFunc(rest, func(other *model.Mutation) bool { return before(other, next) })
			if ready && !extend(append(order, next), slices.Concat(rest[:i], rest[i+1:])) {
				return false
			}
		}
		return len(orders) > found // or else before has a cycle, and there is none
	}
	all = extend(nil, mutations)
	return orders[:min(len(orders), limit)], all
}

// staysBefore reports whether a lemma has put one step before another, by an edge that lies on no cycle.
func staysBefore(s, next *model.Step) bool {
	return s.Owner().Component != next.Owner().Component && slices.Contains(s.Next, next)
}
