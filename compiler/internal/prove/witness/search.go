// Package witness looks for a request that shows a conflict group to be wrong, and words the refusal.
// It samples, and so can only refute.
package witness

import (
	"cmp"
	"iter"
	"slices"

	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/internal/lists"
	"admitc.dev/admitc/compiler/internal/prove/enumerate"
	"admitc.dev/admitc/compiler/internal/prove/model"
	"admitc.dev/admitc/compiler/internal/prove/obligation"
	"admitc.dev/admitc/compiler/internal/prove/sample"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// witnessSearch is a search for a witness. It runs the group's steps together with all
// that they depend on, so that it finds only what can really happen.
type witnessSearch struct {
	graph *model.Graph
	// found is the refusal, once there is a witness.
	found    *diag.Diagnostic
	group    *enumerate.Group
	steps    []*model.Step
	requests iter.Seq[*enumerate.Request]
	*enumerate.OrderSearch
}

// Find returns a refusal if it finds a witness against the group. The steps are its ancestors.
func Find(g *enumerate.Group, steps []*model.Step, graph *model.Graph) *diag.Diagnostic {
	q := &witnessSearch{graph: graph, group: g, steps: steps}
	orders, all := g.CandidateOrders()
	if !all {
		orders = [][]*model.Mutation{orders[0], q.lastOrder()}
	}
	for i, order := range orders {
		orders[i] = q.amongAncestors(order)
	}
	q.OrderSearch = enumerate.NewOrderSearch(steps, orders)
	q.UntilDivergence = g.Chief().Kind == obligation.Overlap
	everyStep := lists.Filter(g.KindScope.Steps(), func(s *model.Step) bool {
		return slices.ContainsFunc(steps, func(member *model.Step) bool { return member.Rule == s.Rule })
	})
	if len(everyStep) > len(steps) {
		q.Whole = enumerate.NewJudge(everyStep)
	}
	effort := 3
	if g.Has(obligation.Guarded) { // which is sound whatever the search finds, and common
		effort = 1
	}
	for _, operation := range enumerate.Operations {
		if !g.NeedsTrying(operation, 1) {
			continue
		}
		q.requests = g.Survey(steps, operation, true).WithParents(everyStep).Space().Sample(effort * enumerate.SearchCases)
		if g.Has(obligation.SameShape) {
			q.reportShapes()
			break
		}
		q.Run(q.requests, 0, q.Trials+max(effort*effort*enumerate.SearchTrials, 2*len(orders)))
		if q.reportDivergence() || q.reportFault(all) {
			break
		}
	}
	return q.found
}

// lastOrder is the order that keeps to after, and otherwise goes against the names.
func (q *witnessSearch) lastOrder() []*model.Mutation {
	mutations := q.group.Mutations()
	slices.Reverse(mutations)
	orders, _ := enumerate.Permutations(mutations, 1, enumerate.KeepsToAfter)
	return orders[0]
}

func (q *witnessSearch) amongAncestors(order []*model.Mutation) []*model.Mutation {
	mutations := model.MutationsOf(q.steps)
	if len(mutations) == len(order) {
		return order
	}
	return lists.Filter(q.graph.Sorted(order), func(m *model.Mutation) bool { return slices.Contains(mutations, m) })
}

// reportDivergence looks for a request on which two orders without fault disagree.
func (q *witnessSearch) reportDivergence() bool {
	dissenter := q.FirstDivergent()
	if dissenter == nil {
		return false
	}
	for r := range q.requests {
		if q.reportConflict(r, q.Survivors()[0].Order, dissenter.Order) {
			return true
		}
	}
	return false
}

// outcome is what one order makes of a request.
type outcome struct {
	order  []*model.Mutation
	result sample.Object
	err    error
}

func outcomeOf(j *enumerate.Judge, order []*model.Mutation, r *enumerate.Request) outcome {
	result, _, err := enumerate.Run(j.KindScope, j.InOrder(order), r, r.Object, nil)
	return outcome{order: order, result: j.KindScope.Stored(result), err: err}
}

func tellsApart(j *enumerate.Judge, first, second []*model.Mutation, r *enumerate.Request) bool {
	return j.Fingerprint(outcomeOf(j, first, r).result) != j.Fingerprint(outcomeOf(j, second, r).result)
}

func (q *witnessSearch) reportConflict(r *enumerate.Request, first, second []*model.Mutation) bool {
	disagree := func(r *enumerate.Request) bool {
		return tellsApart(q.Judge, first, second, r) && (q.Whole == nil || tellsApart(q.Whole, first, second, r))
	}
	if !disagree(r) {
		return false
	}
	r = r.Shrink(disagree)
	q.found = conflict(q.group, r, outcomeOf(q.Judge, first, r), outcomeOf(q.Judge, second, r))
	return true
}

// reportFault applies once every order has failed.
func (q *witnessSearch) reportFault(allOrders bool) bool {
	if len(q.Survivors()) > 0 {
		return false
	}
	f := slices.MinFunc(q.Candidates, func(a, b *enumerate.Candidate) int { return int(a.Fault.Kind - b.Fault.Kind) }).Fault
	f.Request.Shrink(func(r *enumerate.Request) bool {
		_, smaller := q.Try(f.Order, r)
		f = cmp.Or(smaller, f)
		return smaller != nil
	})
	if q.group.Chief().Kind == obligation.Overlap {
		const mostTried = 24
		orders, _ := enumerate.Permutations(q.group.Mutations(), mostTried, enumerate.KeepsToAfter)
		for _, order := range append(orders, q.lastOrder()) {
			if q.reportConflict(f.Request, f.Order, q.amongAncestors(order)) {
				return true
			}
		}
	}
	q.found = divergence(q.group, f, allOrders && len(q.Candidates) > 1)
	return true
}

// reportShapes looks for a request on which one step trips over what the other wrote.
func (q *witnessSearch) reportShapes() {
	steps := q.group.Chief().Steps
	for r := range q.requests {
		trips := func(s *model.Step) bool {
			_, changed, _ := enumerate.Run(q.group.KindScope, q.Judge.Alone[s], r, r.Object, nil)
			return !changed && s.Pass.Operation == ir.Create
		}
		if slices.ContainsFunc(steps, trips) {
			continue
		}
		a, b := outcomeOf(q.Judge, q.Candidates[0].Order, r), outcomeOf(q.Judge, q.amongAncestors(q.lastOrder()), r)
		if a.err != nil || b.err != nil || !ir.Equal(a.result, b.result) {
			q.found = conflict(q.group, r, a, b)
			return
		}
	}
}
