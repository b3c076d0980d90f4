package prove

import (
	"slices"

	"admitc.dev/admitc/compiler/internal/lists"
	"admitc.dev/admitc/compiler/internal/prove/lemma"
	"admitc.dev/admitc/compiler/internal/prove/model"
	"admitc.dev/admitc/compiler/internal/prove/obligation"
)

// applyLemmas discharges what the lemmas can, and returns the obligations that stay open.
func (p *prover) applyLemmas() (open []*obligation.Obligation) {
	for _, o := range p.proof.Roots {
		p.discharge(o, true)
	}
	// An order that forms a cycle may not be needed after all.
	for _, o := range p.onCycles() {
		p.discharge(o, false)
	}
	for o, d := range p.proof.Walk {
		if d == nil {
			open = append(open, o)
			continue
		}
		// Enumeration must know which steps depend on which, and which are guarded.
		d.InstallGuards()
		for _, e := range d.Order {
			e.First.Link(e.Second)
		}
	}
	open = append(open, p.reopenCycles()...)
	p.graph = p.proof.Dependencies()
	return append(open, lists.Filter(p.proof.AddPositions(), func(o *obligation.Obligation) bool { return !p.discharge(o, true) })...)
}

// discharge records the first lemma whose subgoals can be discharged too, and reports whether
// there is one. Failing that, it records the first that applies, which leaves the least open.
func (p *prover) discharge(o *obligation.Obligation, mayOrder bool) bool {
	for _, lemma := range p.lemmas[o.Kind] {
		d := lemma.Apply(o)
		if d == nil || !mayOrder && len(d.Order) > 0 {
			continue
		}
		isClosed := len(lists.Filter(d.Subgoals, func(subgoal *obligation.Obligation) bool { return !p.discharge(subgoal, true) })) == 0
		if isClosed || p.proof.Discharges[o] == nil {
			p.proof.Record(o, d)
		}
		if isClosed {
			return true
		}
	}
	return false
}

// onCycles returns the obligations whose discharges ask for an edge that lies on a cycle.
func (p *prover) onCycles() []*obligation.Obligation {
	for id, component := range p.proof.Dependencies().Components() {
		p.model.Mutations[id].Component = component
	}
	return lists.Filter(p.proof.Roots, func(o *obligation.Obligation) bool {
		d := p.proof.Discharges[o]
		return d != nil && slices.ContainsFunc(d.Order, func(e lemma.Edge) bool {
			return e.First.Rule != e.Second.Rule && e.First.Owner().Component == e.Second.Owner().Component
		})
	})
}

// reopenCycles takes back those discharges, and leaves the order of their mutations to be found by enumeration.
func (p *prover) reopenCycles() (cycles []*obligation.Obligation) {
	type cycleKey struct {
		within    *model.KindScope
		component int
	}
	p.reopened = map[*obligation.Obligation]*lemma.Discharge{}
	known := map[cycleKey]*obligation.Obligation{}
	for _, o := range p.onCycles() {
		e := p.proof.Discharges[o].Order[0]
		key := cycleKey{e.First.KindScope(), e.First.Owner().Component}
		if known[key] == nil {
			known[key] = &obligation.Obligation{Kind: obligation.Cycle, At: e.First.AllWrites[len(e.First.AllWrites)-1].Path}
			cycles = append(cycles, known[key])
		}
		known[key].Steps, known[key].Replaced = append(known[key].Steps, e.First, e.Second), append(known[key].Replaced, o)
		o.Asked, p.reopened[o] = []*model.Step{e.First, e.Second}, p.proof.Discharges[o]
		p.proof.Record(o, nil)
	}
	return cycles
}
