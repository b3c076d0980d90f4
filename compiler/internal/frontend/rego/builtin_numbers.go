package rego

import (
	"math/big"

	"github.com/open-policy-agent/opa/v1/ast"

	"admitc.dev/admitc/compiler/internal/frontend/rego/expr"
)

// numeric has the functions on numbers. Lengths and indexes are CEL ints. All else is computed in doubles, which cannot
// overflow into an error.
func (t *translator) numeric(name string, args []value, k next) (plan, bool) {
	onNumbers := func(body func() plan) plan { return t.when(t.all(expr.Number, args...), body) }
	switch name {
	case "plus":
		return onNumbers(func() plan { return k(t.add("+", args[0], args[1])) }), true
	case "minus":
		return either(onNumbers(func() plan { return k(t.add("-", args[0], args[1])) }), t.difference(args[0], args[1], k)), true
	case "mul":
		return onNumbers(func() plan { return k(t.multiply(args[0], args[1])) }), true
	case "div":
		return onNumbers(func() plan {
			return t.given(expr.Not(t.equal(args[1], number(0))), scalar(t.double(args[0]).Arithmetic("/", t.double(args[1]))), k)
		}), true
	case "rem":
		return t.when(expr.And(t.isInteger(args[0]), t.isInteger(args[1]), expr.Not(t.equal(args[1], number(0)))), func() plan {
			return k(scalar(t.integer(args[0]).Arithmetic("%", t.integer(args[1]))))
		}), true
	case "abs":
		return onNumbers(func() plan {
			x := t.double(args[0])
			return k(scalar(expr.If(x.Compare("<", zero), zero.Arithmetic("-", x), x)))
		}), true
	case "floor", "ceil", "round":
		return onNumbers(func() plan { return k(scalar(rounded(name, t.double(args[0])))) }), true
	case "to_number":
		return t.toNumber(args[0], k), true
	case "units.parse", "units.parse_bytes":
		return t.parseUnits(args[0], name == "units.parse_bytes", k), true
	case "format_int":
		if base, _ := asInt(constant{t.known(args[1], "the base of format_int")}); base != 10 {
			t.refuse("format_int is translated only for base 10")
		}
		return onNumbers(func() plan {
			return t.given(fitsInt(t.double(args[0])), scalar(t.integer(args[0]).Convert(expr.StringType)), k)
		}), true
	}
	return nil, false
}

var zero = expr.Double(0)

func (t *translator) double(v value) *expr.Node { return t.node(v).Convert(expr.DoubleType) }

func (t *translator) integer(v value) *expr.Node { return t.node(v).Convert(expr.IntType) }

func fitsInt(x *expr.Node) *expr.Node {
	return expr.And(x.Compare(">", expr.Double(-9e18)), x.Compare("<", expr.Double(9e18)))
}

func truncated(x *expr.Node) *expr.Node { return x.Convert(expr.IntType).Convert(expr.DoubleType) }

func isWhole(x *expr.Node) *expr.Node { return expr.And(fitsInt(x), truncated(x).Eq(x)) }

func (t *translator) isInteger(v value) *expr.Node {
	if _, known := v.(constant); known {
		_, ok := asInt(v)
		return expr.Bool(ok)
	}
	return t.provided(t.is(v, expr.Number), func() *expr.Node {
		if t.node(v).Type() == expr.IntType {
			return expr.True
		}
		return isWhole(t.double(v))
	})
}

func rounded(how string, x *expr.Node) *expr.Node {
	whole, one := truncated(x), expr.Double(1)
	fraction := x.Arithmetic("-", whole)
	up, down := expr.False, expr.False
	switch how {
	case "floor":
		down = fraction.Compare("<", zero)
	case "ceil":
		up = fraction.Compare(">", zero)
	default:
		up, down = fraction.Compare(">=", expr.Double(0.5)), fraction.Compare("<=", expr.Double(-0.5))
	}
	return x.SharedIn(expr.If(fitsInt(x), expr.If(up, whole.Arithmetic("+", one), expr.If(down, whole.Arithmetic("-", one), whole)), x))
}

// inInts applies an operator to two ints if the result, of the given width, cannot overflow.
func inInts(operator string, a, b dynamic, bits int) (value, bool) {
	if a.bits == 0 || b.bits == 0 || bits > 62 {
		return nil, false
	}
	node := a.node.Convert(expr.IntType).Arithmetic(operator, b.node.Convert(expr.IntType))
	return dynamic{node: node, shape: shape{kinds: expr.Number, bits: bits}}, true
}

func (t *translator) add(operator string, a, b value) value {
	x, y := t.build(a), t.build(b)
	if sum, ok := inInts(operator, x, y, max(x.bits, y.bits)+1); ok {
		return sum
	}
	return scalar(t.double(a).Arithmetic(operator, t.double(b)))
}

// multiply divides last. A double cannot hold 1.1, so 1.1 * 1000 would be a little over 1100, and 1.1 CPUs over a limit
// of 1100m; 11 * 1000 / 10 is exact.
func (t *translator) multiply(a, b value) value {
	x, y := t.build(a), t.build(b)
	if product, ok := inInts("*", x, y, x.bits+y.bits); ok {
		return product
	}
	aDigits, aScale := t.decimal(a)
	bDigits, bScale := t.decimal(b)
	product := aDigits.Arithmetic("*", bDigits)
	for _, scale := range []*expr.Node{aScale, bScale} {
		if scale != nil {
			product = product.Arithmetic("/", scale)
		}
	}
	return scalar(product)
}

// decimal returns a number as a quotient of two doubles that are whole, as far as its spelling is known. Otherwise scale is nil.
func (t *translator) decimal(v value) (digits, scale *expr.Node) {
	switch v := v.(type) {
	case constant:
		if r, ok := new(big.Rat).SetString(string(v.Value.(ast.Number))); ok && !r.IsInt() && r.Num().IsInt64() && r.Denom().IsInt64() {
			return expr.Double(float64(r.Num().Int64())), expr.Double(float64(r.Denom().Int64()))
		}
	case dynamic:
		if parsed, ok := v.origin.(parsedFrom); ok {
			return spelledDecimal(parsed.text)
		}
	}
	return t.double(v), nil
}

func spelledDecimal(s *expr.Node) (digits, scale *expr.Node) {
	withoutPoint := func(s *expr.Node) *expr.Node { return replace(s, expr.String("."), expr.String("")) }
	places := withoutPoint(find(s, `[.][0-9]*`)).Len().Convert(expr.StringType)
	return withoutPoint(s).Convert(expr.DoubleType), expr.Concat(expr.String("1e"), places).Convert(expr.DoubleType)
}

// decimalNumber is what to_number reads. With maxDigits it keeps double() from failing on a number out of range.
const (
	decimalNumber = `[+-]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][+-]?0*[0-9][0-9]?)?`
	maxDigits     = 200
)

func (t *translator) toNumber(v value, k next) plan {
	fromText := t.when(t.is(v, expr.Text), func() plan {
		s := t.node(v)
		parsed := dynamic{node: s.Convert(expr.DoubleType), shape: shape{kinds: expr.Number}, origin: parsedFrom{s}}
		return t.given(expr.And(s.Len().Compare("<=", expr.Int(maxDigits)), matches(s, "^"+decimalNumber+"$")), parsed, yield)
	})
	return t.single(either(
		fromText,
		t.given(t.is(v, expr.Number), v, yield),
		t.when(t.is(v, expr.Null|expr.Boolean), func() plan { return yield(scalar(expr.If(t.equal(v, yes), expr.Int(1), expr.Int(0)))) }),
	), "number", "", k)
}
