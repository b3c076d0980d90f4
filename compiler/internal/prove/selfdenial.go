package prove

import (
	"context"
	"slices"

	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/internal/check"
	"admitc.dev/admitc/compiler/runtime/eval"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// denialCases is how many objects are tried for each mutation and policy.
const denialCases = 12

// warnOfSelfDenial looks for objects that violate a policy only because of a mutation.
func (p *prover) warnOfSelfDenial(order []*mutation) {
	warned := map[[2]string]bool{}
	for _, w := range p.worlds {
		for i := range p.checked.Policies {
			policy := &p.checked.Policies[i]
			for _, s := range w.stepsSeenBy(policy) {
				pair := [2]string{s.name(), policy.Name}
				warned[pair] = warned[pair] || p.findDenial(s, policy, order)
			}
		}
		for _, s := range w.create.steps {
			pair := [2]string{s.name()}
			warned[pair] = warned[pair] || s.mayFailOnOwnResult() && p.findFailure(s)
		}
	}
}

// stepsSeenBy returns the steps of CREATE that write what the policy's checks read.
func (w *world) stepsSeenBy(policy *check.Policy) []*step {
	if !slices.ContainsFunc(policy.Kinds, w.name.Overlaps) || !slices.Contains(policy.On, ir.MainResource) ||
		!slices.Contains(policy.Operations, ir.Create) {
		return nil
	}
	var steps []*step
	for _, expr := range exprsOf(policy) {
		for _, r := range filter(expr.Reads, func(r ir.Read) bool { return r.Root == ir.VarObject }) {
			for _, written := range w.create.writes.overlapping(r.Path) {
				if !r.Shallow || len(written.path) <= len(r.Path) {
					steps = append(steps, written.step)
				}
			}
		}
	}
	slices.SortFunc(steps, byID)
	return slices.Compact(steps)
}

func exprsOf(policy *check.Policy) []*ir.Expr {
	var exprs []*ir.Expr
	for _, c := range policy.Checks {
		exprs = append(exprs, c.When, c.Require, c.Violations)
	}
	return filter(exprs, func(expr *ir.Expr) bool { return expr != nil })
}

// findDenial compares an object's violations with and without one step. The steps
// that depend on it run both times, since one of them may mend what it breaks.
func (p *prover) findDenial(s *step, policy *check.Policy, order []*mutation) bool {
	w := s.pass.world
	var others []*step
	for later := range descendants([]*step{s}) {
		others = append(others, later)
	}
	others = filter(others, func(other *step) bool { return other != s })
	with, without := w.programOf(append(slices.Clip(others), s), order, policy), w.programOf(others, order, policy)

	v := &survey{prover: p, world: w, guessing: true}
	v.addStep(s)
	v.addMatch(policy.Match)
	for r := range v.space().fitting(s.rule.Match, policy.Match) {
		violations, known := w.violations(with, r)
		if len(violations) == 0 {
			continue
		}
		before, knownBefore := w.violations(without, r)
		for _, violation := range violations {
			if message, isNew := newOffence(violation, before); isNew && known && knownBefore {
				d := p.diagnostics.Warnf(diag.SelfDenial, s.pos(), "%s writes what policy %s rejects: %s", s.name(), policy.Name, message)
				d.Names = []string{s.name(), policy.Name}
				d.Notes = append(d.Notes, diag.Note{Pos: partPos(policy.Origin, violation.Check), Message: "the check is here"})
				d.Fix = "change what the step writes, or add an Exception for it"
				w.attach(d, r)
				return true
			}
		}
	}
	return false
}

func (w *world) programOf(steps []*step, order []*mutation, policy *check.Policy) *eval.Evaluator {
	program := ir.Program{Policies: []ir.Policy{policy.Policy}, Levels: ir.Levels{Default: ir.DenyHigh}}
	involved := mutationsOf(steps)
	if len(involved) > 1 {
		involved = filter(order, func(m *mutation) bool { return slices.Contains(involved, m) })
	}
	for _, m := range involved {
		program.Mutations = append(program.Mutations, mutationOf(filter(steps, func(s *step) bool { return s.mutation() == m })))
	}
	return w.evaluatorOf(program)
}

func (w *world) violations(evaluator *eval.Evaluator, r *request) (violations []eval.Violation, known bool) {
	result, _, _ := w.run(evaluator, r, r.object, nil)
	if result = w.stored(result); result == nil {
		return nil, false
	}
	return evaluator.Validate(context.Background(), w.admission(r, result)), true
}

// newOffence returns a message of the violation, if its check has more offenders than before.
func newOffence(violation eval.Violation, before []eval.Violation) (string, bool) {
	var known []string
	if i := slices.IndexFunc(before, func(v eval.Violation) bool { return v.Check == violation.Check }); i >= 0 {
		known = before[i].Messages
	}
	fresh := filter(violation.Messages, func(message string) bool { return !slices.Contains(known, message) })
	return append(fresh, violation.Message)[0], len(violation.Messages) > len(known)
}

// mayFailOnOwnResult reports whether the step changes the input of a condition that can fail.
func (s *step) mayFailOnOwnResult() bool {
	exprs := append(s.Exprs(), s.rule.Match.When)
	return len(s.fickle) > 0 && slices.ContainsFunc(exprs, func(expr *ir.Expr) bool { return expr != nil && !expr.Total })
}

// findFailure looks for an object that a step admits once, and then never again.
func (p *prover) findFailure(s *step) bool {
	w := s.pass.world
	steps := filter(s.rule.steps, func(other *step) bool { return other == s || other.movesMatchOf(s) })
	evaluator := s.pass.world.evaluatorOf(ir.Program{Mutations: []ir.Mutation{mutationOf(steps)}})
	v := &survey{prover: p, world: w, guessing: true}
	v.addStep(s)
	for r := range v.space().fitting(s.rule.Match) {
		result, changed, _ := w.run(evaluator, r, r.object, nil)
		if result = w.stored(result); !changed || result == nil {
			continue
		}
		if _, _, err := w.run(evaluator, r, result, nil); err != nil {
			d := p.diagnostics.Warnf(diag.SelfDenial, s.pos(), "%s fails on its own result, and so denies the next request for that object: %v", s.name(), err)
			d.Names, d.Fix = []string{s.name()}, "make the expression hold for what the step leaves; read an optional field as in object.?data.?key.orValue(\"\")"
			w.attach(d, r)
			return true
		}
	}
	return false
}
