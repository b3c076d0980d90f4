package ir

import (
	"slices"
	"strings"
)

// Exprs returns all of the mutation's expressions. Steps may share some.
func (m *Mutation) Exprs() []*Expr {
	var exprs []*Expr
	for i := range m.Rules {
		exprs = append(exprs, m.Rules[i].Exprs()...)
	}
	return exprs
}

// Exprs returns the expressions of the rule's match, Exceptions and steps.
func (r *Rule) Exprs() []*Expr {
	exprs := matchExprs(&r.Match, r.Exceptions)
	for _, steps := range [][]Step{r.Create, r.Update} {
		for i := range steps {
			exprs = append(exprs, steps[i].Exprs()...)
		}
	}
	return present(exprs)
}

// Exprs returns all of the policy's expressions.
func (p *Policy) Exprs() []*Expr {
	exprs := append(matchExprs(&p.Match, p.Exceptions), p.Unchanged)
	for i := range p.Variables {
		exprs = append(exprs, &p.Variables[i].Expr)
	}
	for i := range p.Checks {
		check := &p.Checks[i]
		exprs = append(append(exprs, check.When, check.Require, check.Violations, check.Met), check.Message.Exprs()...)
		for j := range check.Loops {
			exprs = append(exprs, &check.Loops[j])
		}
		for j := range check.Excuses {
			exprs = append(exprs, &check.Excuses[j].Items)
		}
	}
	return present(exprs)
}

func matchExprs(match *Match, exceptions []Exception) []*Expr {
	exprs := []*Expr{match.When, match.WhenStored}
	for i := range exceptions {
		exprs = append(exprs, exceptions[i].Match.When, exceptions[i].Match.WhenStored)
	}
	return exprs
}

func present(exprs []*Expr) []*Expr {
	return slices.DeleteFunc(exprs, func(expr *Expr) bool { return expr == nil })
}

// Uses reports whether one of the expressions has the name. Unlike Reads, this is known in a bundle too.
func Uses(exprs []*Expr, name string) bool {
	return slices.ContainsFunc(exprs, func(expr *Expr) bool {
		// The first test spares a bundle's other expressions from being parsed.
		return strings.Contains(expr.Source, name) && expr.Tree() != nil && expr.Tree().Uses(name)
	})
}

// Uses reports whether an expression of the program has the name.
func (p *Program) Uses(name string) bool {
	return slices.ContainsFunc(p.Mutations, func(m Mutation) bool { return Uses(m.Exprs(), name) }) ||
		slices.ContainsFunc(p.Policies, func(policy Policy) bool { return Uses(policy.Exprs(), name) })
}
