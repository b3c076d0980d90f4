package prove

import (
	"slices"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/internal/check"
	"admitc.dev/admitc/compiler/runtime/eval"
	"admitc.dev/admitc/compiler/runtime/ir"
)

type prover struct {
	checked   *check.Checked
	mutations []*mutation
	worlds    []*world
	stepCount int
	syntax    map[string]*celast.Node
	compiled  eval.Cache

	graph graph
	// component numbers the mutations by the cycle that they lay on, if any.
	component   []int
	doubts      []*doubt
	preferences []preferences
	assumptions []string
	diagnostics diag.List
}

// Prove orders the mutations and shows that one pass of them is enough. The
// Program is nil if there are errors. docs/proof.md gives the argument.
//
// Rules about pairs of steps settle nearly everything. What they leave in doubt
// is gathered into knots, each of which is decided by trying all its cases or,
// where those are not finite, refused: with a witness if a search finds one.
func Prove(checked *check.Checked) (*Program, diag.List) {
	p := &prover{checked: checked, mutations: newMutations(checked.Mutations), syntax: map[string]*celast.Node{}}
	p.graph = newGraph(p.mutations)
	if !p.orderByAfter() {
		return nil, p.diagnostics
	}
	p.buildWorlds()
	for _, w := range p.worlds {
		for _, in := range w.passes() {
			findSpent(in)
			p.findFickle(in)
			p.allowForServer(in)
			p.orderReaders(in)
			p.orderWriters(in)
		}
		p.orderGates(w.update)
		p.noteAssumptions(w)
	}
	p.doubtCycles()
	for _, w := range p.worlds {
		p.doubtPositions(w.create)
		p.doubtPositions(w.update)
	}
	p.findPreferences()
	p.untie(p.findKnots())
	if p.diagnostics.HasErrors() {
		return nil, p.diagnostics
	}
	p.grantPreferences()
	order := p.graph.order(nil)
	p.warnOfIneffective()
	p.warnOfSelfDenial(order)
	return p.program(order), p.diagnostics
}

func (p *prover) program(order []*mutation) *Program {
	slices.Sort(p.assumptions)
	program := &Program{checked: p.checked, edges: p.graph.explain(order), assumptions: slices.Compact(p.assumptions)}
	program.ir = ir.Program{Levels: p.checked.Levels, Providers: p.checked.Providers}
	for _, m := range order {
		program.ir.Mutations = append(program.ir.Mutations, m.Mutation.Mutation)
	}
	for _, policy := range p.checked.Policies {
		program.ir.Policies = append(program.ir.Policies, policy.Policy)
	}
	return program
}

// depend puts one step before another. The reason's operands are the names of
// their mutations, and the place.
func (p *prover) depend(first, second *step, reason string, at ir.Path) {
	first.link(second)
	if first.rule != second.rule {
		p.graph.add(first.mutation(), second.mutation(), cause{format: reason, at: at})
	}
}
