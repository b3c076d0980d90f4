package check

import (
	"cmp"
	"slices"

	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/effects"
	"admitc.dev/admitc/compiler/runtime/ir"
	"admitc.dev/admitc/compiler/spec"
)

// policy is a spec on its way to the IR.
type policy struct {
	*source
	spec.Policy
	// header has all but the expressions and On.
	header ir.Policy
	// subresources are those that the match asks for, by name or by their kinds.
	subresources []string
}

func (c *checker) policy(written spec.Policy) {
	settings := c.Settings.Environment.Policies[written.Name.Value]
	if settings.Enabled != nil && !*settings.Enabled {
		return
	}
	origin := Origin{Pos: written.Name.Pos, Parts: mapped(written.Checks, func(check spec.Check) diag.Pos { return check.Pos })}
	var compiled []ir.Policy
	if c.passes(func() { compiled = c.policies(written, settings) }) {
		for _, each := range compiled {
			c.Policies = append(c.Policies, Policy{Policy: each, Origin: origin})
		}
	}
}

// policies returns the policy itself and, if it can be judged there, a second one for scale.
func (c *checker) policies(written spec.Policy, settings spec.PolicySettings) []ir.Policy {
	p := &policy{source: c.newSource(written.Name.Value, c.params(written.Params, settings.Params)), Policy: written}
	p.untyped = written.Untyped || written.Semantics.Untyped
	p.declareInventory(written.Inventory, written.Semantics)
	p.declare(written.Variables, true)
	p.header = ir.Policy{
		Name:        p.name,
		Description: written.Description.Value,
		Severity:    ir.Severity(cmp.Or(settings.Severity.Value, written.Severity.Value)),
		Operations:  []ir.Operation{ir.Create, ir.Update},
		Match:       c.match(written.Match, written.Semantics, c.Settings.ExcludeNamespaces...),
	}
	p.header.AllowViolating, p.header.IgnoreFailures = written.Existing.Value == "AllowViolating", written.FailurePolicy.Value == "Ignore"
	p.header.Match.OldLabelsToo = written.Semantics.OldLabelsToo && written.Match.LabelSelector != nil
	if written.Severity.Given() == written.Action.Given() {
		c.Errorf(diag.Spec, written.Name.Pos, "a Policy needs a severity, LOW, MED or HIGH, or else an action, and not both")
	}
	if p.header.Severity == "" {
		p.header.Action = ir.Action(written.Action.Value)
	}
	if len(written.Match.Operations) > 0 {
		p.header.Operations = slices.Compact(slices.Sorted(slices.Values(spec.Strings[ir.Operation](written.Match.Operations))))
	}
	kinds := c.ruleKinds(written.Match, true, written.Semantics)
	if len(kinds) == 0 {
		return nil
	}
	p.coverRequests(kinds)
	main, envs := p.compile(kinds, false)
	compiled := []ir.Policy{main}
	if scaled := p.scaledKinds(main, envs); scaled != nil {
		onScale, _ := p.compile(scaled, true)
		compiled = append(compiled, onScale)
	}
	p.report()
	return compiled
}

func (p *policy) matches(operation ir.Operation) bool {
	return slices.Contains(p.header.Operations, operation)
}

// compile returns the policy for some kinds, or for their scale subresource, and
// what it reads of each kind.
func (p *policy) compile(kinds []kind, onScale bool) (ir.Policy, []*kindEnv) {
	compiled := p.header
	compiled.Kinds, compiled.On = irKinds(kinds), p.withRequests(p.coverage(kinds), kinds)
	if onScale {
		compiled.On, compiled.Operations = []string{ir.Scale}, []ir.Operation{ir.Update}
	}
	at := p.newContext(compiled.Match, kinds...)
	variables := p.newVariables(at, onScale)
	if p.Match.When.Given() {
		compiled.Match.When = at.condition(p.parse(p.Match.When))
	}
	exceptions := p.exceptionsFrom(policyKind, p.name, at)
	compiled.Exceptions = exceptions.compiled
	ownReads := effects.Reads(compiled.Match.When)
	for index, written := range p.Checks {
		checks := p.check(written, at.derive(), compiled.On, exceptions)
		for _, check := range append(checks, p.onEnteringMatch(written, at.derive(), &compiled, exceptions)...) {
			check.Index = index
			compiled.Checks = append(compiled.Checks, check)
			ownReads = append(ownReads, effects.Reads(append(check.Message.Exprs(), check.When, check.Require, check.Violations)...)...)
		}
	}
	compiled.On = slices.DeleteFunc(compiled.On, func(part string) bool {
		return !slices.ContainsFunc(compiled.Checks, func(check ir.Check) bool { return slices.Contains(check.On, part) })
	})
	for _, v := range at.envs {
		*v.reads = append(*v.reads, selectedLabels(compiled.Match, v.kind)...)
		for _, exception := range compiled.Exceptions {
			*v.reads = append(*v.reads, selectedLabels(exception.Match, v.kind)...)
		}
	}
	readsOld := slices.ContainsFunc(ownReads, func(read ir.Read) bool { return read.Root == ir.VarOldObject })
	if p.Existing.Value != "Deny" && p.matches(ir.Update) && !readsOld && !readsUser(ownReads) {
		compiled.Unchanged = unchanged(at, onScale)
	}
	if !onScale {
		compiled.FastPath = p.fastPath(&compiled, at)
		excuseMissingTemplates(&compiled, at)
		compiled.Exceptions = append(compiled.Exceptions, p.exemptions(&compiled, at, exceptions)...)
	}
	compiled.Variables = variables.used(*at.compiled)
	compiled.Inventory = p.planInventory(compiled.Exprs(), compiled.Variables)
	p.limitAuthorizer(&compiled)
	p.limitIgnoredFailures(&compiled)
	return compiled, at.envs
}

// coverage returns the parts of the kinds' resources that the policy may be judged on.
func (p *policy) coverage(kinds []kind) []string {
	if p.matches(ir.Update) && slices.ContainsFunc(kinds, kind.mayBePod) {
		return []string{ir.MainResource, ir.EphemeralContainers, ir.Resize}
	}
	return []string{ir.MainResource}
}
