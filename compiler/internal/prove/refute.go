package prove

import (
	"cmp"
	"iter"
	"slices"

	"admitc.dev/admitc/compiler/runtime/ir"
)

// refute looks for a witness against each knot that is not proved.
func (p *prover) refute(knots []*knot, obstacles map[*knot]string) {
	unproved, refused := map[*step]*knot{}, map[string]bool{}
	for _, k := range knots {
		for _, s := range k.steps {
			if !k.has(selfReading) {
				unproved[s] = k
			}
		}
	}
	ancestors := map[*knot][]*step{}
	for _, k := range knots {
		ancestors[k] = k.ancestors()
	}
	slices.SortStableFunc(knots, func(a, b *knot) int {
		return cmp.Compare(len(mutationsOf(ancestors[a])), len(mutationsOf(ancestors[b])))
	})
	for _, k := range knots {
		steps := ancestors[k]
		// What reads an unproved knot's output cannot be judged yet.
		if refused[k.signature()] || slices.ContainsFunc(steps, func(s *step) bool {
			return unproved[s] != nil && unproved[s] != k && p.diagnostics.HasErrors()
		}) {
			refused[k.signature()] = true
			continue
		}
		switch found := p.search(k, steps); {
		case found:
		case k.has(selfReading):
			continue
		default:
			p.refuseAsUnproven(k, obstacles[k])
		}
		refused[k.signature()] = true
	}
}

// inquiry is a search for a witness. It runs the knot's steps together with all
// that they depend on, so that it finds only what can really happen.
type inquiry struct {
	*prover
	knot     *knot
	steps    []*step
	requests iter.Seq[*request]
	*contest
}

// search reports a witness if it finds one.
func (p *prover) search(k *knot, steps []*step) bool {
	q := &inquiry{prover: p, knot: k, steps: steps}
	orders, all := p.candidateOrders(k)
	if !all {
		orders = [][]*mutation{orders[0], q.lastOrder()}
	}
	for i, order := range orders {
		orders[i] = q.amongAncestors(order)
	}
	q.contest = newContest(steps, orders)
	q.untilDissent = k.chief().trouble == writeClash
	everyStep := filter(k.world.steps(), func(s *step) bool {
		return slices.ContainsFunc(steps, func(member *step) bool { return member.rule == s.rule })
	})
	if len(everyStep) > len(steps) {
		q.whole = newJudge(everyStep)
	}
	for _, operation := range operations {
		if !k.needsTrying(operation, 1) {
			continue
		}
		q.requests = p.survey(k, steps, operation, true).withParents(everyStep).space().sample(searchCases)
		if k.has(shapeClash) {
			return q.reportShapes()
		}
		q.run(q.requests, q.trials+max(searchTrials, 2*len(orders)))
		if q.reportDissent() || q.reportFault(all) {
			return true
		}
	}
	return false
}

// lastOrder is the order that keeps to after, and otherwise goes against the names.
func (q *inquiry) lastOrder() []*mutation {
	mutations := q.knot.mutations()
	slices.Reverse(mutations)
	orders, _ := permutations(mutations, 1, keepsToAfter)
	return orders[0]
}

func keepsToAfter(a, b *mutation) bool { return b.isAfter(a) }

func (q *inquiry) amongAncestors(order []*mutation) []*mutation {
	mutations := mutationsOf(q.steps)
	if len(mutations) == len(order) {
		return order
	}
	return filter(q.graph.order(order), func(m *mutation) bool { return slices.Contains(mutations, m) })
}

// reportDissent looks for a request on which two orders without fault disagree.
func (q *inquiry) reportDissent() bool {
	dissenter := q.dissenter()
	if dissenter == nil {
		return false
	}
	for r := range q.requests {
		if q.reportConflict(r, q.survivors()[0].order, dissenter.order) {
			return true
		}
	}
	return false
}

// outcome is what one order makes of a request.
type outcome struct {
	order  []*mutation
	result object
	err    error
}

func (j *judge) outcomeOf(order []*mutation, r *request) outcome {
	result, _, err := j.world.run(j.inOrder(order), r, r.object, nil)
	return outcome{order: order, result: j.world.stored(result), err: err}
}

func (j *judge) tellsApart(first, second []*mutation, r *request) bool {
	return j.fingerprint(j.outcomeOf(first, r).result) != j.fingerprint(j.outcomeOf(second, r).result)
}

func (q *inquiry) reportConflict(r *request, first, second []*mutation) bool {
	disagree := func(r *request) bool {
		return q.judge.tellsApart(first, second, r) && (q.whole == nil || q.whole.tellsApart(first, second, r))
	}
	if !disagree(r) {
		return false
	}
	r = r.shrink(disagree)
	q.refuseAsConflict(q.knot, r, q.judge.outcomeOf(first, r), q.judge.outcomeOf(second, r))
	return true
}

// reportFault applies once every order has failed.
func (q *inquiry) reportFault(allOrders bool) bool {
	if len(q.survivors()) > 0 {
		return false
	}
	f := slices.MinFunc(q.entrants, func(a, b *entrant) int { return int(a.fault.breach - b.fault.breach) }).fault
	f.request.shrink(func(r *request) bool {
		_, smaller := q.try(f.order, r)
		f = cmp.Or(smaller, f)
		return smaller != nil
	})
	if q.knot.chief().trouble == writeClash {
		const mostTried = 24
		orders, _ := permutations(q.knot.mutations(), mostTried, keepsToAfter)
		for _, order := range append(orders, q.lastOrder()) {
			if q.reportConflict(f.request, f.order, q.amongAncestors(order)) {
				return true
			}
		}
	}
	q.refuseAsDiverging(q.knot, f, allOrders && len(q.entrants) > 1)
	return true
}

// reportShapes looks for a request on which one step trips over what the other wrote.
func (q *inquiry) reportShapes() bool {
	steps := q.knot.chief().steps
	for r := range q.requests {
		trips := func(s *step) bool {
			_, changed, _ := q.knot.world.run(q.judge.alone[s], r, r.object, nil)
			return !changed && s.pass.operation == ir.Create
		}
		if slices.ContainsFunc(steps, trips) {
			continue
		}
		a, b := q.judge.outcomeOf(q.entrants[0].order, r), q.judge.outcomeOf(q.amongAncestors(q.lastOrder()), r)
		if a.err != nil || b.err != nil || !ir.Equal(a.result, b.result) {
			q.refuseAsConflict(q.knot, r, a, b)
			return true
		}
	}
	return false
}
