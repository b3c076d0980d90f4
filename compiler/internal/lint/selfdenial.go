package lint

import (
	"context"
	"slices"

	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/internal/check"
	"admitc.dev/admitc/compiler/internal/lists"
	"admitc.dev/admitc/compiler/internal/prove/enumerate"
	"admitc.dev/admitc/compiler/internal/prove/model"
	"admitc.dev/admitc/compiler/internal/prove/witness"
	"admitc.dev/admitc/compiler/runtime/eval"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// warnOfSelfDenial looks for objects that violate a policy only because of a mutation.
func (l *linter) warnOfSelfDenial(order []*model.Mutation) {
	warned := map[[2]string]bool{}
	for _, ks := range l.model.Scopes {
		for i := range l.model.Checked.Policies {
			policy := &l.model.Checked.Policies[i]
			for _, s := range stepsSeenBy(ks, policy) {
				pair := [2]string{s.Name(), policy.Name}
				warned[pair] = warned[pair] || l.findDenial(s, policy, order)
			}
		}
		for _, s := range ks.Create.Steps {
			pair := [2]string{s.Name()}
			warned[pair] = warned[pair] || mayFailOnOwnResult(s) && l.findFailure(s)
		}
	}
}

// stepsSeenBy returns the steps of CREATE that write what the policy's checks read.
func stepsSeenBy(ks *model.KindScope, policy *check.Policy) []*model.Step {
	if !slices.ContainsFunc(policy.Kinds, ks.Name.Overlaps) || !slices.Contains(policy.On, ir.MainResource) ||
		!slices.Contains(policy.Operations, ir.Create) {
		return nil
	}
	var steps []*model.Step
	for _, expr := range exprsOf(policy) {
		for _, r := range lists.Filter(expr.Reads, func(r ir.Read) bool { return r.Root == ir.VarObject }) {
			for _, written := range ks.Create.WritesAt(r.Path) {
				if !r.Shallow || len(written.Path) <= len(r.Path) {
					steps = append(steps, written.Step)
				}
			}
		}
	}
	slices.SortFunc(steps, model.ByID)
	return slices.Compact(steps)
}

func exprsOf(policy *check.Policy) []*ir.Expr {
	var exprs []*ir.Expr
	for _, c := range policy.Checks {
		exprs = append(exprs, c.When, c.Require, c.Violations)
	}
	return lists.Filter(exprs, func(expr *ir.Expr) bool { return expr != nil })
}

// findDenial compares an object's violations with and without one step. The steps
// that depend on it run both times, since one of them may mend what it breaks.
func (l *linter) findDenial(s *model.Step, policy *check.Policy, order []*model.Mutation) bool {
	ks := s.KindScope()
	var others []*model.Step
	for later := range model.Descendants([]*model.Step{s}) {
		others = append(others, later)
	}
	others = lists.Filter(others, func(other *model.Step) bool { return other != s })
	with, without := programOf(ks, append(slices.Clip(others), s), order, policy), programOf(ks, others, order, policy)

	v := &enumerate.Survey{KindScope: ks, Guessing: true}
	v.AddStep(s)
	v.AddMatch(policy.Match)
	for r := range v.Space().Fitting(s.Rule.Match, policy.Match) {
		violations, known := violationsOf(ks, with, r)
		if len(violations) == 0 {
			continue
		}
		before, knownBefore := violationsOf(ks, without, r)
		for _, violation := range violations {
			if message, isNew := newOffence(violation, before); isNew && known && knownBefore {
				d := l.Warnf(diag.SelfDenial, s.Position(), "%s writes what policy %s rejects: %s", s.Name(), policy.Name, message)
				d.Names = []string{s.Name(), policy.Name}
				d.Notes = append(d.Notes, diag.Note{Pos: policy.PartPos(violation.Check), Message: "the check is here"})
				d.Fix = "change what the step writes, or add an Exception for it"
				witness.Attach(ks, d, r)
				return true
			}
		}
	}
	return false
}

func programOf(ks *model.KindScope, steps []*model.Step, order []*model.Mutation, policy *check.Policy) *eval.Evaluator {
	program := ir.Program{Policies: []ir.Policy{policy.Policy}, Levels: ir.Levels{Default: ir.DenyHigh}}
	involved := model.MutationsOf(steps)
	if len(involved) > 1 {
		involved = lists.Filter(order, func(m *model.Mutation) bool { return slices.Contains(involved, m) })
	}
	for _, m := range involved {
		program.Mutations = append(program.Mutations, enumerate.MutationOf(lists.Filter(steps, func(s *model.Step) bool { return s.Owner() == m })))
	}
	return ks.EvaluatorOf(program)
}

func violationsOf(ks *model.KindScope, evaluator *eval.Evaluator, r *enumerate.Request) (violations []eval.Violation, known bool) {
	result, _, _ := enumerate.Run(ks, evaluator, r, r.Object, nil)
	if result = ks.Stored(result); result == nil {
		return nil, false
	}
	return evaluator.Validate(context.Background(), enumerate.Admission(ks, r, result)), true
}

// newOffence returns a message of the violation, if its check has more offenders than before.
func newOffence(violation eval.Violation, before []eval.Violation) (string, bool) {
	var known []string
	if i := slices.IndexFunc(before, func(v eval.Violation) bool { return v.Check == violation.Check }); i >= 0 {
		known = before[i].Messages
	}
	fresh := lists.Filter(violation.Messages, func(message string) bool { return !slices.Contains(known, message) })
	return append(fresh, violation.Message)[0], len(violation.Messages) > len(known)
}

// mayFailOnOwnResult reports whether the step changes the input of a condition that can fail.
func mayFailOnOwnResult(s *model.Step) bool {
	exprs := append(s.Exprs(), s.Rule.Match.When)
	return len(s.Invalidated) > 0 && slices.ContainsFunc(exprs, func(expr *ir.Expr) bool { return expr != nil && !expr.Total })
}

// findFailure looks for an object that a step admits once, and then never again.
func (l *linter) findFailure(s *model.Step) bool {
	ks := s.KindScope()
	steps := lists.Filter(s.Rule.Members, func(other *model.Step) bool { return other == s || other.MovesMatchOf(s) })
	evaluator := s.KindScope().EvaluatorOf(ir.Program{Mutations: []ir.Mutation{enumerate.MutationOf(steps)}})
	v := &enumerate.Survey{KindScope: ks, Guessing: true}
	v.AddStep(s)
	for r := range v.Space().Fitting(s.Rule.Match) {
		result, changed, _ := enumerate.Run(ks, evaluator, r, r.Object, nil)
		if result = ks.Stored(result); !changed || result == nil {
			continue
		}
		if _, _, err := enumerate.Run(ks, evaluator, r, result, nil); err != nil {
			d := l.Warnf(diag.SelfDenial, s.Position(), "%s fails on its own result, and so denies the next request for that object: %v", s.Name(), err)
			d.Names, d.Fix = []string{s.Name()}, "make the expression hold for what the step leaves; read an optional field as in object.?data.?key.orValue(\"\")"
			witness.Attach(ks, d, r)
			return true
		}
	}
	return false
}
