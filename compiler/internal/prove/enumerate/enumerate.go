// Package enumerate decides a conflict group, the steps of some open obligations, by running all its cases in all its orders.
package enumerate

import (
	"cmp"
	"fmt"

	"admitc.dev/admitc/compiler/internal/lists"
	"admitc.dev/admitc/compiler/internal/prove/model"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// The budget for one group. Past it, the verdict is unproven.
const (
	// maxOrders is every order of six mutations.
	maxOrders = 720
	// SearchCases is how many requests are tried, smallest first, where they cannot all be.
	SearchCases  = 100
	SearchTrials = 400
)

var Operations = []ir.Operation{ir.Create, ir.Update}

// ProvedOrders tries every case in every order. It returns the orders that pass, if all of
// them agree, and otherwise the reason why enumeration does not settle the group.
func (g *Group) ProvedOrders() (orders [][]*model.Mutation, obstacle string) {
	orders, all := g.CandidateOrders()
	if !all {
		return nil, fmt.Sprintf("there are more than %d orders to try", maxOrders)
	}
	parts := g.parts()
	proved, obstacle, failed := g.proveParts(parts, orders)
	// A part is tried only until some order passes, so it may have dropped the one that a later part needs.
	if failed > 0 {
		parts[0], parts[failed] = parts[failed], parts[0]
		if again, _, _ := g.proveParts(parts, orders); again != nil {
			return again, ""
		}
	}
	return proved, obstacle
}

// proveParts narrows the orders by each part in turn. If a part leaves none, failed is its index.
func (g *Group) proveParts(parts []*Group, orders [][]*model.Mutation) (proved [][]*model.Mutation, obstacle string, failed int) {
	g.Kept, g.Unguarded = nil, nil
	var tried []*partResult
	for i, part := range parts {
		byLemma := lists.Filter(orders, func(order []*model.Mutation) bool { return part.isOnlyOnCycle() && part.keepsLemmaOrder(order) })
		if len(byLemma) < len(orders) {
			result := part.tryWidening(orders)
			if passing := lists.Filter(orders, result.passes); len(passing) > 0 {
				orders, tried = passing, append(tried, result)
				continue
			} else if len(byLemma) == 0 {
				return nil, result.failure(), i
			}
		}
		orders, g.Kept = byLemma, append(g.Kept, part.Obligations...)
	}
	for _, result := range tried {
		if !result.agrees(orders) {
			return nil, result.failure(), 0
		}
		g.Unguarded = append(g.Unguarded, result.unguarded...)
	}
	return orders, "", 0
}

func (g *Group) tryWidening(orders [][]*model.Mutation) *partResult {
	result := g.try(orders)
	if result.obstacle != "" || result.settles(orders) {
		return result
	}
	for _, wider := range g.widenings() {
		if again := wider.try(orders); again.settles(orders) {
			return again
		}
	}
	return result
}

// try enumerates with unknown functions, and then, unless that is enough, as exactly as it can.
func (g *Group) try(orders [][]*model.Mutation) *partResult {
	result := g.enumerate(g.abstract(false, len(orders)), orders)
	if result.settles(orders) {
		return result
	}
	if exact := g.abstract(true, len(orders)); exact.isRefined {
		if refined := g.enumerate(exact, orders); refined.obstacle == "" || result.obstacle != "" {
			return refined
		}
	}
	return result
}

func (g *Group) enumerate(finite *abstraction, orders [][]*model.Mutation) *partResult {
	result := &partResult{mutations: g.Mutations(), lead: g.lead, obstacle: finite.obstacle, computes: len(finite.functions) > 0, unguarded: finite.unguarded}
	if result.obstacle != "" {
		return result
	}
	c, budget := NewOrderSearch(finite.steps, result.distinct(orders)), g.KindScope.Model.MaxTrials
	for _, alone := range c.Judge.Alone {
		if err := alone.Compile(); err != nil { // which would deny every case, and so pass
			panic("prove: an abstraction does not compile: " + err.Error())
		}
	}
	for _, operation := range Operations {
		if len(c.Survivors()) == 0 || !g.NeedsTrying(operation, len(c.Survivors())) {
			continue
		}
		cells := g.Survey(finite.steps, operation, false).with(finite)
		cases := cells.Space()
		if result.obstacle = cmp.Or(cells.obstacle, cases.irregular); result.obstacle != "" {
			return result
		}
		if !c.Run(cells.interpreted(finite.functions, cases.requests), cases.size(), budget) {
			result.obstacle = fmt.Sprintf("there are more than %d cases to try", budget)
			return result
		}
	}
	result.survivors = c.Survivors()
	return result
}
