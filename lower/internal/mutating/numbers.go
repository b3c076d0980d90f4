package mutating

import (
	"slices"

	"github.com/google/cel-go/common/operators"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/lower/internal/celgen"
)

var (
	arithmetic = []string{operators.Add, operators.Subtract, operators.Multiply, operators.Divide, operators.Negate}
	// numberFunctions may give a double or a uint.
	numberFunctions = []string{"double", "uint", "asApproximateFloat", "sum"}
)

// wholeAsInt makes an int of each whole double and each uint that a value's expression computes. JSON has only
// numbers, so that is what the evaluator's next step reads, and the server's next invocation.
func wholeAsInt(n *node) *node {
	same := func(part *node) *node { return part }
	last := len(n.Args) - 1
	switch {
	case mayNotBeInt(n):
		return celgen.Let("n", n, func(number *node) *node {
			return celast.Snippet(`type(_0) == uint || type(_0) == double && _0 > -9e18 && _0 < 9e18 && _0 == double(int(_0)) ? dyn(int(_0)) : _0`, number)
		})
	case n.Kind == celast.ListKind, n.Kind == celast.MapKind, n.IsCall(operators.Conditional), n.IsCall(operators.Add), n.IsCall("dyn"), n.IsCall("orValue"):
		rewritten := n.MapParts(same, wholeAsInt)
		if rewritten != n && (n.Kind == celast.ListKind || n.Kind == celast.MapKind) { // whose parts must have one type
			return rewritten.MapParts(same, celgen.AsDyn)
		}
		return rewritten
	case n.IsCall("map"), n.IsCall("transformList"), n.IsCall("transformMap"), n.IsCall("transformMapEntry"):
		if body := wholeAsInt(n.Args[last]); body != n.Args[last] {
			return n.Target.Call(n.Name, append(slices.Clone(n.Args[:last]), body)...)
		}
	case n.Kind == celast.IndexKind && !n.Optional:
		return n.MapParts(wholeAsInt, same)
	}
	return n
}

// mayNotBeInt reports whether the node may compute a number of another type. Both sides of an operator have one type.
func mayNotBeInt(n *node) bool {
	switch n.Value.(type) {
	case float64, uint64:
		return true
	}
	if !slices.ContainsFunc(arithmetic, n.IsCall) {
		return slices.ContainsFunc(numberFunctions, n.IsCall)
	}
	return !slices.ContainsFunc(n.Args, func(operand *node) bool { return !mayNotBeInt(operand) && !isOfAnyType(operand) })
}

func isOfAnyType(n *node) bool {
	if n.IsCall("orValue") || n.IsCall("dyn") {
		return mayNotBeInt(n.Args[0]) || isOfAnyType(n.Args[0])
	}
	return n.Kind == celast.IdentKind || n.Kind == celast.SelectKind || n.Kind == celast.IndexKind || n.IsCall(operators.Conditional)
}
