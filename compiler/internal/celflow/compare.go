package celflow

import (
	"fmt"
	"slices"

	"github.com/google/cel-go/common/operators"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/kube"
)

var orderings = []string{operators.Less, operators.LessEquals, operators.Greater, operators.GreaterEquals}

func isEquality(n *celast.Node) bool {
	return n.IsCall(operators.Equals) || n.IsCall(operators.NotEquals)
}

func isComparison(n *celast.Node) bool { return isEquality(n) || slices.Contains(orderings, n.Name) }

func (a *analysis) compare(n *celast.Node, scope Scope) {
	for i, side := range n.Args {
		shape, other := a.shape(side, scope), n.Args[1-i]
		switch {
		case other.Kind != celast.LiteralKind:
			a.read(shape)
		case other.Value == nil:
			a.test(shape)
		default:
			a.read(shape)
			if side.IsCall("orValue") && isEquality(n) && side.Args[0].Same(other) == n.IsCall(operators.NotEquals) {
				a.noteTested(shape, true) // the comparison is false for the fallback
			}
			// A fallback or a branch may well be of another type than the field.
			if side.Kind != celast.CallKind {
				a.compareTypes(n, shape, other)
			}
		}
	}
}

func (a *analysis) compareTypes(comparison *celast.Node, shape Shape, literal *celast.Node) {
	for _, place := range shape.Places {
		held := place.Schema.Type
		switch {
		case Fits(literalType(literal), inCEL(held)), held == kube.Int && literalType(literal) == kube.Number:
			a.Faults[comparison] = ""
		case held == kube.Quantity:
			a.fault(comparison, fmt.Sprintf("%s is a quantity, which CEL sees as a string; compare quantity(…) values", place))
		default:
			a.fault(comparison, fmt.Sprintf("%s has type %s, and cannot be compared with %s", place, held, literal))
		}
	}
}

func literalType(n *celast.Node) kube.Type {
	switch n.Value.(type) {
	case string:
		return kube.String
	case bool:
		return kube.Bool
	case int64, uint64:
		return kube.Int
	case float64:
		return kube.Number
	}
	return kube.Any
}

// inCEL is the type that an expression sees.
func inCEL(held kube.Type) kube.Type {
	switch held {
	case kube.Quantity:
		return kube.String
	case kube.Object:
		return kube.Map
	default:
		return held
	}
}

// Fits reports whether a value of one type may be what a field of another holds.
func Fits(value, field kube.Type) bool {
	switch {
	case value == kube.Any, field == kube.Any, inCEL(value) == inCEL(field):
		return true
	case value == kube.IntOrString:
		return Fits(kube.Int, field) || Fits(kube.String, field)
	case field == kube.IntOrString:
		return value == kube.Int || inCEL(value) == kube.String
	case field == kube.Quantity:
		return value == kube.Int || value == kube.Number
	}
	return field == kube.Number && value == kube.Int
}
