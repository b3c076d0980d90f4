// Package prove shows that a set of mutations converges, or finds an object on which it does not.
//
// It only searches for a proof. What must be shown is in package obligation, and package kernel
// decides whether it has been. docs/proof.md gives the argument.
package prove

import (
	"slices"

	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/internal/check"
	"admitc.dev/admitc/compiler/internal/lint"
	"admitc.dev/admitc/compiler/internal/lists"
	"admitc.dev/admitc/compiler/internal/prove/enumerate"
	"admitc.dev/admitc/compiler/internal/prove/kernel"
	"admitc.dev/admitc/compiler/internal/prove/lemma"
	"admitc.dev/admitc/compiler/internal/prove/model"
	"admitc.dev/admitc/compiler/internal/prove/obligation"
	"admitc.dev/admitc/compiler/spec"
)

type prover struct {
	model  *model.Model
	proof  *kernel.Proof
	lemmas map[obligation.Kind][]*lemma.Lemma
	graph  *model.Graph
	// reopened has the discharges that were taken back because they form a cycle.
	reopened    map[*obligation.Obligation]*lemma.Discharge
	detail      detail
	preferences []preferences
	assumptions []string
	diagnostics diag.List
}

// detail is how much a refusal must say. The verdict does not depend on it.
type detail int

const (
	verdictOnly detail = iota
	withWitness
	withFix
)

// Prove orders the mutations and shows that one pass of them is enough. The Program is nil if there are errors.
func Prove(checked *check.Checked) (*Program, diag.List) {
	p := newProver(checked, lemma.All(), &model.Cache{}, withFix)
	program := p.run()
	if program != nil && !checked.SkipLint {
		p.diagnostics = append(p.diagnostics, lint.Warnings(p.model, p.graph.Sorted(nil))...)
	}
	return program, p.diagnostics
}

func newProver(checked *check.Checked, lemmas []lemma.Lemma, cache *model.Cache, detail detail) *prover {
	p := &prover{model: model.New(checked, cache), detail: detail, lemmas: map[obligation.Kind][]*lemma.Lemma{}}
	for i := range lemmas {
		for _, kind := range lemmas[i].Concerns {
			p.lemmas[kind] = append(p.lemmas[kind], &lemmas[i])
		}
	}
	return p
}

func (p *prover) run() *Program {
	if p.refuseAfterCycles(); p.diagnostics.HasErrors() {
		return nil
	}
	p.proof = kernel.Open(p.model)
	open := p.applyLemmas()
	p.findPreferences()
	if p.solve(enumerate.Groups(open, p.model)); p.diagnostics.HasErrors() {
		return nil
	}
	p.grantPreferences()
	p.noteAssumptions()
	order := p.graph.Sorted(nil)
	program, err := p.proof.Close(order, p.graph.Explain(order), p.assumptions)
	if err != nil {
		d := p.diagnostics.Errorf(diag.Unproven, order[0].Pos, "the proof that was found does not check: %v", err)
		d.Names, d.Fix = model.NamesOf(order), "this is a fault in admitc; report it, with these specs"
		return nil
	}
	return &Program{program}
}

func (p *prover) refuseAfterCycles() {
	component := model.NewGraph(p.model).Components()
	for _, first := range lists.Filter(p.model.Mutations, func(m *model.Mutation) bool { return component[m.ID] == m.ID }) {
		isOnCycle := func(m *model.Mutation) bool { return m != nil && component[m.ID] == first.ID }
		if i := slices.IndexFunc(first.After, func(name spec.Text) bool { return isOnCycle(p.model.MutationNamed(name.Value)) }); i >= 0 {
			names := model.NamesOf(lists.Filter(p.model.Mutations, isOnCycle))
			d := p.diagnostics.Errorf(diag.Spec, first.After[i].Pos, "after forms a cycle through %s", model.ListOf(names))
			d.Names, d.Fix = names, "take one of these names out of its after"
		}
	}
}
