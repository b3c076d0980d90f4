package kyverno

import (
	"encoding/json"
	"fmt"
	"strings"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/internal/frontend/jmespath"
	sym "admitc.dev/admitc/compiler/internal/frontend/symbolic"
)

// membership is one of AnyIn, AllIn, AnyNotIn and AllNotIn.
type membership struct{ all, negated bool }

func (m membership) test(key, value sym.Term) *celast.Node {
	const scalar = sym.String | sym.Number | sym.Bool
	var isIn func(k sym.Term) *celast.Node
	switch {
	case key.Type&(scalar|sym.Array) == 0:
		return sym.False
	case value.Type == sym.Array:
		isIn = among(value.Items(), eitherMatches)
		if known, ok := constantTexts(value); ok {
			isIn = func(k sym.Term) *celast.Node { return matchesEither(k, known) }
		}
	case value.Type == sym.String:
		isIn = inText(key.Type == sym.Array, value)
	case value.Type&scalar != 0 && key.Type == sym.Array && !m.all:
		isIn = among(sym.One(value), eitherMatches)
	default:
		return sym.False
	}
	holds := func(item sym.Term) *celast.Node {
		return printed(item, func(k sym.Term) *celast.Node {
			return sym.Choose(isIn(k), celast.Literal(!m.negated), celast.Literal(m.negated))
		})
	}
	if m.all {
		return key.Elements(sym.One).All(holds)
	}
	return key.Elements(sym.One).Exists(holds)
}

// inText reads a string in place of a list: it is a range, a JSON list, or a single item.
func inText(keyIsList bool, value sym.Term) func(sym.Term) *celast.Node {
	single := func(k sym.Term) *celast.Node { return sym.Glob(value, k.Node()) }
	same := func(k, v sym.Term) *celast.Node { return sym.TextEquals(k.Node(), v.Node()) }
	if keyIsList {
		single, same = func(k sym.Term) *celast.Node { return eitherMatches(k, value) }, eitherMatches
	}
	known, isKnown := value.Node().Value.(string)
	var items []string
	switch {
	case !isKnown:
		return func(k sym.Term) *celast.Node {
			n := value.Node()
			isOther := sym.Matches(n, `^\s*([\[{"]|(true|false|null|-?\d+(\.\d+)?([eE][+-]?\d+)?)\s*$)|`+rangeSyntax.String())
			other := celast.If(celast.And(isOther, celast.Not(sym.TextEquals(k.Node(), n))), sym.Fail("a computed range, or JSON other than a list of plain strings"), single(k))
			if value.Plain {
				return other
			}
			return celast.If(jmespath.IsStringList(n), among(jmespath.StringList(n).Items(), same)(k), other)
		}
	case rangeSyntax.MatchString(known) && !strings.Contains(known, "!"):
		return func(k sym.Term) *celast.Node { return matchesText(k, known) }
	case !json.Valid([]byte(known)):
		return single
	case json.Unmarshal([]byte(known), &items) != nil:
		return func(sym.Term) *celast.Node { return sym.Refuse("the value %s is JSON, but no list of strings", known) }
	}
	var list []*sym.List
	for _, item := range items {
		list = append(list, sym.One(sym.Constant(item)))
	}
	return among(sym.Concat(list...), same)
}

// among returns the test that a key is the same as one of the items.
func among(items *sym.List, same operator) func(sym.Term) *celast.Node {
	return func(k sym.Term) *celast.Node {
		return items.Exists(func(item sym.Term) *celast.Node {
			return printed(item, func(v sym.Term) *celast.Node { return same(k, v) })
		})
	}
}

func eitherMatches(a, b sym.Term) *celast.Node {
	if known, ok := b.Node().Value.(string); ok {
		return matchesEither(a, []string{known})
	}
	if known, ok := a.Node().Value.(string); ok {
		return matchesEither(b, []string{known})
	}
	return sym.Or(sym.Glob(b, a.Node()), sym.Glob(a, b.Node()))
}

// matchesEither tests that one of the constants matches a text, or that the text, as a pattern, matches one of them.
func matchesEither(t sym.Term, constants []string) *celast.Node {
	if len(constants) == 0 {
		return sym.False
	}
	n := t.Node()
	matches := matchesAny(constants, n)
	if _, known := t.Constant(); known {
		for _, constant := range constants {
			matches = sym.Or(matches, sym.Glob(t, celast.Literal(constant)))
		}
		return matches
	}
	if t.Plain {
		return matches
	}
	return celast.Or(matches, celast.And(sym.Matches(n, "[*?]"),
		sym.Exists(celast.Literal(constants), "allowed", func(c *celast.Node) *celast.Node { return sym.ComputedGlob(n, c) })))
}

func constantTexts(list sym.Term) (texts []string, ok bool) {
	known, isKnown := list.Constant()
	items, _ := known.([]any)
	for _, item := range items {
		texts = append(texts, fmt.Sprint(item))
	}
	return texts, isKnown
}

// printed asks a question of a value as Go prints it.
func printed(value sym.Term, holds func(sym.Term) *celast.Node) *celast.Node {
	const reason = "a list or map is compared as text"
	if value.Type&^(sym.Array|sym.Object) == 0 {
		return sym.Refuse(reason)
	}
	return sym.Of(value).Test(sym.False, func(t sym.Term) *celast.Node {
		switch t.Type {
		case sym.Null:
			return holds(sym.Constant("<nil>"))
		case sym.Array, sym.Object:
			return sym.Fail(reason)
		}
		return sym.JSONText(t).TestAny(sym.Fail("a number that CEL prints otherwise"), holds)
	})
}
