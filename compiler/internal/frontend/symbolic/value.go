// Package symbolic describes JSON that is known only when a request arrives, and
// writes questions about it as CEL.
//
// A Value is a decision tree. Its inner nodes are CEL conditions, and each leaf is
// a Term or a failure. So a front end can follow an interpreter case by case:
// constants fold, a missing field is a branch, and the CEL that results cannot fail.
package symbolic

import (
	"cmp"
	"slices"

	"admitc.dev/admitc/compiler/celast"
)

// Value is a Term, a failure, or a choice between two Values.
type Value struct {
	condition       *Node
	then, otherwise *Value

	term    Term
	failure failure
	// failing is CEL that fails as the value does, or the marker of a refusal.
	failing *Node
}

type failure int

const (
	none failure = iota
	missing
	broken
	refused
)

// Of is a Value that is always the term.
func Of(t Term) *Value { return &Value{term: t} }

// Missing is the failure to find a key, which Otherwise can catch.
func Missing(key string) *Value { return &Value{failure: missing, failing: Fail(key)} }

// Error is any other failure.
func Error(reason string) *Value { return &Value{failure: broken, failing: Fail(reason)} }

// Refused is a value that has no exact translation.
func Refused(format string, args ...any) *Value {
	return &Value{failure: refused, failing: Refuse(format, args...)}
}

// If chooses between two values.
func If(condition *Node, then, otherwise *Value) *Value {
	switch {
	case condition.IsBool(true):
		return then
	case condition.IsBool(false):
		return otherwise
	}
	if either := merged(then, otherwise); either != nil {
		return either
	}
	if then.condition != nil {
		if either := merged(then.otherwise, otherwise); either != nil {
			return If(And(condition, then.condition), then.then, either)
		}
	}
	if otherwise.condition != nil {
		if either := merged(then, otherwise.then); either != nil {
			return If(Or(condition, otherwise.condition), either, otherwise.otherwise)
		}
	}
	return &Value{condition: condition, then: then, otherwise: otherwise}
}

// merged returns a value that stands for both, if they differ at most in the types of one expression.
func merged(a, b *Value) *Value {
	switch {
	case a == b:
		return a
	case a.failure != b.failure || !a.condition.Same(b.condition):
		return nil
	case a.condition != nil:
		then, otherwise := merged(a.then, b.then), merged(a.otherwise, b.otherwise)
		if then == nil || otherwise == nil {
			return nil
		}
		return &Value{condition: a.condition, then: then, otherwise: otherwise}
	case a.failure != none:
		return a
	case a.term.node == nil || !a.term.node.Same(b.term.node) || a.term.Whole != b.term.Whole:
		return nil
	}
	either := a.term
	either.Type |= b.term.Type
	return Of(either)
}

func (v *Value) leaves(replace func(leaf *Value) *Value) *Value {
	if v.condition == nil {
		return replace(v)
	}
	return If(v.condition, v.then.leaves(replace), v.otherwise.leaves(replace))
}

// ThenAny goes on with each term, which may have several types. Failures stay.
func (v *Value) ThenAny(next func(Term) *Value) *Value {
	return v.leaves(func(leaf *Value) *Value {
		if leaf.failure != none {
			return leaf
		}
		return next(leaf.term)
	})
}

// Then goes on with each term, which has one type. Failures stay.
func (v *Value) Then(next func(Term) *Value) *Value {
	return v.ThenAny(func(t Term) *Value { return byType(t, next, merged, If) })
}

// byType asks for a result for each of the term's types, and tests the type only where the results differ.
func byType[R any](t Term, result func(Term) *R, merge func(a, b *R) *R, choose func(*Node, *R, *R) *R) *R {
	type group struct {
		types  []Type
		result *R
	}
	var groups []group
	for _, each := range t.Type.each() {
		found := group{[]Type{each}, result(t.narrowed(each))}
		index := slices.IndexFunc(groups, func(g group) bool { return merge(g.result, found.result) != nil })
		if index < 0 {
			groups = append(groups, found)
		} else {
			groups[index] = group{append(groups[index].types, each), merge(groups[index].result, found.result)}
		}
	}
	slices.SortStableFunc(groups, func(a, b group) int { return cmp.Compare(len(b.types), len(a.types)) })
	chosen := groups[0].result
	for _, g := range groups[1:] {
		tests := make([]*Node, len(g.types))
		for i, each := range g.types {
			tests[i] = t.Is(each)
		}
		chosen = choose(celast.Or(tests...), g.result, chosen)
	}
	return chosen
}

// Otherwise catches the failure to find a key.
func (v *Value) Otherwise(fallback *Value) *Value { return v.catch(fallback, missing) }

// Recover catches every failure.
func (v *Value) Recover(fallback *Value) *Value { return v.catch(fallback, missing, broken) }

func (v *Value) catch(fallback *Value, caught ...failure) *Value {
	return v.leaves(func(leaf *Value) *Value {
		if slices.Contains(caught, leaf.failure) {
			return fallback
		}
		return leaf
	})
}

// Given returns the value as it is where it is known to be a term that keep accepts, or nil if it never is.
func (v *Value) Given(keep func(Term) bool) *Value {
	if v.condition == nil {
		if v.failure == refused || v.failure == none && keep(v.term) {
			return v
		}
		return nil
	}
	then, otherwise := v.then.Given(keep), v.otherwise.Given(keep)
	if then == nil || otherwise == nil {
		return cmp.Or(then, otherwise)
	}
	return If(v.condition, then, otherwise)
}

// TestAny is the condition that holds gives for the value, which may have several types, or onFailure where it has none.
func (v *Value) TestAny(onFailure *Node, holds func(Term) *Node) *Node {
	switch {
	case v.condition != nil:
		return Choose(v.condition, v.then.TestAny(onFailure, holds), v.otherwise.TestAny(onFailure, holds))
	case v.failure == refused:
		return v.failing
	case v.failure != none:
		return onFailure
	}
	return holds(v.term)
}

// Test is TestAny for a question that is asked of one type at a time.
func (v *Value) Test(onFailure *Node, holds func(Term) *Node) *Node {
	same := func(a, b *Node) *Node {
		if a.Same(b) {
			return a
		}
		return nil
	}
	return v.TestAny(onFailure, func(t Term) *Node { return byType(t, holds, same, Choose) })
}

// Fails is the condition under which the value is a failure.
func (v *Value) Fails() *Node { return v.TestAny(True, func(Term) *Node { return False }) }

// Constant returns the value as plain JSON, if it is known.
func (v *Value) Constant() (any, bool) {
	if v.condition != nil || v.failure != none {
		return nil, false
	}
	return v.term.Constant()
}

// Types are those that the value may have.
func (v *Value) Types() Type {
	if v.condition != nil {
		return v.then.Types() | v.otherwise.Types()
	}
	return v.term.Type
}

// Node is CEL that gives the value, and fails where the value does.
func (v *Value) Node() *Node {
	if v.condition == nil {
		if v.failure != none {
			return v.failing
		}
		return v.term.Node()
	}
	then, otherwise := v.then.Node(), v.otherwise.Node()
	if v.otherwise.failure == missing && isPresenceOf(v.condition, then) {
		return then // which fails by itself
	}
	if types := v.Types(); types != String && types != Bool {
		if !isPath(then) || then.Kind == celast.LiteralKind {
			then = celast.Dyn(then)
		}
		if !isPath(otherwise) || otherwise.Kind == celast.LiteralKind {
			otherwise = celast.Dyn(otherwise)
		}
	}
	return celast.If(v.condition, then, otherwise)
}

// isPresenceOf reports whether a condition only asks for fields on the way to a path.
func isPresenceOf(condition, path *Node) bool {
	var tests []*Node
	for n := path; n != nil; n = n.Target {
		if name, named := n.Field(); named {
			tests = append(tests, HasKey(n.Target, celast.Literal(name)))
		}
	}
	return isPath(path) && !slices.ContainsFunc(condition.Conjuncts(), func(term *Node) bool {
		return !slices.ContainsFunc(tests, func(test *Node) bool { return test.Same(term) })
	})
}

// Size measures the value's expressions, and stops at about the limit.
func (v *Value) Size(limit int) int {
	switch {
	case limit <= 0:
		return 1
	case v.condition != nil:
		size := Size(v.condition, limit)
		size += v.then.Size(limit - size)
		return size + v.otherwise.Size(limit-size)
	case v.term.node != nil:
		return Size(v.term.node, limit)
	case v.term.items != nil:
		return v.term.items.size(limit)
	}
	return 1
}
