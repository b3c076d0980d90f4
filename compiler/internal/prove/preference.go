package prove

import (
	"iter"
	"maps"
	"slices"

	"admitc.dev/admitc/compiler/runtime/ir"
)

// preferences are pairs of mutations in which the first, by going first, may keep
// an expression of the second from failing. Such an order decides only whether a
// request is denied, so it yields to every edge that the proof needs.
type preferences map[[2]*mutation]cause

// findPreferences lists the stronger kind first.
func (p *prover) findPreferences() {
	p.preferences = []preferences{p.prefer(p.parentCreators), p.prefer(preemptors)}
}

func (p *prover) prefer(helpersOf func(*step) iter.Seq2[*step, cause]) preferences {
	found := preferences{}
	for _, w := range p.worlds {
		for _, s := range filter(w.steps(), (*step).mayFail) {
			ahead := p.graph.reachable(s.mutation())
			for helper, why := range helpersOf(s) {
				pair := [2]*mutation{helper.mutation(), s.mutation()}
				if _, known := found[pair]; !known && helper.rule != s.rule && !ahead[helper.mutation().id] {
					found[pair] = why
				}
			}
		}
	}
	return found
}

func (s *step) mayFail() bool {
	return s.Guarded || slices.ContainsFunc(s.allExprs(), func(expr *ir.Expr) bool { return !expr.Total })
}

// parentCreators yields the steps that create a map which s needs, as has(object.data.a) does.
func (p *prover) parentCreators(s *step) iter.Seq2[*step, cause] {
	return func(yield func(*step, cause) bool) {
		for _, parent := range p.neededParents(s) {
			why := cause{format: "%[1]s may create %[3]s, without which an expression of %[2]s fails", at: parent}
			presence := &read{Read: ir.Read{Root: ir.VarObject, Path: parent, Shallow: true}, step: s}
			for _, creator := range presence.writers() {
				if creator.creates() && !yield(creator.step, why) {
					return
				}
			}
		}
	}
}

// preemptors yields the steps that leave s nothing to evaluate: they remove its item, or fill in for its default.
func preemptors(s *step) iter.Seq2[*step, cause] {
	return func(yield func(*step, cause) bool) {
		for _, own := range filter(s.writes, func(own *write) bool { return !own.stub }) {
			for _, other := range s.pass.writes.overlapping(own.path) {
				preempts := other.verb == removes && len(s.Each) > 0 || other.verb == sets && own.verb == fills && len(other.path) == len(own.path)
				why := cause{format: "%[1]s may settle %[3]s, and so spare %[2]s an expression that can fail", at: other.path}
				if preempts && !strangers(other.step, s) && !yield(other.step, why) {
					return
				}
			}
		}
	}
}

// compareOrders puts first the order that goes against fewer preferences.
func (p *prover) compareOrders(a, b []*mutation) int {
	for _, kind := range p.preferences {
		if difference := kind.ignoredBy(a) - kind.ignoredBy(b); difference != 0 {
			return difference
		}
	}
	return 0
}

func (kind preferences) ignoredBy(order []*mutation) int {
	count := 0
	for i, later := range order {
		for _, earlier := range order[:i] {
			if _, preferred := kind[[2]*mutation{later, earlier}]; preferred {
				count++
			}
		}
	}
	return count
}

// grantPreferences makes edges of those that close no cycle, and states the rest as an assumption.
func (p *prover) grantPreferences() {
	exposed := map[string]bool{}
	for _, kind := range p.preferences {
		var added [][2]*mutation
		for pair, why := range kind {
			if p.graph.add(pair[0], pair[1], why) {
				added = append(added, pair)
			}
		}
		component := p.graph.components()
		for _, pair := range added {
			if component[pair[0].id] == component[pair[1].id] {
				p.graph.remove(pair[0], pair[1])
				exposed[pair[1].Name] = true
			}
		}
	}
	if len(exposed) > 0 {
		p.assume("no expression of %s fails; where one does, the names of the mutations may decide whether the request is denied",
			listOf(slices.Sorted(maps.Keys(exposed))))
	}
}
