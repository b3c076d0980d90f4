package prove

import (
	"maps"
	"slices"

	"admitc.dev/admitc/compiler/runtime/ir"
)

// findPreferences looks for the pairs of mutations in which one, by going first,
// may keep an expression of the other from failing. Such an order decides only
// whether a request is denied, so it yields to every edge that the proof needs.
func (p *prover) findPreferences() {
	p.preferences = map[[2]*mutation]cause{}
	for _, w := range p.worlds {
		for _, s := range filter(w.steps(), (*step).mayFail) {
			ahead := p.graph.reachable(s.mutation())
			p.visitHelpers(s, func(helper *step, why cause) {
				pair := [2]*mutation{helper.mutation(), s.mutation()}
				if _, known := p.preferences[pair]; !known && helper.rule != s.rule && !ahead[helper.mutation().id] {
					p.preferences[pair] = why
				}
			})
		}
	}
}

func (s *step) mayFail() bool {
	return s.Guarded || slices.ContainsFunc(s.allExprs(), func(expr *ir.Expr) bool { return !expr.Total })
}

// visitHelpers finds the steps that create a map which s needs, as has(object.data.a)
// does, and those that leave s nothing to evaluate.
func (p *prover) visitHelpers(s *step, visit func(*step, cause)) {
	for _, parent := range p.neededParents(s) {
		presence := &read{Read: ir.Read{Root: ir.VarObject, Path: parent, Shallow: true}, step: s}
		for _, creator := range filter(presence.writers(), (*write).creates) {
			visit(creator.step, cause{format: "%[1]s may create %[3]s, without which an expression of %[2]s fails", at: parent})
		}
	}
	for _, own := range s.writes {
		for _, other := range s.pass.writes.overlapping(own.path) {
			takesWork := other.verb == removes && len(s.Each) > 0 || other.verb == sets && own.verb == fills && len(other.path) == len(own.path)
			if takesWork && !own.stub && !strangers(other.step, s) {
				visit(other.step, cause{format: "%[1]s may settle %[3]s, and so spare %[2]s an expression that can fail", at: other.path})
			}
		}
	}
}

// countIgnored counts the preferences that an order goes against.
func (p *prover) countIgnored(order []*mutation) int {
	count := 0
	for i, later := range order {
		for _, earlier := range order[:i] {
			if _, preferred := p.preferences[[2]*mutation{later, earlier}]; preferred {
				count++
			}
		}
	}
	return count
}

// grantPreferences makes edges of those that close no cycle, and states the rest as an assumption.
func (p *prover) grantPreferences() {
	var added [][2]*mutation
	for pair, why := range p.preferences {
		if p.graph.add(pair[0], pair[1], why) {
			added = append(added, pair)
		}
	}
	component, exposed := p.graph.components(), map[string]bool{}
	for _, pair := range added {
		if component[pair[0].id] == component[pair[1].id] {
			p.graph.remove(pair[0], pair[1])
			exposed[pair[1].Name] = true
		}
	}
	if len(exposed) > 0 {
		p.assume("no expression of %s fails; where one does, the names of the mutations may decide whether the request is denied",
			listOf(slices.Sorted(maps.Keys(exposed))))
	}
}
