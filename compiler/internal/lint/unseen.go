package lint

import (
	"slices"
	"strings"

	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/effects"
	"admitc.dev/admitc/compiler/internal/check"
	"admitc.dev/admitc/compiler/internal/lists"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// warnOfUnseen finds the rules about what admission never sees.
func (l *linter) warnOfUnseen() {
	for _, m := range l.model.Mutations {
		kinds := make([]ir.Kind, len(m.Rules))
		for i, rule := range m.Rules {
			kinds[i] = rule.Kind
		}
		l.warnOfUnseenKinds(m.Name, m.Pos, kinds)
	}
	for _, policy := range l.writtenPolicies() {
		l.warnOfUnseenKinds(policy.Name, policy.Pos, policy.Kinds)
		for _, c := range policy.Checks {
			l.warnOfMissingPod(policy, c)
			l.warnOfStatus(policy, c)
		}
	}
}

// writtenPolicies returns each Policy of the specs once.
func (l *linter) writtenPolicies() []check.Policy {
	return lists.Filter(l.model.Checked.Policies, func(p check.Policy) bool { return !p.Generated && !slices.Contains(p.On, ir.Scale) })
}

func (l *linter) hasWarned(code diag.Code, pos diag.Pos) bool {
	return slices.ContainsFunc(l.List, func(d *diag.Diagnostic) bool { return d.Code == code && d.Pos == pos })
}

// warnOnce makes a warning, or returns a spare one if that place has one of the code already.
func (l *linter) warnOnce(code diag.Code, pos diag.Pos, name, format string, args ...any) *diag.Diagnostic {
	if l.hasWarned(code, pos) {
		return &diag.Diagnostic{}
	}
	d := l.Warnf(code, pos, format, args...)
	d.Names = []string{name}
	return d
}

func (l *linter) warnOfUnseenKinds(name string, pos diag.Pos, kinds []ir.Kind) {
	if len(kinds) > 0 && lists.All(kinds, func(k ir.Kind) bool { return ir.NeverAdmitted(k.Group, k.Kind) }) {
		l.warnOnce(diag.Ineffective, pos, name, "%s matches no request: the API server does not send a %s through admission", name, kinds[0].Kind).
			Fix = "restrict who may write that kind with RBAC"
	}
}

// warnOfMissingPod finds a check that reads pod or containers, which are empty for a kind that has no pod template.
func (l *linter) warnOfMissingPod(policy check.Policy, c ir.Check) {
	readsPod := slices.ContainsFunc(policy.Variables, func(v ir.Variable) bool { return v.Name == "pod" && v.Expr.Total }) &&
		slices.ContainsFunc(exprsOf(&check.Policy{Policy: ir.Policy{Checks: []ir.Check{c}}}), func(expr *ir.Expr) bool {
			return strings.Contains(expr.Source, "variables.pod") || strings.Contains(expr.Source, "variables.containers")
		})
	for _, k := range policy.Kinds {
		facts := l.model.Checked.Catalog.Lookup(k.Group, "", k.Kind)
		if readsPod && c.Loops == nil && k.Group != ir.Any && k.Kind != ir.Any && (facts == nil || facts.PodPath == nil) {
			l.warnOnce(diag.Ineffective, policy.PartPos(c.Index), policy.Name, "a %s has no pod template that admitc knows, so pod and containers are "+
				"empty in this check of %s", k, policy.Name).Fix = "list the kind under the Environment's workloads, or take it out of the match"
		}
	}
}

func (l *linter) warnOfStatus(policy check.Policy, c ir.Check) {
	reads := effects.CheckReads(ir.Check{Loops: c.Loops, Require: c.Require, Violations: c.Violations})
	if slices.Contains(policy.On, ir.Status) ||
		!slices.ContainsFunc(reads, func(r ir.Read) bool { return r.Root == ir.VarObject && len(r.Path) > 0 && r.Path[0].Field == "status" }) {
		return
	}
	if slices.Contains(policy.Operations, ir.Create) || slices.Contains(policy.Operations, ir.Update) {
		l.warnOnce(diag.Bypass, policy.PartPos(c.Index), policy.Name, "the status subresource changes what this check reads without passing %s", policy.Name).
			Fix = "add subresources: [status] to the match"
	}
}
