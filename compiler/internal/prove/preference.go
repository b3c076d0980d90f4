package prove

import (
	"iter"
	"maps"
	"slices"

	"admitc.dev/admitc/compiler/effects"
	"admitc.dev/admitc/compiler/internal/lists"
	"admitc.dev/admitc/compiler/internal/prove/model"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// preferences are pairs of mutations in which the first, by going first, may keep
// an expression of the second from failing. Such an order decides only whether a
// request is denied, so it yields to every edge that the proof needs.
type preferences map[[2]*model.Mutation]model.Cause

// findPreferences lists the stronger kind first.
func (p *prover) findPreferences() {
	p.preferences = []preferences{p.prefer(parentCreators), p.prefer(preemptors)}
}

func (p *prover) prefer(helpersOf func(*model.Step) iter.Seq2[*model.Step, model.Cause]) preferences {
	found := preferences{}
	for _, ks := range p.model.Scopes {
		for _, s := range lists.Filter(ks.Steps(), (*model.Step).MayFail) {
			for helper, why := range helpersOf(s) {
				pair := [2]*model.Mutation{helper.Owner(), s.Owner()}
				if _, known := found[pair]; !known && helper.Rule != s.Rule && !p.graph.Leads(s.Owner(), helper.Owner()) {
					found[pair] = why
				}
			}
		}
	}
	return found
}

// parentCreators yields the steps that create a map which s needs, as has(object.data.a) does.
func parentCreators(s *model.Step) iter.Seq2[*model.Step, model.Cause] {
	return func(yield func(*model.Step, model.Cause) bool) {
		for _, parent := range s.NeededParents() {
			why := model.Cause{Format: "%[1]s may create %[3]s, without which an expression of %[2]s fails", At: parent}
			presence := &model.Read{Read: effects.Read{Read: ir.Read{Root: ir.VarObject, Path: parent, Shallow: true}}, Step: s}
			for _, creator := range presence.Writers() {
				if creator.Creates() && !yield(creator.Step, why) {
					return
				}
			}
		}
	}
}

// preemptors yields the steps that leave s nothing to evaluate: they remove its item, or fill in for its default.
func preemptors(s *model.Step) iter.Seq2[*model.Step, model.Cause] {
	return func(yield func(*model.Step, model.Cause) bool) {
		for _, own := range lists.Filter(s.AllWrites, func(own *model.Write) bool { return !own.Stub }) {
			for _, other := range own.Meeting() {
				fillsIn := (other.Verb == effects.Sets || other.Verb == effects.Fills) && own.Verb == effects.Fills && len(other.Path) == len(own.Path)
				preempts := fillsIn || other.Verb == effects.Removes && len(s.Each) > 0
				why := model.Cause{Format: "%[1]s may settle %[3]s, and so spare %[2]s an expression that can fail", At: other.Path}
				if preempts && !yield(other.Step, why) {
					return
				}
			}
		}
	}
}

// compareOrders puts first the order that goes against fewer preferences.
func (p *prover) compareOrders(a, b []*model.Mutation) int {
	for _, kind := range p.preferences {
		if difference := kind.ignoredBy(a) - kind.ignoredBy(b); difference != 0 {
			return difference
		}
	}
	return 0
}

func (kind preferences) ignoredBy(order []*model.Mutation) int {
	count := 0
	for i, later := range order {
		for _, earlier := range order[:i] {
			if _, preferred := kind[[2]*model.Mutation{later, earlier}]; preferred {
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
		var added [][2]*model.Mutation
		for pair, why := range kind {
			if p.graph.Add(pair[0], pair[1], why) {
				added = append(added, pair)
			}
		}
		component := p.graph.Components()
		for _, pair := range added {
			if component[pair[0].ID] == component[pair[1].ID] {
				p.graph.Remove(pair[0], pair[1])
				exposed[pair[1].Name] = true
			}
		}
	}
	if len(exposed) > 0 {
		p.assume("no expression of %s fails; where one does, the names of the mutations may decide whether the request is denied",
			model.ListOf(slices.Sorted(maps.Keys(exposed))))
	}
}
