package rego

import (
	"regexp"
	"slices"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"

	"admitc.dev/admitc/compiler/internal/frontend/rego/expr"
)

// verb matches one directive of Go's fmt, which OPA's sprintf is.
var verb = regexp.MustCompile(`(?s)%[-+# 0]*[0-9*\[\].]*(.|$)`)

func (t *translator) sprintf(format, operands value, k next) plan {
	return t.when(expr.And(t.is(format, expr.Text), t.is(operands, expr.Array)), func() plan {
		source, _ := asText(constant{t.known(format, "the format of sprintf")})
		args, ok := asTuple(operands)
		if !ok {
			t.known(operands, "the number of sprintf's arguments")
		}
		if !t.exact[t.site()] {
			return k(plain(t.formatted(source, args)))
		}
		printable := make([]*expr.Node, len(args))
		for i, arg := range args {
			printable[i] = t.printsExactly(arg)
		}
		result := t.formatted(source, args)
		result.inexact = withoutSite(result.inexact, t.site())
		return either(t.faultIf(expr.Not(expr.And(printable...)), "admitc cannot print this value exactly as OPA does"), k(plain(result)))
	})
}

// interpolate implements $"…{x}…". OPA's compiler has wrapped each expression in a set, which is empty if it is undefined.
func (t *translator) interpolate(parts value, k next) plan {
	operands, _ := asTuple(parts)
	var from func(tuple) plan
	from = func(done tuple) plan {
		if len(done) == len(operands) {
			return t.sprintf(text(strings.Repeat("%v", len(done))), done, k)
		}
		part := operands[len(done)]
		values := t.solve(asSet, func() plan {
			if t.kinds(part) != set {
				return yield(part)
			}
			found := t.each(part, wanted{}, func(_, item value) plan { return yield(item) })
			return t.orElse(found, func() plan { return yield(text("<undefined>")) })
		})
		return t.single(values, "", "a template string has more than one value", func(v value) plan {
			return from(append(slices.Clip(done), v))
		})
	}
	return from(nil)
}

func withoutSite(sites []site, own site) (others []site) {
	for _, s := range sites {
		if s != own {
			others = append(others, s)
		}
	}
	return others
}

func (t *translator) printsExactly(v value) *expr.Node {
	if _, known := v.(constant); known {
		return expr.True
	}
	if t.kinds(v)&scalars == 0 {
		t.refuse("the printed form of an array, object or set from the request is translated only in a message")
	}
	return t.is(v, scalars)
}

func (t *translator) formatted(format string, args tuple) dynamic {
	var pieces []dynamic
	end := 0
	for _, span := range verb.FindAllStringIndex(format, -1) {
		directive := format[span[0]:span[1]]
		pieces, end = append(pieces, literal(format[end:span[0]])), span[1]
		switch {
		case strings.ContainsAny(directive[:len(directive)-1], "*["):
			t.refuse("the directive %s of sprintf is not translated", directive)
		case len(args) == 0 || strings.HasSuffix(directive, "%"):
			pieces = append(pieces, literal(t.formatKnown(directive)))
		default:
			pieces, args = append(pieces, t.directive(directive, args[0])), args[1:]
		}
	}
	pieces = append(pieces, literal(format[end:]))
	for i, extra := range args {
		pieces = append(pieces, literal(map[bool]string{true: "%!(EXTRA ", false: ", "}[i == 0]), t.withGoType(extra))
	}
	if len(args) > 0 {
		pieces = append(pieces, literal(")"))
	}
	return concatenated(pieces...)
}

func (t *translator) formatKnown(directive string, args ...*ast.Term) string {
	formatted, _ := asText(results(t.fold("sprintf", []*ast.Term{ast.StringTerm(directive), ast.ArrayTerm(args...)}, yield))[0])
	return formatted
}

// directive formats one argument. OPA hands fmt a number as a number, and anything else as a string.
func (t *translator) directive(directive string, v value) dynamic {
	if known, ok := v.(constant); ok {
		return literal(t.formatKnown(directive, ast.NewTerm(known.Value)))
	}
	shown := t.show(v, false)
	wrong := concatenated(literal("%!"+directive[len(directive)-1:]+"("), t.withGoType(v), literal(")"))
	switch directive {
	case "%v", "%+v":
		return shown
	case "%s":
		return pick(t.is(v, expr.Number), wrong, shown)
	case "%d":
		return pick(t.isInteger(v), shown, wrong)
	case "%q":
		return t.approximate(pick(t.is(v, expr.Number), wrong, printed(quote(shown.node), shown.inexact)))
	case "%t":
		return wrong
	}
	if t.exact[t.site()] {
		t.refuse("the directive %s of sprintf is translated only in a message", directive)
	}
	return t.approximate(shown)
}

// withGoType is how fmt shows an argument that does not suit its directive.
func (t *translator) withGoType(v value) dynamic {
	goType := pick(t.is(v, expr.Number), pick(t.isInteger(v), literal("int64="), literal("float64=")), literal("string="))
	return concatenated(goType, t.show(v, false))
}

// show returns v as Rego prints it. A string has quotes only inside a collection.
func (t *translator) show(v value, quoted bool) dynamic {
	inner := func(item value) dynamic { return t.show(item, true) }
	switch v := v.(type) {
	case constant:
		if quoted {
			return literal(v.String())
		}
		return literal(t.formatKnown("%v", ast.NewTerm(v.Value)))
	case dynamic:
		if numbers := t.kinds(v) == expr.Array && v.items().kinds == expr.Number; !numbers && !v.holdsSet() {
			return t.showJSON(t.build(v), quoted)
		}
	}
	switch t.kinds(v) {
	case expr.Array:
		return concatenated(literal("["), t.joined(v, expr.String(", "), inner), literal("]"))
	case expr.Object:
		entries := t.mapped(expr.Array, v, withKeys, func(key, item value) plan {
			return yield(concatenated(inner(key), literal(": "), inner(item)))
		})
		return concatenated(literal("{"), t.joined(entries, expr.String(", "), t.build), literal("}"))
	case set:
		members := concatenated(literal("{"), t.joined(v, expr.String(", "), inner), literal("}"))
		return pick(t.facts.Simplify(t.inhabited(v)), members, literal("set()"))
	}
	// A set is printed as an array here, since the value may be either.
	return t.approximate(t.showJSON(t.build(v), quoted))
}

// joined prints the items of a collection in order.
func (t *translator) joined(v value, separator *expr.Node, show func(value) dynamic) dynamic {
	p := t.solve(asSequence, func() plan {
		return t.each(v, wanted{}, func(_, item value) plan { return yield(show(item)) })
	})
	var pieces []dynamic
	for i, branch := range branches(p) {
		item, ok := branch.(result)
		if !ok {
			list := t.collect(p, expr.Array)
			return printed(join(list.node, separator), list.inexactAnywhere())
		}
		if i > 0 {
			pieces = append(pieces, printed(separator, nil))
		}
		pieces = append(pieces, item.value.(dynamic))
	}
	return concatenated(pieces...)
}

// showJSON leaves collections to CEL's format, which sorts keys and quotes strings as OPA does, but puts no space after
// a key.
func (t *translator) showJSON(d dynamic, quoted bool) dynamic {
	asString, other := d.node, expr.String("%s").Method("format", expr.StringType, expr.List(d.node))
	if quoted {
		asString = quote(d.node)
	}
	switch kinds := d.kinds &^ expr.Text; {
	case kinds == expr.Boolean, d.node.Type() == expr.IntType:
		other = d.node.Convert(expr.StringType)
	case kinds == expr.Number:
		x := d.node.Convert(expr.DoubleType)
		other = expr.If(isWhole(x), d.node.Convert(expr.IntType).Convert(expr.StringType), x.Convert(expr.StringType))
	case kinds&expr.Object != 0, kinds&expr.Array != 0 && d.items().kinds&collections != 0:
		other = replace(other, expr.String(`":`), expr.String(`": `))
	}
	shown := printed(expr.If(t.is(d, expr.Text), asString, other), d.inexactAnywhere())
	if d.kinds&collections != 0 {
		return t.approximate(shown)
	}
	return shown
}

func quote(s *expr.Node) *expr.Node { return expr.Call("strings.quote", expr.StringType, s) }

// approximate notes that a text may differ from OPA's.
func (t *translator) approximate(d dynamic) dynamic {
	return printed(d.node, append([]site{t.site()}, d.inexact...))
}

func printed(n *expr.Node, inexact []site) dynamic {
	return dynamic{node: n, shape: shape{kinds: expr.Text, inexact: inexact}}
}

func literal(s string) dynamic { return printed(expr.String(s), nil) }

// plain returns a text as a constant if it is one.
func plain(d dynamic) value { return shaped(d.node, d.shape) }

func pick(condition *expr.Node, then, otherwise dynamic) dynamic {
	return dynamic{node: expr.If(condition, then.node, otherwise.node), shape: then.join(otherwise.shape)}
}

func concatenated(pieces ...dynamic) dynamic {
	var inexact []site
	nodes := make([]*expr.Node, len(pieces))
	for i, piece := range pieces {
		nodes[i], inexact = piece.node, append(inexact, piece.inexact...)
	}
	return printed(expr.Concat(nodes...), inexact)
}
