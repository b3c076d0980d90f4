package rego

import (
	"slices"

	"github.com/open-policy-agent/opa/v1/ast"

	"admitc.dev/admitc/compiler/internal/frontend/rego/expr"
)

// fewBranches is how many results may each get a copy of what follows, in order to stay known.
const fewBranches = 8

// single continues with the one value that p's results must agree on. If they do not, that is the given fault; without
// one they are known to agree.
func (t *translator) single(p plan, name, conflict string, k next) plan {
	faults, outcomes := only[fault](p), only[result](p)
	terms, allKnown := constants(results(outcomes))
	if allKnown {
		outcomes = t.byConstant(outcomes, terms)
		if len(results(outcomes)) == 1 {
			faults = t.beforeFirstResult(p)
		}
	}
	exclusive := loopDepth(outcomes) == 0 && (conflict == "" && allKnown || t.exclusive(outcomes))
	if exclusive && t.worthKeepingApart(results(outcomes)) {
		return either(faults, t.graft(outcomes, k))
	}

	built, s := t.built(outcomes)
	if built = factor(built); built == nil {
		return faults
	}
	// This spells each condition twice: to test for a result, and to pick it.
	if exclusive && !sharesLoops(built) {
		return either(faults, t.when(t.exists(built), func() plan { return t.shared(shaped(t.first(built).Named(name), s), k) }))
	}
	candidates := lister{translator: t, flatten: t.flatten, unordered: true}.list(built).Named(name)
	chosen := shaped(candidates.Index(expr.Int(0)).Named(name), s)
	rest := t.when(candidates.Len().Compare(">", expr.Int(0)), func() plan {
		var clash plan
		if !exclusive && conflict != "" {
			clash = t.faultIf(t.differ(candidates, s), conflict)
		}
		if allKnown && t.keepConstants {
			return either(clash, t.graft(outcomes, k))
		}
		return either(clash, t.shared(chosen, k))
	})
	return either(faults, wrap(share{node: candidates}, rest))
}

// sharesLoops reports whether a plan without loops of its own computes something that has them.
func sharesLoops(p plan) bool {
	if s, ok := p.(share); ok && s.node.Loops() && !s.node.Closed() {
		return true
	}
	if all, ok := p.(choice); ok {
		return slices.ContainsFunc(all, sharesLoops)
	}
	return bodyOf(p) != nil && sharesLoops(bodyOf(p))
}

func shaped(n *expr.Node, s shape) value {
	if known, ok := scalar(n).(constant); ok {
		return known
	}
	return dynamic{node: n, shape: s}
}

// differ tests whether a list has two unequal items.
func (t *translator) differ(list *expr.Node, item shape) *expr.Node {
	if !item.holdsSet() {
		item = shape{kinds: item.kinds} // texts that are inexact in the same way still tell equal values from others
	}
	return list.Exists("other", func(other *expr.Node) *expr.Node {
		return expr.Not(t.equal(dynamic{node: other, shape: item}, dynamic{node: list.Index(expr.Int(0)), shape: item}))
	})
}

// beforeFirstResult returns the faults of a rule that has only one possible value: OPA stops at its first success.
func (t *translator) beforeFirstResult(p plan) plan {
	var earlier, faults plan
	for _, branch := range branches(p) {
		if f := only[fault](branch); f != nil {
			faults = either(faults, t.when(expr.Not(t.exists(earlier)), func() plan { return f }))
		}
		earlier = either(earlier, branch)
	}
	return faults
}

// byConstant rewrites a plan whose results are the given constants to have each at most once, in order.
func (t *translator) byConstant(p plan, terms []*ast.Term) plan {
	candidates := map[string][]plan{}
	for _, branch := range branches(p) {
		own, _ := constants(results(branch))
		for _, term := range ast.NewSet(own...).Slice() {
			candidates[term.String()] = append(candidates[term.String()], mapLeaves(branch, func(leaf plan) plan {
				if leaf.(result).value.(constant).Compare(term.Value) != 0 {
					return nil
				}
				return leaf
			}))
		}
	}
	var plans []plan
	for _, term := range ast.NewSet(terms...).Slice() {
		condition := t.exists(either(candidates[term.String()]...))
		plans = append(plans, t.detached(func() plan { return t.given(condition, constant{term.Value}, yield) }))
	}
	return either(plans...)
}

// exclusive reports whether a plan without loops provably has at most one result.
func (t *translator) exclusive(p plan) bool {
	var conditions []*expr.Node
	for _, branch := range branches(p) {
		// An else is guarded by the failure of the branch as a whole.
		whole := t.exists(branch)
		for _, path := range paths(branch) {
			conditions = append(conditions, expr.And(expr.And(path.conditions...), whole))
		}
	}
	for i, a := range conditions {
		for _, b := range conditions[:i] {
			t.step()
			if !t.facts.Assume(a).Simplify(b).Same(expr.False) && !t.facts.Assume(b).Simplify(a).Same(expr.False) {
				return false
			}
		}
	}
	return true
}

// worthKeepingApart reports whether merging the values into one CEL expression would lose too much.
func (t *translator) worthKeepingApart(values []value) bool {
	var kinds expr.Kinds
	for _, v := range values {
		kinds |= t.kinds(v)
	}
	return len(values) <= 1 || kinds&set != 0 && kinds&expr.Array != 0 || slices.ContainsFunc(values, func(v value) bool {
		switch v := v.(type) {
		case constant:
			return t.keepConstants || t.kinds(v)&collections != 0 && len(values) <= fewBranches && t.unrollLimit > fewBranches
		case record:
			return v.partial != "" || t.keepConstants
		case tuple:
			return t.keepConstants
		case stream:
			return v.kind == expr.Object || t.keepConstants
		}
		return false
	})
}
