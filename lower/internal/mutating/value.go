package mutating

import (
	"maps"
	"slices"

	"github.com/google/cel-go/common/operators"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/runtime/ir"
	"admitc.dev/admitc/lower/internal/celgen"
)

func (e editor) value(value ir.Value) *node {
	switch {
	case value.Expr != nil:
		computed := wholeAsInt(e.names.Expr(value.Expr))
		if !mayBeNull(value.Expr.Tree()) {
			return computed
		}
		return checked(computed, `_0 != null`, "a computed value is null")
	case value.Map != nil:
		keys := slices.Sorted(maps.Keys(value.Map))
		parts := make([]*node, len(keys))
		for i, key := range keys {
			parts[i] = celgen.AsDyn(e.value(value.Map[key]))
		}
		return celast.Map(keys, parts)
	case value.List != nil:
		parts := make([]*node, len(value.List))
		for i, part := range value.List {
			parts[i] = celgen.AsDyn(e.value(part))
		}
		return celast.List(parts...)
	}
	return celast.Literal(value.Const)
}

// values gives the entries of a Merge, or the items of an AddAll or RemoveAll.
func (e editor) values() *node {
	switch {
	case e.Value.Expr == nil:
		return e.value(e.Value)
	case e.Op == ir.Merge:
		return checked(wholeAsInt(e.names.Expr(e.Value.Expr)), `type(_0) == map && _0.all(k, v, v != null)`, "the value is not a map, or holds a null")
	default:
		return checked(wholeAsInt(e.names.Expr(e.Value.Expr)), `type(_0) == list && !(null in _0)`, "the values are not a list, or hold a null")
	}
}

// checked gives the value if it passes the test, which is a snippet, and fails otherwise.
func checked(value *node, test, failure string) *node {
	return celgen.Let("value", value, func(value *node) *node {
		return celast.If(celast.Snippet(test, value), value, celgen.Fail(failure))
	})
}

// mayBeNull reports whether an expression can hand on a null from the object,
// which would read as "remove the field".
func mayBeNull(n *node) bool {
	switch {
	case n.IsCall(operators.Conditional):
		return mayBeNull(n.Args[1]) || mayBeNull(n.Args[2])
	case n.IsCall("dyn"):
		return mayBeNull(n.Args[0])
	case n.Kind == celast.SelectKind:
		return !neverNull(n)
	}
	return celgen.IsNull(n) || n.Kind == celast.IdentKind || n.Kind == celast.IndexKind || n.IsCall("orValue") || n.IsCall("value")
}

func neverNull(selection *node) bool {
	// A mutation's own variables are written out, so this is a value that has been checked, or a row of a table.
	return celgen.IsVariable(selection) || celgen.IsVariable(selection.Target) || slices.Contains([]string{
		"object.metadata.name", "object.metadata.namespace", "request.name", "request.namespace", "request.userInfo.username",
	}, selection.String())
}

// mayFail reports whether an edit can fail on an object of the right shape.
func mayFail(edit ir.Edit) bool {
	_, isConstant := constant(edit.Value)
	checksType := edit.Op == ir.Merge || edit.Op == ir.AddAll || edit.Op == ir.RemoveAll
	return slices.ContainsFunc(edit.Exprs(), func(expr *ir.Expr) bool {
		isLiteral := isConstant && expr == edit.Value.Expr
		return checksType || !isLiteral && (!expr.Total || mayBeNull(expr.Tree()))
	})
}

// constant returns a value that is written out, or is an expression that only names one, as a param does.
func constant(value ir.Value) (any, bool) {
	if value.Expr != nil {
		switch literal := value.Expr.Tree().Value; literal.(type) {
		case string, bool, int64:
			return literal, true
		}
	}
	return value.Const, value.IsConst()
}
