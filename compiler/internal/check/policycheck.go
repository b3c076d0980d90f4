package check

import (
	"slices"
	"strings"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/effects"
	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/runtime/ir"
	"admitc.dev/admitc/compiler/spec"
)

// check compiles one check. Where an added ephemeral container needs other
// expressions than the Pod, a second check has them.
func (p *policy) check(written spec.Check, at *exprContext, on []string, exceptions *applied) []ir.Check {
	if !p.hasCheckForm(written) {
		return nil
	}
	var check ir.Check
	overContainers := false
	if written.ForEach.Given() {
		loops, ok := p.loops(written, at)
		if !ok {
			return nil
		}
		overContainers = loops[0].list.Uses(nameJudged)
		check.Loops = mapped(loops, at.loop)
	}
	check.Excuses = exceptions.excuses(at)
	if written.When.Given() {
		check.When = at.condition(p.parse(written.When))
	}
	text := written.Require
	if written.Violations.Given() {
		text = written.Violations
	}
	verdict := p.parse(text)
	p.conclude(&check, written, verdict, at)

	check.On = on
	if !slices.Contains(on, ir.EphemeralContainers) || overContainers || p.Semantics.WholePod {
		return []ir.Check{check}
	}
	if p.leadsTo(verdict, nameContainers, map[string]bool{}) {
		debug := check
		debug.On, check.On = []string{ir.EphemeralContainers}, withoutEphemeral(on)
		// It must fail for the Pod, and for the new container alone: an older
		// offender blocks no debugging, and neither does a rule that wants a sidecar.
		alone := celast.Substitute(p.inline(verdict, true), map[string]*celast.Node{nameContainers: celast.Ident(nameJudged)})
		if written.Require.Given() {
			alone = celast.Or(verdict, alone)
		}
		p.conclude(&debug, written, alone, at)
		return []ir.Check{check, debug}
	}
	if !slices.ContainsFunc(effects.Reads(check.When, check.Require, check.Violations), readsEphemeralContainers) {
		check.On = withoutEphemeral(on)
	}
	return []ir.Check{check}
}

func withoutEphemeral(on []string) []string {
	return slices.DeleteFunc(slices.Clone(on), func(part string) bool { return part == ir.EphemeralContainers })
}

func readsEphemeralContainers(read ir.Read) bool {
	list := ir.Fields("spec", ephemeralContainers)
	return effects.Sees(read, ir.VarObject, list)
}

func (p *policy) hasCheckForm(written spec.Check) bool {
	switch {
	case written.Violations.Given() && (written.Require.Given() || written.Message != nil):
		p.Errorf(diag.Spec, written.Pos, "a check has require and message, or violations, and not both")
	case !written.Violations.Given() && !written.Require.Given():
		p.Errorf(diag.Spec, written.Pos, "a check needs require")
	case !written.Violations.Given() && written.Message == nil:
		p.Errorf(diag.Spec, written.Pos, "a check needs a message")
	default:
		return true
	}
	return false
}

// conclude compiles what finds the offenders, and what is said of them.
func (p *policy) conclude(check *ir.Check, written spec.Check, verdict *celast.Node, at *exprContext) {
	if p.header.AllowViolating {
		check.Met = p.met(written, verdict, at)
	}
	if written.Violations.Given() {
		check.Violations = at.expect(verdict, kube.List, "violations")
		return
	}
	check.Require = at.condition(verdict)
	message := p.folded(*written.Message)
	text, isText := message.Scalar.(string)
	if !isText && message.Scalar != nil {
		text = message.Written().Value
	}
	switch text = strings.TrimSpace(text); {
	case message.CEL != nil:
		check.Message = ir.Value{Expr: at.expect(p.parse(*message.CEL), kube.String, "a message")}
	case text != "":
		check.Message = ir.Value{Const: text}
	default:
		p.Errorf(diag.Spec, message.Pos, "a message is some text, or {$cel: EXPRESSION}")
	}
}

// onEnteringMatch returns the check for a whole Pod that an added ephemeral container brings into
// the match, or out of an Exception. No earlier request has judged any part of such a Pod.
func (p *policy) onEnteringMatch(written spec.Check, at *exprContext, compiled *ir.Policy, exceptions *applied) []ir.Check {
	sees := func(match ir.Match) bool {
		return slices.ContainsFunc(effects.Reads(match.When), readsEphemeralContainers)
	}
	byException := slices.ContainsFunc(compiled.Exceptions, func(e ir.Exception) bool { return sees(e.Match) })
	if !slices.Contains(compiled.On, ir.EphemeralContainers) || p.Semantics.WholePod || !byException && !sees(compiled.Match) {
		return nil
	}
	at.bindings[nameJudged] = at.bindings[nameContainers]
	checks := p.check(written, at, []string{ir.MainResource}, exceptions)
	for i := range checks {
		checks[i].On, checks[i].Met = []string{ir.EphemeralContainers}, nil
		if byException {
			continue
		}
		stored := map[string]*celast.Node{
			ir.VarObject: celast.Ident(ir.VarOldObject), namePod: celast.Ident(nameOldPod), nameContainers: celast.Ident(nameOldContainers),
		}
		when := celast.Not(celast.Substitute(p.inline(p.parse(p.Match.When), true), stored))
		if written.When.Given() {
			when = celast.If(when, p.parse(written.When), celast.Literal(false))
		}
		reads := effects.Reads(checks[i].When)
		checks[i].When, _ = at.emit(when)
		checks[i].When.Reads = reads
	}
	return checks
}
