package check

import (
	"slices"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// The API server charges 350,000 for each call of the authorizer, and lets an
// expression cost 1,000,000 and a policy 10,000,000.
const (
	maxAuthorizerCalls          = 2
	maxAuthorizerCallsForPolicy = 16
)

// authorizerCalls counts the calls in some expressions, and in the variables that they use.
type authorizerCalls struct {
	variables []ir.Variable
	seen      []string
	count     int
	// repeated is set if one of them may run for each item of a list.
	repeated bool
}

func countCalls(variables []ir.Variable, forEachItem bool, exprs ...*ir.Expr) authorizerCalls {
	calls := authorizerCalls{variables: variables}
	for _, expr := range exprs {
		if expr != nil {
			calls.add(expr.Tree(), forEachItem)
		}
	}
	return calls
}

func (c *authorizerCalls) add(tree *celast.Node, forEachItem bool) {
	celast.Rewrite(tree, func(n *celast.Node, bound celast.Bound) *celast.Node {
		if n.IsCall("check") && n.Target != nil {
			c.count, c.repeated = c.count+1, c.repeated || forEachItem || len(bound) > 0
		}
		if name, isVariable := variableName(n); isVariable && !slices.Contains(c.seen, name) {
			c.seen = append(c.seen, name)
			if i := slices.IndexFunc(c.variables, func(v ir.Variable) bool { return v.Name == name }); i >= 0 {
				c.add(c.variables[i].Expr.Tree(), false) // a variable is evaluated once
			}
		}
		return nil
	})
}

// limitCalls refuses calls that the API server could not afford, and returns their number.
func (s *source) limitCalls(pos diag.Pos, what string, calls authorizerCalls) int {
	switch {
	case calls.repeated:
		s.refuseCalls(pos, "%s asks the authorizer for each item of a list, and the API server allows %d calls", what, maxAuthorizerCalls).
			Fix = "ask once, in a variable or in the match of an Exception"
	case calls.count > maxAuthorizerCalls:
		s.refuseCalls(pos, "%s asks the authorizer %d times, and the API server allows %d calls", what, calls.count, maxAuthorizerCalls).
			Fix = "split it into several checks"
	}
	return calls.count
}

func (s *source) refuseCalls(pos diag.Pos, format string, args ...any) *diag.Diagnostic {
	refusal := s.Errorf(diag.Unsupported, pos, format, args...)
	refusal.Names = []string{s.name}
	return refusal
}

func (s *source) limitExceptionCalls(pos diag.Pos, exceptions []ir.Exception, excuses []ir.Excuse) (count int) {
	for _, exception := range exceptions {
		count += s.limitCalls(pos, "the Exception "+exception.Name, countCalls(nil, false, exception.Match.When))
	}
	for i, excuse := range excuses {
		s.limitCalls(pos, "the Exception "+exceptions[excuse.Exception].Name, countCalls(nil, true, &excuses[i].Items))
	}
	return count
}

// limitAuthorizer holds a policy to what a ValidatingAdmissionPolicy can do with the authorizer.
func (p *policy) limitAuthorizer(compiled *ir.Policy) {
	if !ir.Uses(compiled.Exprs(), ir.VarAuthorizer) {
		return
	}
	total := p.limitCalls(p.Match.When.Pos, "the match", countCalls(compiled.Variables, false, compiled.Match.When))
	var excuses []ir.Excuse
	for _, check := range compiled.Checks {
		pos := p.Checks[check.Index].Pos
		exprs := append(check.Message.Exprs(), check.When, check.Require, check.Violations)
		count := p.limitCalls(pos, "the check", countCalls(compiled.Variables, len(check.Loops) > 0, exprs...))
		if count > 0 && !check.Message.IsConst() {
			p.refuseCalls(pos, "a check that asks the authorizer needs a constant message, since the API server has no authorizer when it computes one")
		}
		total += count + p.limitCalls(pos, "under AllowViolating, the check", countCalls(compiled.Variables, false, check.Met))
		excuses = append(excuses, check.Excuses...)
	}
	if total += p.limitExceptionCalls(p.Name.Pos, compiled.Exceptions, excuses); total > maxAuthorizerCallsForPolicy {
		p.refuseCalls(p.Name.Pos, "%s asks the authorizer %d times, and a policy can afford %d calls", p.name, total, maxAuthorizerCallsForPolicy)
	}
}

// limitAuthorizer lets only the Exceptions of a mutation ask the authorizer.
func (m *mutation) limitAuthorizer(rule ir.Rule) {
	if !ir.Uses(rule.Exprs(), ir.VarAuthorizer) {
		return
	}
	own := []*ir.Expr{rule.Match.When}
	var excuses []ir.Excuse
	for _, step := range slices.Concat(rule.Create, rule.Update) {
		excuses, step.Excuses = append(excuses, step.Excuses...), nil
		own = append(own, step.Exprs()...)
	}
	m.limitExceptionCalls(m.Name.Pos, rule.Exceptions, excuses)
	for _, expr := range own {
		if expr != nil && expr.Tree().Uses(ir.VarAuthorizer) {
			m.refuseCalls(positionOf(expr.Tree(), ir.VarAuthorizer), "only a Policy or an Exception can ask the authorizer").
				Fix = "write an Exception from this mutation, with the question in its `when`"
		}
	}
}
