package kyverno

import (
	"cmp"
	"slices"
	"strings"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/internal/frontend/admissionpolicy"
	"admitc.dev/admitc/compiler/internal/frontend/dialect"
	sym "admitc.dev/admitc/compiler/internal/frontend/symbolic"
	"admitc.dev/admitc/compiler/spec"
)

// compiler translates one rule of a ClusterPolicy or Policy.
type compiler struct {
	*admissionpolicy.Compiler
	t      *translator
	policy classicPolicy
	rule   rule
	target dialect.Target
	// steps counts the work on patterns.
	steps int
}

func (t *translator) classicPolicy(d spec.Document) {
	var written classicPolicy
	if !t.Decode(d, &written) {
		return
	}
	controllers := written.controllers(d)
	var earlier []spec.Text
	for _, each := range written.Rules {
		r := t.newRule(d, each.Mutate != nil, each.Name, len(written.Rules) > 1)
		c := &compiler{Compiler: &admissionpolicy.Compiler{Rule: r}, t: t, policy: written, rule: each}
		if each.isForPods() {
			c.Controllers = controllers
		}
		if each.Mutate != nil {
			c.Controllers = mutable(c.Controllers)
		}
		c.refuseControllerWork()
		if each.Mutate == nil {
			c.AddPolicy(c.validating(), c.action())
			continue
		}
		m := c.mutating()
		m.After = slices.Clone(earlier)
		c.AddMutation(m)
		earlier = append(earlier, r.Name)
	}
}

// refuseControllerWork refuses what only Kyverno's own processes can do.
func (c *compiler) refuseControllerWork() {
	switch r := c.rule; {
	case r.Generate != nil:
		c.Refuse(r.Generate.Pos, "generate creates other objects, which needs Kyverno's background controller")
	case r.VerifyImages != nil:
		c.Refuse(r.VerifyImages.Pos, "verifyImages asks a registry, which admission policies cannot")
	case r.Mutate != nil && (r.Mutate.Targets != nil || is(c.policy.Admission, false)):
		c.Refuse(r.Mutate.Pos, "%s", changesStored)
	case (r.Mutate == nil) == (r.Validate == nil):
		c.Refuse(r.Name.Pos, "a rule needs validate or mutate, and not both")
	case c.policy.ApplyRules.Value == "One" && len(c.policy.Rules) > 1:
		c.Refuse(c.policy.ApplyRules.Pos, "with applyRules: One, a rule depends on the results of those before it")
	}
}

func (c *compiler) enforces() bool {
	return c.rule.Validate != nil && cmp.Or(c.rule.Validate.Action.Value, c.policy.Action.Value) == "Enforce"
}

func (c *compiler) action() string {
	switch {
	case is(c.policy.Admission, false):
		return "audit"
	case c.enforces():
		return "deny"
	case is(c.policy.EmitWarning, true):
		return "warn"
	}
	return "audit"
}

func (c *compiler) ignoresErrors() bool {
	return cmp.Or(c.policy.Webhook.FailurePolicy.Value, c.policy.FailurePolicy.Value) == "Ignore"
}

func (c *compiler) validating() spec.Policy {
	p := spec.Policy{Description: description(c.From), Existing: spec.Text{Value: "Deny"}, Semantics: spec.Semantics{VersionAsSent: true}}
	if c.Failed() {
		return p
	}
	v := c.rule.Validate
	if overrides := slices.Concat(v.ActionOverride, c.policy.ActionOverride); len(overrides) > 0 {
		c.Refuse(overrides[0].Pos, "a Policy has one action; use %s and the Environment's overrides to vary it by namespace", dialect.SeverityAnnotation)
	}
	if other := cmp.Or(v.Manifests, v.Assert); other != nil {
		c.Refuse(other.Pos, "validate.manifests and validate.assert have no translation")
	}
	if c.ignoresErrors() {
		p.FailurePolicy = spec.Text{Value: "Ignore", Pos: c.Name.Pos}
	}
	c.chooseTarget(c.judgesDeletion())
	when := c.match(&p.Match)
	s := c.newScope().with(c.rule.Context)
	pre := s.conditions(c.rule.Preconditions)
	switch {
	case v.CEL != nil:
		if len(v.CEL.AuditAnnotations) > 0 {
			c.Refuse(v.CEL.AuditAnnotations[0].Pos, "a Policy has no auditAnnotations")
		}
		if c.Adapt = lenientOrValue; c.Controllers != nil {
			c.Adapt = toPodTemplate(shiftsAlways, c.target.Has(dialect.Delete))
		}
		c.BindParams(v.CEL.ParamKind, v.CEL.ParamRef)
		for i := range v.CEL.Expressions {
			v.CEL.Expressions[i].Message.Value = cmp.Or(v.CEL.Expressions[i].Message.Value, v.Message.Value)
		}
		c.Checks(&p, v.CEL.Variables, v.CEL.Expressions)
		when = celast.And(when, c.applies(pre), c.AllOf(c.rule.CELPreconditions))
	case v.PodSecurity != nil:
		c.Refuse(v.PodSecurity.Pos, "podSecurity has no translation; Kubernetes' Pod Security Admission enforces the same levels")
	default:
		p.Checks = []spec.Check{s.check(*v, pre)}
		if c.enforces() && !is(v.AllowExisting, false) && c.target.Has(dialect.Update) {
			c.allowExisting(&p)
		}
	}
	p.Match.When = c.Condition(when, p.Match.Pos)
	return p
}

// applies is CEL for preconditions, which fails where they do unless errors are ignored.
func (c *compiler) applies(pre verdict) *celast.Node {
	if c.ignoresErrors() || pre.fails.IsBool(false) {
		return pre.sure()
	}
	return celast.If(pre.fails, sym.Fail("a precondition's variable has no value"), pre.holds)
}

// judgesDeletion reports whether the rule could object to a DELETE. Kyverno sends it one unless the match lists other operations.
func (c *compiler) judgesDeletion() bool {
	v := c.rule.Validate
	if v.CEL != nil {
		return true
	}
	// A pattern is not held to a deleted object, and a loop finds nothing in a null one.
	overObject := func(l loop) bool {
		return strings.HasPrefix(l.List.Value, "request.object") && !strings.Contains(l.List.Value, "||")
	}
	if v.Deny == nil && !slices.ContainsFunc(v.ForEach, func(l loop) bool { return !overObject(l) }) {
		return false
	}
	c.chooseTarget(true)
	c.target.Operations = []string{dialect.Delete}
	pre := c.newScope().with(c.rule.Context).conditions(c.rule.Preconditions)
	return !sym.Or(pre.fails, pre.holds).IsBool(false)
}

// violatedBefore is the condition that an UPDATE's stored object violates the rule too. Kyverno
// judges that object as if it were being created, which existing: AllowViolating does not.
func (c *compiler) violatedBefore() *celast.Node {
	created := *c
	created.target.Operations = []string{dialect.Create}
	s := created.newScope().with(c.rule.Context)
	violated := sym.And(created.selects(c.rule.Match), sym.Not(created.selects(c.rule.Exclude)),
		s.conditions(c.rule.Preconditions).sure(), s.judge(c.rule.Validate.Judgement, c.Name.Pos).offences.Exists(anyItem))
	stored := celast.Substitute(violated, map[string]*celast.Node{"object": dialect.OldObject, "pod": celast.Ident(oldPodVariable)})
	return celast.And(c.target.OperationIn([]string{dialect.Update}), stored)
}

// oldPodVariable stands for the stored object's pod until that is given a variable.
const oldPodVariable = "@oldPod"

// allowExisting lets the check pass an UPDATE of an object that already violates it.
func (c *compiler) allowExisting(p *spec.Policy) {
	check, before := &p.Checks[0], c.violatedBefore()
	if before.Uses(oldPodVariable) {
		const name = "storedPod"
		p.Variables = []spec.Variable{{Name: spec.Text{Value: name, Pos: check.Pos}, Expression: c.CEL(podOf(dialect.OldObject, false), check.Pos)}}
		before = celast.Substitute(before, map[string]*celast.Node{oldPodVariable: celast.Ident("variables").Select(name)})
	}
	check.Require = c.CEL(celast.Or(c.Parse(check.Require), before), check.Pos)
}
