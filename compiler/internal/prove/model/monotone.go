package model

import (
	"github.com/google/cel-go/common/operators"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/effects"
	"admitc.dev/admitc/compiler/internal/lists"
	"admitc.dev/admitc/compiler/internal/prove/condition"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// ShrinksWith reports whether the read's condition can only turn false as the list loses items.
func (r *Read) ShrinksWith(list ir.Path) bool {
	within := r.scope()
	var isSubset, isMonotone func(n *celast.Node) bool
	isSubset = func(n *celast.Node) bool {
		if len(n.Binds()) == 1 && (n.IsCall("filter") || n.IsCall("map")) {
			return isSubset(n.Target) && !within.Mentions(celast.List(n.Args[1:]...), list)
		}
		return within.IsList(n, list)
	}
	isMonotone = func(n *celast.Node) bool {
		switch {
		case !within.Mentions(n, list):
			return true
		case n.IsCall(operators.LogicalAnd), n.IsCall(operators.LogicalOr):
			return lists.All(n.Args, isMonotone)
		case n.IsCall(operators.In):
			return isSubset(n.Args[1]) && !within.Mentions(n.Args[0], list)
		case n.IsCall("exists") && len(n.Args) == 2:
			return isSubset(n.Target) && !within.Mentions(n.Args[1], list)
		}
		return false
	}
	return r.Expr != nil && r.Use == effects.ForCondition && isMonotone(condition.SyntaxOf(r.Expr)) && !r.isOfExcuse()
}
