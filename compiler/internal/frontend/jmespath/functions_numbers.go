package jmespath

import (
	"admitc.dev/admitc/compiler/celast"
	sym "admitc.dev/admitc/compiler/internal/frontend/symbolic"
)

func toNumber(a []sym.Term) *sym.Value {
	switch a[0].Type {
	case sym.Number:
		return sym.Of(a[0])
	case sym.String:
		return sym.ParseNumber(a[0].Node(), sym.NullValue)
	}
	return sym.NullValue
}

func double(t sym.Term) *sym.Node { return celast.Call("double", t.Node()) }

func numberOf(snippet string, holes ...*sym.Node) *sym.Value {
	return sym.Of(sym.Typed(sym.Number, celast.Snippet(snippet, holes...)))
}

func absolute(a []sym.Term) *sym.Value { return numberOf("_0 < 0.0 ? -_0 : _0", double(a[0])) }

// extreme is max or min.
func extreme(name string) func([]sym.Term) *sym.Value {
	return func(a []sym.Term) *sym.Value {
		among := func(wanted sym.Type, convert string) *sym.Value {
			list := sym.ArrayOf(a[0].Items().FlatMap(func(item sym.Term) *sym.List {
				return sym.When(item.Is(wanted), sym.One(item.Without(^wanted)), nil)
			}))
			converted := sym.Macro(list.Node(), "map", "x", func(x *sym.Node) []*sym.Node { return []*sym.Node{celast.Call(convert, x)} })
			return sym.Of(sym.Typed(wanted, converted.Call(name)))
		}
		return sym.If(a[0].Empty(), sym.NullValue,
			sym.If(allAre(a[0], sym.Number), among(sym.Number, "double"), sym.If(allAre(a[0], sym.String), among(sym.String, "string"), wrongType)))
	}
}

// arithmetic is add, subtract or multiply. Of quantities and durations they give a text, which CEL cannot write.
func arithmetic(snippet string) func([]sym.Term) *sym.Value {
	return func(a []sym.Term) *sym.Value {
		switch both := a[0].Type | a[1].Type; {
		case both == sym.Number:
			return numberOf(snippet, double(a[0]), double(a[1]))
		case both&^(sym.Number|sym.String) == 0:
			return sym.Refused("CEL cannot write the result of arithmetic on quantities or durations as text")
		}
		return wrongType
	}
}

func divide(a []sym.Term) *sym.Value {
	quotient := func(dividend, divisor *sym.Node) *sym.Value {
		return sym.If(celast.Snippet("_0 == 0.0", divisor), sym.Error("division by zero"), numberOf("_0 / _1", dividend, divisor))
	}
	switch a[0].Type | a[1].Type {
	case sym.Number:
		return quotient(double(a[0]), double(a[1]))
	case sym.String:
		amount := func(t sym.Term) *sym.Node { return celast.Snippet("quantity(_0).asApproximateFloat()", t.Node()) }
		return sym.If(celast.Snippet("isQuantity(_0) && isQuantity(_1)", a[0].Node(), a[1].Node()),
			quotient(amount(a[0]), amount(a[1])), sym.Error("only numbers and quantities are divided"))
	}
	return arithmetic("")(a)
}
