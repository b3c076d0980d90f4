package celopt

import (
	"slices"

	"github.com/google/cel-go/common/operators"

	"admitc.dev/admitc/compiler/celast"
)

// mapOperands is MapParts that leaves the argument of has() a selection, which is all that has() takes.
func mapOperands(n *node, mapTarget, mapArg func(*node) *node) *node {
	if n.IsCall(operators.Has) && n.Target == nil {
		return n.MapParts(nil, func(selection *node) *node { return selection.MapParts(mapArg, mapArg) })
	}
	return n.MapParts(mapTarget, mapArg)
}

func isConditional(n *node) bool { return n.IsCall(operators.Conditional) }

// isLoop reports whether the node is a macro that may evaluate its arguments more than once.
func isLoop(n *node) bool {
	return n.Binds() != nil && (n.Target.Kind != celast.ListKind || len(n.Target.Args) > 1)
}

// isConstant reports whether the node is one that CEL builds once, when it compiles the expression.
func isConstant(n *node) bool {
	if n.Kind == celast.ListKind || n.Kind == celast.MapKind || n.IsCall("dyn") {
		return !slices.ContainsFunc(n.Args, func(arg *node) bool { return !isConstant(arg) })
	}
	return n.Kind == celast.LiteralKind
}

var (
	predicates = []string{
		operators.Equals, operators.NotEquals, operators.Less, operators.LessEquals, operators.Greater, operators.GreaterEquals,
		operators.LogicalAnd, operators.LogicalOr, operators.LogicalNot, operators.In, operators.Has, operators.All,
		operators.Exists, operators.ExistsOne, "hasValue", "startsWith", "endsWith", "contains", "matches",
	}
	// plainFunctions give JSON, whatever they are given.
	plainFunctions = []string{
		"size", "string", "int", "double", "join", "split", "replace", "substring", "find", "findAll", "lowerAscii", "upperAscii",
		"trim", "indexOf", "lastIndexOf", "format", "dyn",
	}
	// transparent functions give JSON if all that they are given is.
	transparent = []string{
		operators.Conditional, operators.Add, operators.Subtract, operators.Multiply, operators.Divide, operators.Modulo,
		operators.Negate, "map", "filter", "transformList", "min", "max", "sum",
	}
)

// IsPredicate reports whether the node's form shows that it has the type bool.
func IsPredicate(n *celast.Node) bool {
	if n.Kind == celast.CommentKind {
		return IsPredicate(n.Target)
	}
	return n.IsBool(true) || n.IsBool(false) || n.Kind == celast.CallKind && slices.Contains(predicates, n.Name)
}

// isPlain reports whether the node is known to give JSON. Only those types survive in a variable: an optional, a
// quantity or a JSONPatch would come out as dyn.
func isPlain(n *node) bool {
	switch {
	case IsPredicate(n), n.Kind == celast.CallKind && slices.Contains(plainFunctions, n.Name):
		return true
	case n.IsCall("orValue"):
		return isPlain(n.Args[0])
	case n.Optional, n.Kind == celast.MaybeKind, n.Kind == celast.StructKind, n.Kind == celast.CallKind && !slices.Contains(transparent, n.Name):
		return false
	}
	return (n.Target == nil || isPlain(n.Target)) && !slices.ContainsFunc(n.Args, func(arg *node) bool { return !isPlain(arg) })
}
