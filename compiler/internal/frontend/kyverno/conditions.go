package kyverno

import (
	"cmp"
	"strings"

	"github.com/google/cel-go/common/operators"

	"admitc.dev/admitc/compiler/celast"
	sym "admitc.dev/admitc/compiler/internal/frontend/symbolic"
	"admitc.dev/admitc/compiler/spec"
)

// verdict is what conditions come to. Holds counts only where they do not fail.
type verdict struct{ holds, fails *celast.Node }

func (v verdict) sure() *celast.Node { return sym.And(sym.Not(v.fails), v.holds) }

func (v verdict) and(next verdict) verdict {
	return verdict{sym.And(v.holds, next.holds), sym.Or(v.fails, sym.And(v.holds, next.fails))}
}

func (v verdict) or(next verdict) verdict {
	return verdict{sym.Or(v.holds, next.holds), sym.Or(v.fails, sym.And(sym.Not(v.holds), next.fails))}
}

// conditions reads any and all, or a bare list, which is all. Without any conditions it holds.
func (s scope) conditions(written *spec.Value) verdict {
	always := verdict{sym.True, sym.False}
	if written == nil {
		return always
	}
	some, all, list := always, always, written.List
	for _, entry := range written.Map {
		switch key := entry.Key.Value; {
		case key != "any" && key != "all", entry.Value.Map != nil, entry.Value.Scalar != nil:
			s.Refuse(entry.Key.Pos, "conditions are lists under any and all")
		case key == "all":
			list = entry.Value.List
		case entry.Value.List != nil:
			some.holds = sym.False
			for _, each := range entry.Value.List {
				some = some.or(s.condition(each))
			}
		}
	}
	if written.Scalar != nil {
		s.Refuse(written.Pos, "conditions are lists under any and all")
	}
	for _, each := range list {
		all = all.and(s.condition(each))
	}
	return verdict{sym.And(some.holds, all.holds), sym.Or(some.fails, all.fails)}
}

func (s scope) condition(written spec.Value) verdict {
	part := func(name string) spec.Value { return *cmp.Or(written.Field(name), &spec.Value{Pos: written.Pos}) }
	operator, _ := part("operator").Scalar.(string)
	apply := operatorNamed(strings.ToLower(operator))
	if apply == nil {
		s.Refuse(part("operator").Pos, "the operator %q has no translation", operator)
		return verdict{sym.True, sym.False}
	}
	key, value := s.substitute(part("key")), s.substitute(part("value"))
	holds := key.Test(sym.False, func(k sym.Term) *celast.Node {
		return value.Test(sym.False, func(v sym.Term) *celast.Node { return apply(k, v) })
	})
	at := &spec.Text{Pos: written.Pos}
	return verdict{sym.Blame(holds, at), sym.Blame(sym.Or(key.Fails(), value.Fails()), at)}
}

// An operator compares a key and a value, each of one type.
type operator func(key, value sym.Term) *celast.Node

func operatorNamed(name string) operator {
	ordered := func(order string) operator {
		return func(key, value sym.Term) *celast.Node { return inOrder(order, key, value) }
	}
	return map[string]operator{
		"equal": equals, "equals": equals, "notequal": notEquals, "notequals": notEquals,
		"anyin": membership{}.test, "allin": membership{all: true}.test,
		"anynotin": membership{negated: true}.test, "allnotin": membership{all: true, negated: true}.test,
		"greaterthan": ordered(operators.Greater), "greaterthanorequals": ordered(operators.GreaterEquals),
		"lessthan": ordered(operators.Less), "lessthanorequals": ordered(operators.LessEquals),
	}[name]
}

func equals(key, value sym.Term) *celast.Node {
	switch {
	case key.Type == sym.Null:
		return sym.False
	case key.Type == sym.Number && value.Type == sym.String:
		return asNumber(value, func(n sym.Term) *celast.Node { return sym.Equal(key, n) })
	case key.Type != sym.String:
		return sym.Equal(key, value)
	case value.Type != sym.String:
		return byDuration(operators.Equals, key, value, sym.False)
	}
	k, v := key.Node(), value.Node()
	// A key that is a quantity equals only quantities, and a value without wildcards matches only itself.
	if known, ok := v.Value.(string); ok && !sym.HasWildcard(known) && isQuantity(v).IsBool(false) && isDuration(v).IsBool(false) {
		return sym.TextEquals(k, v)
	}
	return byDuration(operators.Equals, key, value, sym.Choose(isQuantity(k), byQuantity(operators.Equals, k, v, sym.False), sym.Glob(value, k)))
}

func notEquals(key, value sym.Term) *celast.Node {
	if key.Type == sym.Null {
		return sym.False
	}
	return sym.Not(equals(key, value))
}

func asNumber(t sym.Term, holds func(sym.Term) *celast.Node) *celast.Node {
	if t.Type == sym.String {
		return sym.ParseNumber(t.Node(), sym.Error("no number")).TestAny(sym.False, holds)
	}
	return holds(t)
}

const semverSyntax = `^\d+\.\d+\.\d+([-+].*)?$`

func inOrder(order string, key, value sym.Term) *celast.Node {
	if (key.Type|value.Type)&^(sym.Number|sym.String) != 0 {
		return sym.False
	}
	result := asNumber(key, func(k sym.Term) *celast.Node {
		return asNumber(value, func(v sym.Term) *celast.Node { return sym.Compare(order, celast.Dyn(k.Node()), v.Node()) })
	})
	if key.Type == sym.String && value.Type == sym.String {
		const reason = "versions cannot be compared"
		isVersion := sym.Matches(value.Node(), semverSyntax)
		if isVersion.IsBool(true) {
			return sym.Refuse(reason)
		}
		result = celast.If(sym.And(isVersion, sym.Matches(key.Node(), semverSyntax)), sym.Fail(reason), result)
		result = byQuantity(order, key.Node(), value.Node(), result)
	}
	return byDuration(order, key, value, result)
}
