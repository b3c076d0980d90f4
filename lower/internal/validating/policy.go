package validating

import (
	"fmt"
	"slices"

	"github.com/google/cel-go/common/operators"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/effects"
	"admitc.dev/admitc/compiler/runtime/ir"
	"admitc.dev/admitc/lower/internal/admission"
	"admitc.dev/admitc/lower/internal/celgen"
)

// validation is one policy as CEL. All of its checks share it, because the API
// server reports only the first validation that denies.
type validation struct {
	policy *ir.Policy
	passes *celast.Node
	// text is nil where the static message says it all.
	text   *celast.Node
	static string
	// said is the text before it is cut. It is nil where another validation's message could not evaluate it, or passes.
	said *celast.Node
}

// maxInline is the length from which a validation's logic goes to a variable,
// where it can have several lines.
const maxInline = 100

// translator turns one policy into a validation, and the variables behind it.
type translator struct {
	policy    *ir.Policy
	subject   celgen.Subject
	variables *variables
	// on is the parts of the resource that reach the policy object.
	on []string
	// prefix leads the names of the policy's own variables, where policies share an object, and sharedPrefix the others.
	prefix, sharedPrefix string
	textLimit            int
	names                celgen.Names
	exceptions           []*celast.Node
	// wasViolating is nil unless the policy has AllowViolating.
	wasViolating *celast.Node
}

func (t *translator) define(name string, value *celast.Node) *celast.Node {
	return t.variables.define(t.policy.Name, t.prefix+name, value)
}

func (t *translator) share(name string, value *celast.Node) *celast.Node {
	return t.variables.share(t.policy.Name, t.sharedPrefix+name, value)
}

// translate takes the part of the match that selectors do not test, and a total
// condition that must hold besides.
func (t *translator) translate(match ir.Match, inForce *celast.Node) []validation {
	t.defineVariables()
	exempt := t.exempt(celast.And(inForce, isOn(t.policy.On, t.on), t.isKind(), t.subject.Selects(match)))
	if t.policy.AllowViolating {
		t.wasViolating = t.storedViolates(match)
	}
	var validations []validation
	for _, checks := range t.apart() {
		validations = append(validations, t.validation(checks, exempt))
	}
	return validations
}

func (t *translator) defineVariables() {
	t.names.Variables = map[string]*celast.Node{}
	for _, variable := range t.policy.Variables {
		define := t.define
		if variable.Expr.Total { // one of the compiler's own
			define = t.share
		}
		t.names.Variables[variable.Name] = define(variable.Name, celgen.AsDyn(t.names.Expr(&variable.Expr)))
	}
}

// apart gives each check that asks the authorizer a validation of its own. The server
// has no authorizer when it computes a message, so it could not tell which was not met.
func (t *translator) apart() [][]ir.Check {
	var plain []ir.Check
	var parts [][]ir.Check
	for _, check := range t.policy.Checks {
		if slices.ContainsFunc(effects.Reads(check.When, check.Require), func(read ir.Read) bool { return read.Root == ir.VarAuthorizer }) {
			parts = append(parts, []ir.Check{check})
		} else {
			plain = append(plain, check)
		}
	}
	if plain != nil || parts == nil {
		parts = slices.Insert(parts, 0, plain)
	}
	return parts
}

func (t *translator) validation(checks []ir.Check, exempt *celast.Node) validation {
	result := validation{policy: t.policy, static: heading(t.policy) + "the policy is violated"}
	message, isConstant := onlyMessage(checks)
	standsAlone := t.policy.IgnoreFailures || ir.Uses(t.policy.Exprs(), ir.VarAuthorizer)
	switch {
	case isConstant:
		result.static = cut(heading(t.policy)+message, t.textLimit)
		result.passes = t.named(celast.Or(exempt, implies(t.names, t.policy.Match.When, t.passes(&checks[0])), t.wasViolating))
		if !standsAlone {
			result.said = celast.Literal(result.static)
		}
	case standsAlone:
		// The verdict and the text are kept apart. An offender then counts though another
		// item fails, and the text does not need the authorizer.
		var passes []*celast.Node
		for i := range checks {
			passes = append(passes, t.passes(&checks[i]))
		}
		result.passes = t.named(celast.Or(exempt, implies(t.names, t.policy.Match.When, celast.And(passes...)), t.wasViolating))
		result.text = text(heading(t.policy), t.define("offenders", t.allOffenders(checks)), t.textLimit)
	default:
		offenders := t.define("offenders", celast.If(t.names.Condition(t.policy.Match.When), t.allOffenders(checks), celgen.EmptyList))
		result.passes = t.named(celast.Or(exempt, isEmpty(offenders), t.wasViolating))
		result.said = celast.Snippet(`_0 + _1.join(_2)`, celast.Literal(heading(t.policy)), offenders, celast.Literal(separator))
		// The server evaluates the text on a pass too.
		result.text = celast.If(result.passes, celast.Literal(""), text(heading(t.policy), offenders, t.textLimit))
	}
	return result
}

// named gives a long verdict a variable.
func (t *translator) named(passes *celast.Node) *celast.Node {
	if passes = celgen.AsBool(passes); len(passes.String()) > maxInline {
		return t.define("passes", passes)
	}
	return passes
}

func isEmpty(list *celast.Node) *celast.Node { return celast.Snippet(`_0.size() == 0`, list) }

func (t *translator) isKind() *celast.Node {
	if !admission.NeedsKindTest(t.policy.Kinds) || t.subject.Scaled {
		return celgen.True
	}
	return celgen.AnySubject.IsOneOf(t.policy.Kinds)
}

// exempt tells whether the request passes unjudged. Since || ignores a failing
// term when another is true, an Exception that fails can only fail a request
// that violates the policy anyway.
func (t *translator) exempt(matches *celast.Node) *celast.Node {
	terms := append([]*celast.Node{celast.Not(matches)}, t.defineExceptions()...)
	if t.policy.Unchanged != nil {
		unchanged := t.names.Expr(t.policy.Unchanged)
		if hasLoop(unchanged) {
			unchanged = celast.Or(orFalse(t.names, t.policy.FastPath.Untouched), unchanged)
		}
		unchanged = celast.And(isUpdate, unchanged)
		terms = append(terms, t.define("unchanged", unchanged.Commented("An UPDATE that changes nothing the policy reads is let through.")))
	}
	exempt := celast.Or(terms...)
	if exempt.Kind != celast.CallKind {
		return exempt
	}
	return t.define("exempt", exempt)
}

func hasLoop(n *celast.Node) (found bool) {
	n.Walk(func(part *celast.Node) bool { found = found || part.Binds() != nil; return !found })
	return found
}

// defineExceptions returns the conditions of those that cover the whole object.
func (t *translator) defineExceptions() (whole []*celast.Node) {
	for _, exception := range t.policy.Exceptions {
		holds := celast.And(t.subject.Covers(exception), t.names.Condition(exception.Match.When))
		holds = t.share("exception "+exception.Name, holds.Commented("Exception "+exception.Name))
		t.exceptions = append(t.exceptions, holds)
		if !exception.ItemsOnly {
			whole = append(whole, holds)
		}
	}
	return whole
}

// onlyMessage returns the message of the checks, if they have one and that is constant.
func onlyMessage(checks []ir.Check) (string, bool) {
	if len(checks) != 1 {
		return "", false
	}
	message, ok := checks[0].Message.Const.(string)
	return message, ok
}

// implies holds if the condition does not, and fails if the condition fails.
func implies(names celgen.Names, condition *ir.Expr, holds *celast.Node) *celast.Node {
	if condition == nil || condition.Total {
		return celast.Or(celast.Not(names.Condition(condition)), holds)
	}
	return celast.If(names.Expr(condition), holds, celgen.True)
}

// allOffenders lists the messages of all checks. Each of several checks has a
// variable, and with it a cost limit, of its own.
func (t *translator) allOffenders(checks []ir.Check) *celast.Node {
	lists := []*celast.Node{celgen.EmptyList}
	if len(checks) > 0 {
		lists = nil
	}
	for i := range checks {
		check := &checks[i]
		offenders := celast.If(isOn(check.On, t.policy.On), t.offenders(check), celgen.EmptyList)
		if len(checks) > 1 {
			name := fmt.Sprint("check ", check.Index+1)
			offenders = t.define(name, offenders.Commented(t.policy.Name+", "+name))
		}
		lists = append(lists, offenders)
	}
	return celast.Sum(lists...)
}

// isOn tests that the request, which is for one of the possible parts of a resource, is for one of the wanted.
func isOn(wanted, possible []string) *celast.Node {
	switch {
	case !slices.ContainsFunc(possible, func(on string) bool { return !slices.Contains(wanted, on) }):
		return celgen.True
	case len(wanted) == 0:
		return celgen.False
	}
	return celgen.OneOf(subresource, wanted...)
}

// passes tells whether a check finds no offender.
func (t *translator) passes(check *ir.Check) *celast.Node {
	return celast.Or(celast.Not(isOn(check.On, t.policy.On)), t.allPass(check, t.names, check.Loops))
}

func (t *translator) allPass(check *ir.Check, names celgen.Names, loops []ir.Expr) *celast.Node {
	if len(loops) == 0 && check.Violations != nil {
		return celast.Or(t.excused(check, names), isEmpty(violations(check, names)))
	}
	if len(loops) == 0 {
		return celast.Or(t.excused(check, names), implies(names, check.When, names.Expr(check.Require)))
	}
	return celgen.Over(names.Loop(&loops[0]), "all", ir.VarItem, func(item *celast.Node) *celast.Node {
		names.Item = item
		return t.allPass(check, names, loops[1:])
	})
}

func (t *translator) excused(check *ir.Check, names celgen.Names) *celast.Node {
	var excuses []*celast.Node
	for _, excuse := range check.Excuses {
		excuses = append(excuses, celast.And(t.exceptions[excuse.Exception], names.Expr(&excuse.Items)))
	}
	return celast.Or(excuses...)
}

// offenders gives a list of messages, which is empty if the check passes.
func (t *translator) offenders(check *ir.Check) *celast.Node {
	if check.Message.IsConst() { // said once, however many offend
		return celast.If(t.allPass(check, t.names, check.Loops), celgen.EmptyList, celast.List(message(check, t.names)))
	}
	return t.offendersIn(check, t.names, check.Loops)
}

func (t *translator) offendersIn(check *ir.Check, names celgen.Names, loops []ir.Expr) *celast.Node {
	if len(loops) == 0 && check.Violations != nil {
		excused := t.excused(check, names)
		if t.excuseMayFail(check) { // which must not fail an item that needs no excuse
			excused = t.allPass(check, names, nil)
		}
		return celast.If(excused, celgen.EmptyList, violations(check, names))
	}
	if len(loops) == 0 {
		return celast.If(t.allPass(check, names, nil), celgen.EmptyList, celast.List(message(check, names)))
	}
	items := names.Loop(&loops[0])
	if len(loops) == 1 && check.Violations == nil {
		return celgen.Macro(items, "map", []string{ir.VarItem}, func(item []*celast.Node) []*celast.Node {
			names.Item = item[0]
			return []*celast.Node{unless(t.allPass(check, names, nil)), message(check, names)}
		})
	}
	// Older servers cannot flatten a list, so the messages of each item are joined.
	return celast.Snippet(`_0.map(found, found.size() > 0, found.join(_1))`,
		celgen.Over(items, "map", ir.VarItem, func(item *celast.Node) *celast.Node {
			names.Item = item
			return t.offendersIn(check, names, loops[1:])
		}), celast.Literal(separator))
}

func (t *translator) excuseMayFail(check *ir.Check) bool {
	return slices.ContainsFunc(check.Excuses, func(excuse ir.Excuse) bool {
		when := t.policy.Exceptions[excuse.Exception].Match.When
		return !excuse.Items.Total || when != nil && !when.Total
	})
}

func violations(check *ir.Check, names celgen.Names) *celast.Node {
	return celast.If(names.Condition(check.When), celgen.AsDyn(names.Expr(check.Violations)), celgen.EmptyList)
}

// unless negates the condition of a macro, which fails by itself on what is no bool.
func unless(condition *celast.Node) *celast.Node {
	if condition.IsCall(operators.LogicalNot) {
		return condition.Args[0]
	}
	return celast.Not(condition)
}

func message(check *ir.Check, names celgen.Names) *celast.Node {
	if check.Message.Expr != nil {
		return names.Expr(check.Message.Expr)
	}
	text, _ := check.Message.Const.(string)
	return celast.Literal(text)
}
