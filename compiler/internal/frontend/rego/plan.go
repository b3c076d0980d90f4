package rego

import (
	"fmt"
	"slices"

	"admitc.dev/admitc/compiler/internal/frontend/rego/expr"
)

// A plan describes the results of some Rego in terms of the request. The nil plan has none.
type plan interface{ isPlan() }

// A next builds the plan for whatever follows, given a value. It is called once for each branch that gets that far.
type next func(value) plan

// A result is a leaf.
type result struct{ value value }

// A fault is a leaf at which evaluation stops with an error, which Gatekeeper reports as the only violation.
type fault struct{ message string }

// A guard has the results of its body if the condition holds.
type guard struct {
	condition *expr.Node
	body      plan
}

// A share says that node is safe to compute at this point, and that the body may use it several times.
type share struct {
	node *expr.Node
	body plan
}

// A loop has the results of its body for each item of a list or a map.
type loop struct {
	*iteration
	body plan
}

type iteration struct {
	over      *expr.Node
	kinds     expr.Kinds // that over may have
	key, item *expr.Node
	sorted    bool   // a map's keys must come in order
	inexact   []site // why a list's order may differ from OPA's
}

// A choice has the results of all its branches.
type choice []plan

func (result) isPlan() {}
func (fault) isPlan()  {}
func (guard) isPlan()  {}
func (share) isPlan()  {}
func (loop) isPlan()   {}
func (choice) isPlan() {}

func yield(v value) plan { return result{v} }

func succeed() plan { return result{yes} }

// faultPrefix starts the message of every fault.
const faultPrefix = "Rego evaluation failed: "

func (t *translator) fault(reason string) plan {
	return fault{fmt.Sprintf("%sline %d: %s", faultPrefix, t.at.Row, reason)}
}

// faultIf is a plan that only faults. It can stand beside the plan for the normal case, which a fault overrides.
func (t *translator) faultIf(condition *expr.Node, reason string) plan {
	return t.when(condition, func() plan { return t.fault(reason) })
}

func either(plans ...plan) plan {
	var all choice
	for _, p := range plans {
		all = append(all, branches(p)...)
	}
	switch len(all) {
	case 0:
		return nil
	case 1:
		return all[0]
	}
	return all
}

func branches(p plan) []plan {
	switch p := p.(type) {
	case nil:
		return nil
	case choice:
		return p
	}
	return []plan{p}
}

// when guards the plan that body builds. That is not called if the condition is known to fail.
func (t *translator) when(condition *expr.Node, body func() plan) plan {
	t.step()
	if condition = t.facts.Simplify(condition); condition.Same(expr.False) {
		return nil
	}
	if condition.Same(expr.True) {
		return body()
	}
	defer func(before *expr.Facts) { t.facts = before }(t.facts)
	t.facts = t.facts.Assume(condition)
	p := body()
	for _, term := range slices.Backward(condition.Conjuncts()) {
		p = wrap(guard{condition: term}, p)
	}
	return p
}

// given passes v on if the condition holds.
func (t *translator) given(condition *expr.Node, v value, k next) plan {
	return t.when(condition, func() plan { return k(v) })
}

// shared passes on a value that took work to compute.
func (t *translator) shared(v value, k next) plan {
	if d, ok := v.(dynamic); ok {
		return t.sharing(d.node, func() plan { return k(v) })
	}
	return k(v)
}

func (t *translator) sharing(n *expr.Node, body func() plan) plan {
	if slices.Contains(t.shares, n.ID()) {
		return body()
	}
	t.shares = append(t.shares, n.ID())
	defer func() { t.shares = t.shares[:len(t.shares)-1] }()
	return wrap(share{node: n}, body())
}

// inside builds the body of a loop.
func (t *translator) inside(it *iteration, body func() plan) plan {
	t.loops = append(t.loops, it.over.ID())
	defer func() { t.loops = t.loops[:len(t.loops)-1] }()
	return wrap(loop{iteration: it}, body())
}

// bodyOf returns what is under a guard, a share or a loop.
func bodyOf(p plan) plan {
	switch p := p.(type) {
	case guard:
		return p.body
	case share:
		return p.body
	case loop:
		return p.body
	}
	return nil
}

// wrap returns a guard, share or loop with another body.
func wrap(head, body plan) plan {
	if body == nil {
		return nil
	}
	switch head := head.(type) {
	case guard:
		return guard{head.condition, body}
	case share:
		return share{head.node, body}
	case loop:
		return loop{head.iteration, body}
	}
	return body
}

// graft continues each of p's results with k.
func (t *translator) graft(p plan, k next) plan {
	rest := func() plan { return t.graft(bodyOf(p), k) }
	switch p := p.(type) {
	case result:
		return k(p.value)
	case guard:
		return t.when(p.condition, rest)
	case share:
		return t.sharing(p.node, rest)
	case loop:
		return t.inside(p.iteration, rest)
	case choice:
		return mapBranches(p, func(branch plan) plan { return t.graft(branch, k) })
	}
	return p
}

func mapBranches(p plan, f func(plan) plan) plan {
	var mapped []plan
	for _, branch := range branches(p) {
		mapped = append(mapped, f(branch))
	}
	return either(mapped...)
}

// mapLeaves replaces each result and fault.
func mapLeaves(p plan, f func(plan) plan) plan {
	switch p.(type) {
	case result, fault:
		return f(p)
	case guard, share, loop:
		return wrap(p, mapLeaves(bodyOf(p), f))
	}
	return mapBranches(p, func(branch plan) plan { return mapLeaves(branch, f) })
}

// only keeps the leaves of one type.
func only[Leaf plan](p plan) plan {
	return mapLeaves(p, func(leaf plan) plan {
		if _, ok := leaf.(Leaf); ok {
			return leaf
		}
		return nil
	})
}

// A path leads to a result.
type path struct {
	conditions []*expr.Node
	loops      []*iteration
	value      value
}

func paths(p plan) []path {
	var found []path
	var walk func(plan, path)
	walk = func(p plan, at path) {
		switch p := p.(type) {
		case result:
			at.value = p.value
			found = append(found, at)
		case guard:
			at.conditions = append(slices.Clip(at.conditions), p.condition)
		case loop:
			at.loops = append(slices.Clip(at.loops), p.iteration)
		case choice:
			for _, branch := range p {
				walk(branch, at)
			}
		}
		if body := bodyOf(p); body != nil {
			walk(body, at)
		}
	}
	walk(p, path{})
	return found
}

func results(p plan) []value {
	var values []value
	for _, path := range paths(p) {
		values = append(values, path.value)
	}
	return values
}

// loopDepth returns how deep the loops around p's results nest.
func loopDepth(p plan) int {
	depth := 0
	for _, path := range paths(p) {
		depth = max(depth, len(path.loops))
	}
	return depth
}
