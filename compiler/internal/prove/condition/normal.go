package condition

import (
	"cmp"
	"slices"
	"strings"

	"github.com/google/cel-go/common/operators"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/celast/celopt"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// SyntaxOf returns an expression's tree, in the form in which most of it reads as tests.
func SyntaxOf(expr *ir.Expr) *celast.Node {
	return rewritten(expr, func(n *celast.Node) *celast.Node { return cmp.Or(distributed(n), unwrapped(n), speltOut(n)) })
}

func rewritten(expr *ir.Expr, replace func(*celast.Node) *celast.Node) *celast.Node {
	tree := cmp.Or(expr.Tree(), celast.Call("unparsed")) // of which nothing will be known
	return celast.Rewrite(tree, func(n *celast.Node, _ celast.Bound) *celast.Node { return replace(n) })
}

// distributed turns (a + b).exists(…) into a.exists(…) || b.exists(…), and likewise
// all, where the lists cannot fail. That is how containers is written out.
func distributed(n *celast.Node) *celast.Node {
	if !n.IsCall("exists") && !n.IsCall("all") || len(n.Args) != 2 || n.Target == nil || !n.Target.IsCall(operators.Add) {
		return nil
	}
	var terms []*celast.Node
	for _, list := range summands(n.Target) {
		if !list.IsCall("orValue") {
			return nil
		}
		terms = append(terms, list.Call(n.Name, n.Args...))
	}
	if n.Name == "all" {
		return celast.And(terms...)
	}
	return celast.Or(terms...)
}

func summands(n *celast.Node) []*celast.Node {
	if !n.IsCall(operators.Add) {
		return []*celast.Node{n}
	}
	return slices.Concat(summands(n.Args[0]), summands(n.Args[1]))
}

// unwrapped turns x.optMap(v, test).orValue(false) into x.hasValue() && test, with x.value() for v.
func unwrapped(n *celast.Node) *celast.Node {
	if !n.IsCall("orValue") || !n.Args[0].IsBool(false) || len(n.Target.Binds()) != 1 || !strings.HasPrefix(n.Target.Name, "opt") {
		return nil
	}
	optional, name, test := n.Target.Target, n.Target.Args[0].Name, n.Target.Args[1]
	if n.Target.IsCall("optFlatMap") && isOptionalOf(test) {
		test = test.Args[0]
	}
	if !celopt.IsPredicate(test) {
		return nil
	}
	return celast.And(optional.Call("hasValue"), celast.Substitute(test, map[string]*celast.Node{name: optional.Call("value")}))
}

func isOptionalOf(n *celast.Node) bool {
	return n.IsCall("of") && n.Target != nil && n.Target.IsIdent("optional")
}
