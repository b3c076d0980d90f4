package prove

import (
	"fmt"
	"slices"

	"admitc.dev/admitc/compiler/runtime/ir"
)

// The budget for one knot. Past it, the verdict is unproven.
const (
	// maxOrders is every order of six mutations.
	maxOrders = 720
	// maxTrials counts one case in one order as a trial.
	maxTrials = 25_000
	// searchCases is how many requests are tried, smallest first, where they cannot all be.
	searchCases  = 100
	searchTrials = 400
)

var operations = []ir.Operation{ir.Create, ir.Update}

// untie decides each knot, and adds the orders that it proves to the graph.
func (p *prover) untie(knots []*knot) {
	var proved, open []*knot
	obstacles, failed := map[*knot]string{}, map[string]bool{}
	for _, k := range knots {
		if failed[k.signature()] {
			continue // the same steps, for another kind or list
		}
		if k.has(selfReading) {
			open = append(open, k)
		} else if obstacles[k] = p.enumerate(k); k.orders != nil {
			proved = append(proved, k)
		} else {
			failed[k.signature()], open = true, append(open, k)
		}
	}
	tries := maxTrials
	if !p.chooseOrders(proved, &tries) {
		p.refuseForWantOfOrder(proved)
		return
	}
	p.refute(open, obstacles)
}

func (k *knot) signature() string {
	parts := make([]string, len(k.steps))
	for i, s := range k.steps {
		parts[i] = fmt.Sprint(s.name(), s.Index)
	}
	slices.Sort(parts)
	return fmt.Sprint(slices.Compact(parts))
}

// enumerate tries every case in every order. It sets the knot's orders if some
// pass and all of those agree, and otherwise says what stood in the way.
func (p *prover) enumerate(k *knot) (obstacle string) {
	finite := p.abstract(k)
	if finite.obstacle != "" {
		return finite.obstacle
	}
	orders, all := p.candidateOrders(k)
	if !all {
		return fmt.Sprintf("there are more than %d orders to try", maxOrders)
	}
	c := newContest(finite.steps, orders)
	for _, operation := range operations {
		if len(c.survivors()) == 0 || !k.needsTrying(operation, len(c.survivors())) {
			continue
		}
		cells := p.survey(k, finite.steps, operation, false).withArguments(finite.functions)
		cases := cells.space()
		if cases.irregular != "" {
			return cases.irregular
		}
		if c.trials+cases.size()*c.leastOrders(operation) > maxTrials || !c.run(cells.supposing(finite.functions, cases.requests), maxTrials) {
			return fmt.Sprintf("there are more than %d cases to try", maxTrials)
		}
	}
	if survivors := c.survivors(); len(survivors) > 0 && c.dissenter() == nil {
		for _, survivor := range survivors {
			k.orders = append(k.orders, survivor.order)
		}
		slices.SortStableFunc(k.orders, p.compareOrders)
	}
	if len(finite.functions) > 0 {
		return "the outcome depends on what these steps compute"
	}
	return "some cases fail, though no valid object was found that shows it"
}

// candidateOrders lists the orders of the knot's mutations that keep to after,
// and to the dependencies that lie on no cycle. If there are too many, all is false.
func (p *prover) candidateOrders(k *knot) (orders [][]*mutation, all bool) {
	linked := map[[2]*mutation]bool{}
	for _, s := range k.steps {
		for _, next := range s.next {
			if p.component[s.mutation().id] != p.component[next.mutation().id] && slices.Contains(k.steps, next) {
				linked[[2]*mutation{s.mutation(), next.mutation()}] = true
			}
		}
	}
	before := func(a, b *mutation) bool { return b.isAfter(a) || linked[[2]*mutation{a, b}] }
	if orders, all = permutations(k.mutations(), maxOrders, before); all {
		return orders, true
	}
	// In a long chain, a link that brings objects into the next one's condition must go first.
	for _, s := range k.steps {
		for _, next := range filter(s.next, s.enables) {
			linked[[2]*mutation{s.mutation(), next.mutation()}] = s.rule != next.rule
		}
	}
	if fewer, all := permutations(k.mutations(), maxOrders, before); len(fewer) > 0 {
		return fewer, all
	}
	return orders, false
}

// enables reports whether s sets a constant that next asks for, on objects that next left alone before.
func (s *step) enables(next *step) bool {
	return impossible(s.certainFacts(), next.certainFacts()) && slices.ContainsFunc(s.writes, func(w *write) bool {
		return w.value.IsConst() && slices.ContainsFunc(next.certainFacts(), func(f fact) bool {
			return f.root == ir.VarObject && sameLists(f.path, w.path) && f.holds(w.value.Const)
		})
	})
}

// permutations lists up to limit orders in which before is kept to.
func permutations(mutations []*mutation, limit int, before func(a, b *mutation) bool) (orders [][]*mutation, all bool) {
	var extend func(order, rest []*mutation) bool
	extend = func(order, rest []*mutation) bool {
		if len(rest) == 0 {
			orders = append(orders, slices.Clone(order))
			return len(orders) <= limit
		}
		found := len(orders)
		for i, next := range rest {
			ready := !slices.ContainsFunc(rest, func(other *mutation) bool { return before(other, next) })
			if ready && !extend(append(order, next), slices.Concat(rest[:i], rest[i+1:])) {
				return false
			}
		}
		return len(orders) > found // or else before has a cycle, and there is none
	}
	all = extend(nil, mutations)
	return orders[:min(len(orders), limit)], all
}

// chooseOrders finds for each knot a proved order such that the graph has no cycle.
func (p *prover) chooseOrders(knots []*knot, tries *int) bool {
	if len(knots) == 0 {
		return true
	}
	why := cause{format: "trying every case of %[3]s shows that one pass is enough with %[1]s before %[2]s", at: knots[0].chief().at}
	for _, order := range knots[0].orders {
		if *tries--; *tries < 0 {
			return false
		}
		if !p.graph.allows(order) {
			continue
		}
		var added []int
		for i := 1; i < len(order); i++ {
			if p.graph.add(order[i-1], order[i], why) {
				added = append(added, i)
			}
		}
		if p.chooseOrders(knots[1:], tries) {
			return true
		}
		for _, i := range added {
			p.graph.remove(order[i-1], order[i])
		}
	}
	return false
}

func (g *graph) allows(order []*mutation) bool {
	for i := 1; i < len(order); i++ {
		ahead := g.reachable(order[i])
		if slices.ContainsFunc(order[:i], func(earlier *mutation) bool { return ahead[earlier.id] }) {
			return false
		}
	}
	return true
}
