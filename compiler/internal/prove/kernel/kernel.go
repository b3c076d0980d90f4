// Package kernel checks a proof, and alone can make a Program. How the proof was found is no concern of it.
package kernel

import (
	"errors"
	"fmt"
	"slices"

	"admitc.dev/admitc/compiler/internal/lists"
	"admitc.dev/admitc/compiler/internal/prove/lemma"
	"admitc.dev/admitc/compiler/internal/prove/model"
	"admitc.dev/admitc/compiler/internal/prove/obligation"
	"admitc.dev/admitc/compiler/runtime/ir"
	"admitc.dev/admitc/compiler/spec"
)

// Proof is the obligations of a model, and what has discharged them so far.
type Proof struct {
	model        *model.Model
	Roots        []*obligation.Obligation
	Discharges   map[*obligation.Obligation]*lemma.Discharge
	hasPositions bool
}

// Open starts a proof in which nothing is discharged.
func Open(m *model.Model) *Proof {
	return &Proof{model: m, Roots: obligation.Of(m), Discharges: map[*obligation.Obligation]*lemma.Discharge{}}
}

// Record replaces what discharges an obligation. With nil, it is open again.
func (p *Proof) Record(o *obligation.Obligation, d *lemma.Discharge) { p.Discharges[o] = d }

// Walk yields each obligation and its discharge, which is nil if it is open.
func (p *Proof) Walk(yield func(*obligation.Obligation, *lemma.Discharge) bool) {
	var visit func(*obligation.Obligation) bool
	visit = func(o *obligation.Obligation) bool {
		d := p.Discharges[o]
		return yield(o, d) && (d == nil || lists.All(d.Subgoals, visit))
	}
	lists.All(p.Roots, visit)
}

// Dependencies returns the order that the specs and the discharges ask for. It may have cycles.
func (p *Proof) Dependencies() *model.Graph {
	g := model.NewGraph(p.model)
	for _, d := range p.Walk {
		if d == nil {
			continue
		}
		for _, e := range d.Order {
			if e.First.Rule != e.Second.Rule && e.Reason.Format != "" {
				g.Add(e.First.Owner(), e.Second.Owner(), e.Reason)
			}
		}
	}
	return g
}

// AddPositions adds the obligations that depend on which mutations are left unordered, and
// returns them. From then on, a discharge that orders two mutations must stay.
func (p *Proof) AddPositions() []*obligation.Obligation {
	positions := obligation.Positions(p.model, p.Dependencies())
	p.Roots, p.hasPositions = append(p.Roots, positions...), true
	return positions
}

// Close makes the Program, if each obligation is discharged and the order keeps to after and to every discharge.
func (p *Proof) Close(order []*model.Mutation, edges []model.Edge, assumptions []string) (*Program, error) {
	rank := map[*model.Mutation]int{}
	for i, m := range order {
		rank[m] = i + 1
	}
	for _, m := range p.model.Mutations {
		if rank[m] == 0 || slices.ContainsFunc(m.After, func(name spec.Text) bool { return rank[p.model.MutationNamed(name.Value)] >= rank[m] }) {
			return nil, fmt.Errorf("the order lacks %s, or goes against its after", m.Name)
		}
	}
	if !p.hasPositions || len(order) != len(p.model.Mutations) {
		return nil, errors.New("the proof is not complete")
	}
	holds := func(e lemma.Edge) bool {
		return rank[e.First.Owner()] < rank[e.Second.Owner()] || e.First.Rule == e.Second.Rule && e.First.ID < e.Second.ID
	}
	for o, d := range p.Walk {
		if d == nil || !lists.All(d.Order, holds) {
			return nil, fmt.Errorf("the %s obligation of %s at %s is open, or the order goes against its discharge", o.Kind, o.Steps[0].Ordinal(), o.At)
		}
		d.InstallGuards()
		if d.Assumption != "" {
			assumptions = append(assumptions, d.Assumption)
		}
	}
	checked := p.model.Checked
	program := &Program{checked: checked, proof: p, edges: edges, assumptions: slices.Compact(slices.Sorted(slices.Values(assumptions)))}
	program.ir = ir.Program{Unmutated: checked.Unmutated, Levels: checked.Levels, Providers: checked.Providers}
	for _, m := range order {
		program.ir.Mutations = append(program.ir.Mutations, m.Mutation.Mutation)
	}
	for _, policy := range checked.Policies {
		program.ir.Policies = append(program.ir.Policies, policy.Policy)
	}
	return program, nil
}
