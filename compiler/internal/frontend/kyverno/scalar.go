package kyverno

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/google/cel-go/common/operators"
	"k8s.io/apimachinery/pkg/api/resource"

	"admitc.dev/admitc/compiler/celast"
	sym "admitc.dev/admitc/compiler/internal/frontend/symbolic"
)

// matchesScalar holds a value of one type to a pattern that is no list or map.
func matchesScalar(value sym.Term, pattern any) *celast.Node {
	switch pattern := pattern.(type) {
	case string:
		return matchesText(value, pattern)
	case bool:
		return sym.Equal(value, sym.Constant(pattern))
	case nil:
		return sym.Or(sym.Equal(value, sym.Constant(nil)), sym.Equal(value, sym.Constant(false)), sym.Equal(value, sym.Constant("")), sym.Equal(value, sym.Constant(0.0)))
	}
	return asNumber(value, func(n sym.Term) *celast.Node { return sym.Equal(n, sym.Constant(pattern)) })
}

// matchesText reads alternatives, joined by |, of tests, joined by &.
func matchesText(value sym.Term, pattern string) *celast.Node {
	some := sym.False
	for alternative := range strings.SplitSeq(pattern, "|") {
		all := sym.True
		for test := range strings.SplitSeq(alternative, "&") {
			all = sym.And(all, passesTest(value, strings.Trim(test, " ")))
		}
		some = sym.Or(some, all)
	}
	// A string also matches a pattern that is that very string.
	if itself := sym.Constant(pattern); value.Type == sym.String && value.Node().Kind != celast.LiteralKind && !matchesText(itself, pattern).IsBool(true) {
		return sym.Or(some, sym.Equal(value, itself))
	}
	return some
}

var (
	rangeSyntax = regexp.MustCompile(`^([-+]?\d+(?:\.\d+)?[A-Za-z]*)(!?)-([-+]?\d+(?:\.\d+)?[A-Za-z]*)$`)
	prefixes    = [][2]string{{">=", operators.GreaterEquals}, {"<=", operators.LessEquals}, {">", operators.Greater}, {"<", operators.Less}, {"!", operators.NotEquals}}
)

func passesTest(value sym.Term, test string) *celast.Node {
	for _, prefix := range prefixes {
		if operand, found := strings.CutPrefix(test, prefix[0]); found && len(test) > 1 {
			return compare(prefix[1], value, strings.TrimSpace(operand))
		}
	}
	switch ends := rangeSyntax.FindStringSubmatch(test); {
	case ends == nil:
		return compare(operators.Equals, value, strings.TrimSpace(test))
	case ends[2] == "":
		return sym.And(compare(operators.GreaterEquals, value, ends[1]), compare(operators.LessEquals, value, ends[3]))
	default:
		return sym.Or(compare(operators.Less, value, ends[1]), compare(operators.Greater, value, ends[3]))
	}
}

func compare(order string, value sym.Term, operand string) *celast.Node {
	asText := func(t sym.Term) *celast.Node {
		return cmp.Or(map[string]*celast.Node{operators.Equals: glob(operand, t.Node()), operators.NotEquals: sym.Not(glob(operand, t.Node()))}[order], sym.False)
	}
	amount, notQuantity := resource.ParseQuantity(operand)
	span, notDuration := time.ParseDuration(operand)
	against := func(n *celast.Node, bound float64) *celast.Node {
		switch limit := sym.Constant(bound); order {
		case operators.Equals:
			return sym.Equal(sym.Typed(sym.Number, n), limit)
		case operators.NotEquals:
			return sym.Not(sym.Equal(sym.Typed(sym.Number, n), limit))
		default:
			return sym.Compare(order, n, limit.Node())
		}
	}
	// Null counts as 0, and of the numbers only 0 is a duration.
	zero, otherwise := celast.Literal(0), sym.False
	switch value.Type {
	case sym.Null:
		if notQuantity == nil {
			return against(zero, amount.AsApproximateFloat64())
		} else if notDuration == nil {
			return against(zero, span.Seconds())
		}
	case sym.Bool:
		return sym.Choose(value.Node(), asText(sym.Constant("true")), asText(sym.Constant("false")))
	case sym.Number:
		if notQuantity == nil {
			bound, _ := strconv.ParseFloat(amount.AsDec().String(), 64) // it is a decimal
			return against(celast.Dyn(value.Node()), bound)
		}
		if otherwise = asText(sym.Constant("1")); operand != "?*" && operand != "*" {
			otherwise = asText(sym.Typed(sym.String, celast.Call("string", value.Node())))
		}
		if notDuration == nil {
			return sym.Choose(sym.Equal(value, sym.Constant(0.0)), against(zero, span.Seconds()), otherwise)
		}
	case sym.String:
		n := value.Node()
		if otherwise = byQuantity(order, n, celast.Literal(operand), asText(value)); notDuration == nil {
			compared := celast.Call(order, celast.Call("duration", n), celast.Call("duration", celast.Literal(span.String())))
			return sym.Choose(sym.Or(isDuration(n), sym.TextEquals(n, celast.Literal("0"))), compared, otherwise)
		}
	}
	return otherwise
}
