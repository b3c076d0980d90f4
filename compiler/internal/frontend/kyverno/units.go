package kyverno

import (
	"k8s.io/apimachinery/pkg/api/resource"

	"admitc.dev/admitc/compiler/celast"
	sym "admitc.dev/admitc/compiler/internal/frontend/symbolic"
)

// Kyverno compares two strings as durations if both are, or else as quantities if both are.

// durationSyntax is Go's, but for numbers that might overflow.
const durationSyntax = `^[-+]?((\d{1,6}(\.\d*)?|\.\d+)h|(\d{1,8}(\.\d*)?|\.\d+)(ns|us|µs|μs|ms|s|m))+$`

// isDuration does not count "0".
func isDuration(n *celast.Node) *celast.Node { return sym.Matches(n, durationSyntax) }

func isQuantity(n *celast.Node) *celast.Node {
	if known, ok := n.Value.(string); ok {
		_, err := resource.ParseQuantity(known)
		return celast.Literal(err == nil)
	}
	return celast.Call("isQuantity", n)
}

func byQuantity(order string, a, b, otherwise *celast.Node) *celast.Node {
	compared := celast.Call(order, celast.Snippet("quantity(_0).compareTo(quantity(_1))", a, b), celast.Literal(0))
	return sym.Choose(sym.And(isQuantity(a), isQuantity(b)), compared, otherwise)
}

// byDuration takes a number beside a duration as seconds.
func byDuration(order string, a, b sym.Term, otherwise *celast.Node) *celast.Node {
	applies, sides := celast.Literal(a.Type == sym.String || b.Type == sym.String), []*celast.Node(nil)
	for _, t := range []sym.Term{a, b} {
		switch t.Type {
		case sym.String:
			applies, sides = sym.And(applies, isDuration(t.Node())), append(sides, celast.Call("duration", t.Node()))
		case sym.Number:
			sides = append(sides, celast.Snippet(`duration(string(int(_0)) + "s")`, t.Node()))
		default:
			return otherwise
		}
	}
	return sym.Choose(applies, celast.Call(order, sides...), otherwise)
}
