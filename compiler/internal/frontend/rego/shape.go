package rego

import (
	"slices"

	"github.com/open-policy-agent/opa/v1/ast"

	"admitc.dev/admitc/compiler/internal/frontend/rego/expr"
)

const (
	// set is the one Rego type that JSON lacks. It sorts last. Only a value's shape tells it from an array.
	set         = expr.Object << 1
	collections = expr.Array | expr.Object | set
	scalars     = expr.Null | expr.Boolean | expr.Number | expr.Text
)

// A shape is what is known of a dynamic value.
type shape struct {
	kinds expr.Kinds
	// item is the shape of a collection's items; nil means any JSON.
	item *shape
	// members are the keys and indexes, in Rego's syntax, that a collection is sure to have.
	members map[string]shape
	// bits, unless 0, says that a number is a CEL int of at most that many bits.
	bits int
	// inexact are the sites from which a string has a text, or an array an order, that may differ from OPA's. That is
	// tolerable only in a message.
	inexact []site
}

func (s shape) items() shape {
	if s.item == nil {
		return shape{kinds: expr.AnyKind}
	}
	return *s.item
}

// join returns the shape of a value that has either shape.
func (s shape) join(other shape) shape {
	if s.kinds == 0 {
		return other
	}
	if other.kinds == 0 {
		return s
	}
	joined := shape{kinds: s.kinds | other.kinds, inexact: slices.Concat(s.inexact, other.inexact)}
	if s.bits > 0 && other.bits > 0 {
		joined.bits = max(s.bits, other.bits)
	}
	switch {
	case s.kinds&collections == 0:
		joined.item, joined.members = other.item, other.members
	case other.kinds&collections == 0:
		joined.item, joined.members = s.item, s.members
	case s.item != nil || other.item != nil:
		item := s.items().join(other.items())
		joined.item, joined.members = &item, map[string]shape{}
		for key, member := range s.members {
			if theirs, ok := other.members[key]; ok {
				joined.members[key] = member.join(theirs)
			}
		}
	}
	return joined
}

func (s shape) inexactAnywhere() []site {
	if s.item == nil {
		return s.inexact
	}
	return slices.Concat(s.inexact, s.item.inexactAnywhere())
}

// holdsSet reports whether there may be a set at any depth.
func (s shape) holdsSet() bool { return s.kinds&set != 0 || s.item != nil && s.item.holdsSet() }

// kinds returns the types that v can have here.
func (t *translator) kinds(v value) expr.Kinds {
	switch v := v.(type) {
	case dynamic:
		possible := t.facts.Kinds(v.node)
		if possible&expr.Array != 0 {
			possible |= set
		}
		return v.kinds & possible
	case tuple:
		return expr.Array
	case stream:
		return v.kind
	case constant:
		switch v.Value.(type) {
		case ast.Null:
			return expr.Null
		case ast.Boolean:
			return expr.Boolean
		case ast.Number:
			return expr.Number
		case ast.String:
			return expr.Text
		case *ast.Array:
			return expr.Array
		case ast.Set:
			return set
		}
	}
	return expr.Object
}

// is tests v's type.
func (t *translator) is(v value, kinds expr.Kinds) *expr.Node {
	possible := t.kinds(v)
	if possible&kinds == 0 || possible&^kinds == 0 {
		return expr.Bool(possible&kinds != 0)
	}
	const lists = expr.Array | set
	if possible&lists == lists && kinds&lists != 0 && kinds&lists != lists {
		t.refuse("a value here may be an array or a set, which CEL cannot tell apart")
	}
	d := v.(dynamic) // any other value has one type
	if kinds &= d.kinds; kinds&set != 0 {
		kinds = kinds&^set | expr.Array
	}
	return d.node.Is(kinds)
}

// all tests that each of the values has one of the types.
func (t *translator) all(kinds expr.Kinds, values ...value) *expr.Node {
	tests := make([]*expr.Node, len(values))
	for i, v := range values {
		tests[i] = t.is(v, kinds)
	}
	return expr.And(tests...)
}
