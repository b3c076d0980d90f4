package prove

import (
	"maps"
	"slices"

	"admitc.dev/admitc/compiler/effects"
	"admitc.dev/admitc/compiler/internal/lists"
	"admitc.dev/admitc/compiler/internal/prove/model"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// preferences are pairs of mutations whose order may keep an expression of one of them from failing.
// Such an order decides only whether a request is denied, so it yields to every edge that the proof needs.
type preferences map[[2]*model.Mutation]reason

type reason struct {
	model.Cause
	spared *model.Mutation
}

// findPreferences lists the stronger kind first.
func (p *prover) findPreferences() {
	p.preferences = []preferences{p.prefer(afterParentCreators), p.prefer(amongOtherWriters)}
}

// preference is two steps, one of which may fail, in the order in which it fails less often.
type preference struct {
	first, second *model.Step
	why           model.Cause
}

func (p *prover) prefer(preferencesOf func(*model.Step) []preference) preferences {
	found := preferences{}
	for _, ks := range p.model.Scopes {
		for _, s := range lists.Filter(ks.Steps(), (*model.Step).MayFail) {
			for _, each := range preferencesOf(s) {
				pair := [2]*model.Mutation{each.first.Owner(), each.second.Owner()}
				if _, known := found[pair]; !known && each.first.Rule != each.second.Rule && !p.graph.Leads(pair[1], pair[0]) {
					found[pair] = reason{each.why, s.Owner()}
				}
			}
		}
	}
	return found
}

// afterParentCreators puts first the steps that create a map which s needs, as has(object.data.a) does.
func afterParentCreators(s *model.Step) (found []preference) {
	for _, parent := range s.NeededParents() {
		why := model.Cause{Format: "%[1]s may create %[3]s, without which an expression of %[2]s fails", At: parent}
		presence := &model.Read{Read: effects.Read{Read: ir.Read{Root: ir.VarObject, Path: parent, Shallow: true}}, Step: s}
		for _, creator := range presence.Writers() {
			if creator.Creates() {
				found = append(found, preference{creator.Step, s, why})
			}
		}
	}
	return found
}

// amongOtherWriters puts first the steps that leave s nothing to evaluate: they remove its item, or
// fill in for its default. It puts last those that make room for its default.
func amongOtherWriters(s *model.Step) (found []preference) {
	for _, own := range lists.Filter(s.AllWrites, func(own *model.Write) bool { return !own.Stub }) {
		for _, other := range own.Meeting() {
			isDefault, removes := own.Verb == effects.Fills, other.Verb == effects.Removes
			switch {
			case isDefault && other.Resets() && (removes || len(other.Path) < len(own.Path)) && len(other.Path) > len(s.Each):
				why := model.Cause{Format: "%[2]s may clear %[3]s, and so make %[1]s compute a default that can fail", At: other.Path}
				found = append(found, preference{s, other.Step, why})
			case isDefault && other.Creates(), removes && len(s.Each) > 0:
				why := model.Cause{Format: "%[1]s may settle %[3]s, and so spare %[2]s an expression that can fail", At: other.Path}
				found = append(found, preference{other.Step, s, why})
			}
		}
	}
	return found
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
			if p.graph.Add(pair[0], pair[1], why.Cause) {
				added = append(added, pair)
			}
		}
		component := p.graph.Components()
		for _, pair := range added {
			if component[pair[0].ID] == component[pair[1].ID] {
				p.graph.Remove(pair[0], pair[1])
				exposed[kind[pair].spared.Name] = true
			}
		}
	}
	for _, ks := range p.model.Scopes {
		for _, s := range lists.Filter(ks.Steps(), p.mayFailAfterRestore) {
			exposed[s.Name()] = true
		}
	}
	if len(exposed) > 0 {
		p.assume("no expression of %s fails; where one does, the names of the mutations may decide whether the request is denied",
			model.ListOf(slices.Sorted(maps.Keys(exposed))))
	}
}

// mayFailAfterRestore reports whether s keeps a place that it reads, and another mutation keeps it too, before or after.
// The two need no order, yet where the stored object lacks the place, the first removes it and the expression of the second fails.
func (p *prover) mayFailAfterRestore(s *model.Step) bool {
	return slices.ContainsFunc(s.AllWrites, func(own *model.Write) bool {
		return own.Restores() && own.Erases() && s.MayNeed(own.Path) &&
			slices.ContainsFunc(s.Pass.WritesAt(own.Path), func(w *model.Write) bool {
				other := w.Step.Owner()
				return w.Restores() && other != s.Owner() && !model.Disjoint(s, w.Step) && !p.graph.Leads(other, s.Owner()) && !p.graph.Leads(s.Owner(), other)
			})
	})
}
