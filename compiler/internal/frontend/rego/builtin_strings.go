package rego

import (
	"strings"

	"admitc.dev/admitc/compiler/internal/frontend/rego/expr"
)

// textual has the functions on strings.
func (t *translator) textual(name string, args []value, k next) (plan, bool) {
	onTexts := func(f func(s ...*expr.Node) value) (plan, bool) {
		return t.when(t.all(expr.Text, args...), func() plan {
			nodes := make([]*expr.Node, len(args))
			for i, arg := range args {
				nodes[i] = t.node(arg)
			}
			return k(f(nodes...))
		}), true
	}
	switch name {
	case "startswith", "endswith", "contains":
		return t.when(t.all(expr.Text, args...), func() plan { return k(scalar(t.hasPart(name, args[0], args[1]))) }), true
	case "strings.any_prefix_match":
		return t.anyPart("startswith", args[0], args[1], k), true
	case "strings.any_suffix_match":
		return t.anyPart("endswith", args[0], args[1], k), true
	case "lower":
		return onTexts(func(s ...*expr.Node) value { return lowerCase.apply(s[0]) })
	case "upper":
		return onTexts(func(s ...*expr.Node) value { return upperCase.apply(s[0]) })
	case "split":
		return onTexts(func(s ...*expr.Node) value { return texts(split(s[0], s[1]).Named("parts")) })
	case "replace":
		return onTexts(func(s ...*expr.Node) value { return scalar(replace(s[0], s[1], s[2])) })
	case "trim_space":
		return onTexts(func(s ...*expr.Node) value { return scalar(s[0].Method("trim", expr.StringType)) })
	case "trim", "trim_left", "trim_right":
		return onTexts(func(s ...*expr.Node) value { return scalar(t.trimmed(name, s[0], args[1])) })
	case "trim_prefix":
		return onTexts(func(s ...*expr.Node) value {
			return scalar(expr.If(t.hasPart("startswith", args[0], args[1]), substring(s[0], length(s[1])), s[0]))
		})
	case "trim_suffix":
		return onTexts(func(s ...*expr.Node) value {
			kept := substring(s[0], expr.Int(0), length(s[0]).Arithmetic("-", length(s[1])))
			return scalar(expr.If(t.hasPart("endswith", args[0], args[1]), kept, s[0]))
		})
	case "indexof":
		return t.when(expr.And(t.all(expr.Text, args...), expr.Not(t.equal(args[1], text("")))), func() plan {
			// Older servers fail on indexOf in an empty string.
			return k(position(expr.If(t.hasPart("contains", args[0], args[1]), indexOf(t.node(args[0]), t.node(args[1])), expr.Int(-1))))
		}), true
	case "strings.count":
		return onTexts(func(s ...*expr.Node) value {
			found := split(s[0], s[1]).Len().Arithmetic("-", expr.Int(1))
			return position(expr.If(s[1].Eq(expr.String("")), length(s[0]).Arithmetic("+", expr.Int(1)), found))
		})
	case "substring":
		return t.substring(args[0], args[1], args[2], k), true
	case "concat":
		return t.concat(args[0], args[1], k), true
	case "internal.template_string":
		return t.interpolate(args[0], k), true
	case "sprintf":
		return t.sprintf(args[0], args[1], k), true
	}
	return nil, false
}

func texts(list *expr.Node) dynamic {
	return dynamic{node: list, shape: shape{kinds: expr.Array, item: &shape{kinds: expr.Text}}}
}

func length(s *expr.Node) *expr.Node {
	if known, ok := asText(scalar(s)); ok {
		return expr.Int(len([]rune(known)))
	}
	return s.Len()
}

func replace(s, old, replacement *expr.Node) *expr.Node {
	return s.Method("replace", expr.StringType, old, replacement)
}

func substring(s *expr.Node, bounds ...*expr.Node) *expr.Node {
	return s.Method("substring", expr.StringType, bounds...)
}

var partTests = map[string]struct {
	method string
	fold   func(s, part string) bool
}{
	"startswith": {"startsWith", strings.HasPrefix},
	"endswith":   {"endsWith", strings.HasSuffix},
	"contains":   {"contains", strings.Contains},
}

// hasPart applies one of partTests to two strings.
func (t *translator) hasPart(test string, s, part value) *expr.Node {
	whole, wholeKnown := asText(s)
	if known, ok := asText(part); ok && (wholeKnown || known == "") {
		return expr.Bool(partTests[test].fold(whole, known))
	}
	return t.comparedWith(s, part).Method(partTests[test].method, expr.BoolType, t.node(part))
}

// onlyTexts tests that v is an array or a set of strings.
func (t *translator) onlyTexts(v value) *expr.Node {
	return t.provided(t.is(v, expr.Array|set), func() *expr.Node { return t.onlyOf(expr.Text, v) })
}

// anyPart implements the functions whose operands are each a string or a collection of strings.
func (t *translator) anyPart(test string, searched, parts value, k next) plan {
	valid := func(v value) *expr.Node { return expr.Or(t.is(v, expr.Text), t.onlyTexts(v)) }
	anyText := func(v value, test func(value) *expr.Node) *expr.Node {
		onText := func(s value) *expr.Node {
			return t.provided(t.is(s, expr.Text), func() *expr.Node { return test(s) })
		}
		return expr.Or(onText(v), t.provided(t.is(v, expr.Array|set), func() *expr.Node { return t.any(v, onText) }))
	}
	return t.when(expr.And(valid(searched), valid(parts)), func() plan {
		return k(scalar(anyText(searched, func(s value) *expr.Node {
			return anyText(parts, func(part value) *expr.Node { return t.hasPart(test, s, part) })
		})))
	})
}

func (t *translator) trimmed(how string, s *expr.Node, cutset value) *expr.Node {
	cut, _ := asText(constant{t.known(cutset, "what "+how+" removes")})
	if cut == "" {
		return s
	}
	kept := noneOf(cut)
	return find(s, "(?s)"+map[string]string{"trim": kept + "(.*" + kept + ")?", "trim_left": kept + ".*", "trim_right": ".*" + kept}[how])
}

func (t *translator) substring(whole, offset, count value, k next) plan {
	return t.when(expr.And(t.is(whole, expr.Text), t.isInteger(offset), t.isInteger(count)), func() plan {
		s, from, n := t.node(whole), t.integer(offset), t.integer(count)
		return t.when(from.Compare(">=", expr.Int(0)), func() plan {
			toEnd := expr.Or(n.Compare("<", expr.Int(0)), n.Compare(">", length(s).Arithmetic("-", from)))
			part := expr.If(toEnd, substring(s, from), substring(s, from, from.Arithmetic("+", n)))
			return k(scalar(expr.If(length(s).Compare(">", from), part, expr.String(""))))
		})
	})
}

func (t *translator) concat(separator, items value, k next) plan {
	return t.when(expr.And(t.is(separator, expr.Text), t.onlyTexts(items)), func() plan {
		known, ok := asTuple(items)
		if !ok {
			strs := t.mapped(t.kinds(items)&(expr.Array|set), items, wanted{}, func(_, item value) plan {
				return t.given(t.is(item, expr.Text), item, yield)
			})
			if list, ok := items.(dynamic); ok && strs.kind == expr.Array {
				return k(printed(join(list.node, t.node(separator)), list.inexactAnywhere()))
			}
			return k(t.joined(strs, t.node(separator), t.build))
		}
		var pieces []dynamic
		for i, item := range known {
			if i > 0 {
				pieces = append(pieces, t.build(separator))
			}
			pieces = append(pieces, t.build(item))
		}
		return k(plain(concatenated(pieces...)))
	})
}
