package celopt

import (
	"slices"

	"github.com/google/cel-go/common/operators"

	"admitc.dev/admitc/compiler/celast"
)

// Simplify rewrites what composing leaves behind into what a person would write. It knows no types, so it drops an
// operand only where CEL ignores that operand's failure too.
func Simplify(n *celast.Node) *celast.Node {
	n = mapOperands(n, Simplify, Simplify)
	switch {
	case n.Kind != celast.CallKind || n.Target != nil:
	case n.Name == "dyn" && len(n.Args) == 1 && n.Args[0].IsCall("dyn"):
		return n.Args[0]
	case n.Name == operators.LogicalNot:
		return negation(n)
	case n.Name == operators.LogicalAnd:
		return junction(n, n.Conjuncts(), celast.And)
	case n.Name == operators.LogicalOr:
		return junction(n, memberships(n.Disjuncts()), celast.Or)
	case n.Name == operators.Conditional:
		return choice(n)
	case n.Name == operators.Add:
		return concatenation(n)
	}
	return n
}

func negation(n *node) *node {
	switch operand := n.Args[0]; {
	case operand.IsCall(operators.LogicalNot) && IsPredicate(operand.Args[0]):
		return operand.Args[0]
	case operand.IsCall(operators.Equals), operand.IsCall(operators.NotEquals), operand.Kind == celast.LiteralKind:
		return celast.Not(operand)
	}
	return n
}

// junction drops the constant terms of && or ||, and those that stand earlier too.
func junction(n *node, terms []*node, join func(...*node) *node) *node {
	var kept []*node
	for _, term := range terms {
		if !slices.ContainsFunc(kept, term.Same) {
			kept = append(kept, term)
		}
	}
	// Alone, a term that is no bool would not fail.
	if joined := join(kept...); IsPredicate(joined) && len(kept) <= longestJunction {
		return joined
	}
	return n
}

// longestJunction keeps the grouping of a chain that would otherwise be too deep to walk cheaply.
const longestJunction = 200

// memberships turns neighbours such as x == "a" || x == "b" into x in ["a", "b"], which is a look-up in a set.
func memberships(terms []*node) []*node {
	var merged []*node
	for _, term := range terms {
		if last := len(merged) - 1; last >= 0 {
			subject, these := stringChoices(merged[last])
			if other, those := stringChoices(term); subject != nil && other != nil && subject.Same(other) {
				merged[last] = celast.In(subject, celast.List(slices.Concat(these, those)...))
				continue
			}
		}
		merged = append(merged, term)
	}
	return merged
}

// stringChoices takes apart a test that subject is one of some strings.
func stringChoices(n *node) (subject *node, choices []*node) {
	switch {
	case n.IsCall(operators.Equals) && isString(n.Args[1]):
		return n.Args[0], n.Args[1:]
	case n.IsCall(operators.In) && isStringList(n.Args[1]):
		return n.Args[0], n.Args[1].Args
	}
	return nil, nil
}

func isString(n *node) bool {
	_, ok := n.Value.(string)
	return ok
}

func isStringList(n *node) bool {
	return n.Kind == celast.ListKind && len(n.Args) > 0 && !slices.ContainsFunc(n.Args, func(item *node) bool { return !isString(item) })
}

func choice(n *node) *node {
	switch condition, then, otherwise := n.Args[0], n.Args[1], n.Args[2]; {
	case then.IsBool(true) && otherwise.IsBool(false) && IsPredicate(condition):
		return condition
	case then.IsBool(false) && otherwise.IsBool(true):
		return negation(celast.Call(operators.LogicalNot, condition))
	case condition.IsCall(operators.LogicalNot) && IsPredicate(condition.Args[0]) && len(otherwise.Args) == 0:
		return celast.If(condition.Args[0], otherwise, then)
	}
	return n
}

// concatenation joins string constants that stand side by side.
func concatenation(n *node) *node {
	left := n.Args[0]
	right, ok := n.Args[1].Value.(string)
	switch {
	case ok && isString(left):
		return celast.Literal(left.Value.(string) + right)
	case ok && left.IsCall(operators.Add) && isString(left.Args[1]):
		return celast.Add(left.Args[0], celast.Literal(left.Args[1].Value.(string)+right))
	}
	return n
}
