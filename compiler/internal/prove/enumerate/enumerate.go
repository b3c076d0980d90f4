// Package enumerate decides a conflict group, the steps of some open obligations, by running all its cases in all its orders.
package enumerate

import (
	"cmp"
	"fmt"

	"admitc.dev/admitc/compiler/internal/prove/model"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// The budget for one group. Past it, the verdict is unproven.
const (
	// maxOrders is every order of six mutations.
	maxOrders = 720
	// MaxTrials counts one case in one order as a trial.
	MaxTrials = 25_000
	// SearchCases is how many requests are tried, smallest first, where they cannot all be.
	SearchCases  = 100
	SearchTrials = 400
)

var Operations = []ir.Operation{ir.Create, ir.Update}

// ProvedOrders tries every case in every order. It returns the orders that pass, if all of
// them agree, and otherwise the reason why enumeration does not settle the group.
func (g *Group) ProvedOrders() (orders [][]*model.Mutation, obstacle string) {
	orders, obstacle = g.enumerate(g.abstract(false))
	if exact := g.abstract(true); orders == nil && len(exact.linked) > 0 {
		orders, _ = g.enumerate(exact)
	}
	return orders, obstacle
}

func (g *Group) enumerate(finite *abstraction) (proved [][]*model.Mutation, obstacle string) {
	if finite.obstacle != "" {
		return nil, finite.obstacle
	}
	orders, all := g.CandidateOrders()
	if !all {
		return nil, fmt.Sprintf("there are more than %d orders to try", maxOrders)
	}
	c := NewOrderSearch(finite.steps, orders)
	for _, operation := range Operations {
		if len(c.Survivors()) == 0 || !g.NeedsTrying(operation, len(c.Survivors())) {
			continue
		}
		cells := g.Survey(finite.steps, operation, false).withArguments(finite.functions).withLinks(finite.linked)
		cases := cells.Space()
		if obstacle := cmp.Or(cells.obstacle, cases.irregular); obstacle != "" {
			return nil, obstacle
		}
		if c.Trials+cases.size()*c.leastOrders(operation) > MaxTrials || !c.Run(cells.supposing(finite.functions, cases.requests), MaxTrials) {
			return nil, fmt.Sprintf("there are more than %d cases to try", MaxTrials)
		}
	}
	switch {
	case len(c.Survivors()) > 0 && c.FirstDivergent() == nil:
		for _, survivor := range c.Survivors() {
			proved = append(proved, survivor.Order)
		}
		return proved, ""
	case len(finite.functions) > 0:
		return nil, "the outcome depends on what these steps compute"
	}
	return nil, "some cases fail, though no valid object was found that shows it"
}
