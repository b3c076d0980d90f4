// Package celgen builds the CEL that validating and mutating policies share.
//
// The IR's names are all of type dyn, while an API server gives types to some,
// and refuses to mix types. So what this package hands out is dyn unless it says
// otherwise, and null stands for a value that is absent.
package celgen

import (
	"slices"

	"github.com/google/cel-go/common/operators"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// Node is an expression.
type Node = celast.Node

// The names and constants that all generated code uses.
var (
	Object    = celast.Ident(ir.VarObject)
	OldObject = celast.Ident(ir.VarOldObject)
	Request   = celast.Ident(ir.VarRequest)
	Null      = celast.Literal(nil)
	True      = celast.Literal(true)
	False     = celast.Literal(false)
	EmptyList = celast.List()
	EmptyMap  = celast.Map(nil, nil)

	namespaceObject = celast.Dyn(celast.Ident(ir.VarNamespace))
)

// Names says what the names in a spec's expression stand for. A nil field
// leaves its name as it is.
type Names struct {
	Object, Item, Parent *Node
	// Variables has a policy's variables, by the names that the IR gives them.
	Variables map[string]*Node
}

// Expr translates an expression of the IR for the API server.
func (n Names) Expr(expr *ir.Expr) *Node {
	replacements := map[string]*Node{ir.VarRequest: celast.Dyn(Request), ir.VarNamespace: namespaceObject}
	for name, node := range map[string]*Node{ir.VarObject: n.Object, ir.VarItem: n.Item, ir.VarParent: n.Parent} {
		if node != nil {
			replacements[name] = node
		}
	}
	return celast.Substitute(n.expand(expr.Tree()), replacements)
}

// Loop translates the list that a check walks. A map's entries come in any order,
// which shows only in the text: sorting them needs a newer server, and quadratic time.
func (n Names) Loop(expr *ir.Expr) *Node {
	if list := expr.Tree(); list.IsCall("map") && list.Target.IsCall(ir.FuncSortedKeys) {
		expr = ir.NewExpr(list.Target.Args[0].Call("map", list.Args...))
	}
	return AsDyn(n.Expr(expr))
}

// Condition is Expr, and true where there is no expression.
func (n Names) Condition(expr *ir.Expr) *Node {
	if expr == nil {
		return True
	}
	return n.Expr(expr)
}

// labelValue cuts first, so that its cost does not grow with the text.
const labelValue = `_0.find("(?s)^.{0,63}").split("").map(c, c.matches("[A-Za-z0-9._-]") ? c : "-").join("")
	.find("[A-Za-z0-9](.*[A-Za-z0-9])?")`

// sortedKeys ranks each key by how many are smaller, since Kubernetes' CEL may lack sort.
const sortedKeys = `[dyn(_0).map(k, k)].map(keys, [keys.transformMapEntry(i, k, {keys.filter(other, other < k).size(): k})]
	.map(ranked, keys.transformList(i, k, ranked[i]))[0])[0]`

// expand spells out the IR's own functions, and gives variables their emitted names.
func (n Names) expand(root *Node) *Node {
	return celast.Rewrite(root, func(node *Node, bound celast.Bound) *Node {
		if node.IsCall(ir.FuncLabelValue) && node.Target == nil {
			return celast.Snippet(labelValue, n.expand(node.Args[0]))
		}
		if node.IsCall(ir.FuncImageRef) && node.Target == nil {
			return imageRef(n.expand(node.Args[0]))
		}
		if node.IsCall(ir.FuncSortedKeys) && node.Target == nil {
			return celast.Snippet(sortedKeys, n.expand(node.Args[0]))
		}
		name, selects := node.Field()
		if !selects || !node.Target.IsIdent(ir.VarVariables) || bound.Has(ir.VarVariables) || n.Variables[name] == nil {
			return nil
		}
		renamed := *n.Variables[name]
		renamed.Optional = node.Optional
		return &renamed
	})
}

// Get reads fields in turn, and gives null if one is absent.
func Get(from *Node, fields ...string) *Node { return GetOr(from, fields, Null) }

// GetOr is Get with another fallback.
func GetOr(from *Node, fields []string, fallback *Node) *Node {
	if len(fields) == 0 {
		return from
	}
	if IsGet(from) {
		from = from.Target
	}
	found := from.Find(fields...)
	if found.Kind == celast.IndexKind { // the checker would give it the fallback's type
		fallback = celast.Dyn(fallback)
	}
	return found.Call("orValue", fallback)
}

// IsGet reports whether the node reads a field, and gives null if that is absent.
func IsGet(n *Node) bool {
	if !n.IsCall("orValue") {
		return false
	}
	fallback := n.Args[0]
	return IsNull(fallback) || (fallback.IsCall("dyn") && IsNull(fallback.Args[0]))
}

// IsNull reports whether the node is the literal null.
func IsNull(n *Node) bool { return n.Kind == celast.LiteralKind && n.Value == nil }

// Absent is value == null.
func Absent(value *Node) *Node { return celast.Equals(value, Null) }

// Present is value != null.
func Present(value *Node) *Node { return celast.Not(Absent(value)) }

// Differ is a != b.
func Differ(a, b *Node) *Node { return celast.Not(celast.Equals(a, b)) }

// OneOf tests that the value is among the constants, of which there is one at least.
func OneOf[T ~string](value *Node, constants ...T) *Node {
	texts := make([]string, len(constants))
	for i, constant := range constants {
		texts[i] = string(constant)
	}
	if len(texts) == 1 {
		return celast.Equals(value, celast.Literal(texts[0]))
	}
	return celast.In(value, celast.Literal(texts))
}

// Then is first && second, but fails whenever first does. With && a false second
// term would hide that, so it is used only where first is total.
func Then(first *Node, total bool, second *Node) *Node {
	if total || second.IsBool(true) {
		return celast.And(first, second)
	}
	return celast.If(first, second, False)
}

// Fail is an expression that fails with the text. CEL has no better way to raise an error.
func Fail(text string) *Node { return celast.Snippet(`dyn({})[_0]`, celast.Literal(text)) }

// AsDyn gives the node the type dyn, and adds nothing where its form shows that it has it.
func AsDyn(n *Node) *Node {
	if isDyn(n) {
		return n
	}
	return celast.Dyn(n)
}

func isDyn(n *Node) bool {
	switch {
	case n.Kind == celast.IdentKind:
		return n.Name != ir.VarRequest
	case n.Kind == celast.IndexKind && isLet(n.Target):
		return isDyn(n.Target.Args[len(n.Target.Args)-1])
	case n.Kind == celast.SelectKind, n.Kind == celast.IndexKind, n.Kind == celast.CommentKind:
		return isDyn(n.Target)
	case n.IsCall("orValue"):
		return isDyn(n.Args[0]) || (n.Target.Kind == celast.SelectKind && isDyn(n.Target))
	case n.IsCall(operators.Conditional):
		return isDyn(n.Args[1]) || isDyn(n.Args[2])
	}
	return n.IsCall("dyn")
}

var predicates = []string{
	operators.Equals, operators.NotEquals, operators.Less, operators.LessEquals, operators.Greater, operators.GreaterEquals,
	operators.LogicalAnd, operators.LogicalOr, operators.LogicalNot, operators.In, operators.Has, operators.All,
	operators.Exists, "hasValue", "startsWith", "endsWith", "matches",
}

// AsBool gives a condition the type bool, which the API server wants of a whole expression.
func AsBool(n *Node) *Node {
	if n.IsBool(true) || n.IsBool(false) || slices.ContainsFunc(predicates, n.IsCall) {
		return n
	}
	return celast.Equals(n, True)
}
