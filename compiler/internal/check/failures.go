package check

import (
	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/runtime/ir"
	"admitc.dev/admitc/compiler/spec"
)

// met compiles ir.Check.Met. A stored object on which the check fails is violating, as a new one would be.
func (p *policy) met(written spec.Check, verdict *celast.Node, at *exprContext) *ir.Expr {
	if written.Violations.Given() {
		verdict = celast.Snippet("size(_0) == 0", verdict)
	}
	if written.When.Given() {
		verdict = celast.If(p.parse(written.When), verdict, celast.Literal(true))
	}
	// No guard is known for a variable, so one that is small enough is written out.
	if inlined, fits := p.inlinedIfSmall(verdict); fits {
		verdict = inlined
	}
	guarded, total := at.unfailing(verdict)
	expr, _ := at.emit(guarded)
	expr.Total = total
	return expr
}

func (p *policy) inlinedIfSmall(node *celast.Node) (inlined *celast.Node, fits bool) {
	const maxGuardedNodes = 400
	before := len(p.List)
	inlined = p.inline(node, true)
	fits, p.List = len(p.List) == before && !exceeds(inlined, maxGuardedNodes), p.List[:before]
	return inlined, fits
}

// limitIgnoredFailures refuses what would let a violation pass under failurePolicy: Ignore, or hide that the stored
// object has one. The API server cannot tell the failure of a check from that of something which excuses it.
func (p *policy) limitIgnoredFailures(compiled *ir.Policy) {
	pos, effect, instead := p.FailurePolicy.Pos, "failurePolicy: Ignore that would excuse the object from", "failurePolicy: Fail"
	switch {
	case !compiled.IgnoreFailures && !compiled.AllowViolating, len(compiled.Inventory) > 0:
		return
	case !compiled.IgnoreFailures:
		pos, effect, instead = p.Existing.Pos, "existing: AllowViolating that would hide whether the stored object violates", "existing: Allow"
	case compiled.AllowViolating:
		p.Errorf(diag.Unsupported, pos, "failurePolicy: Ignore does not go with existing: AllowViolating").Names = []string{p.name}
	}
	refuse := func(exception ir.Exception) {
		refusal := p.Errorf(diag.Unsupported, pos, "a condition of the Exception %s can fail, and under %s %s", exception.Name, effect, p.name)
		refusal.Names, refusal.Fix = []string{p.name, exception.Name}, "simplify the condition, or use "+instead
	}
	for _, exception := range compiled.Exceptions {
		if when := exception.Match.When; when != nil && !when.Total {
			refuse(exception)
		}
	}
	for _, check := range compiled.Checks {
		for _, excuse := range check.Excuses {
			if !excuse.Items.Total {
				refuse(compiled.Exceptions[excuse.Exception])
			}
		}
	}
}
