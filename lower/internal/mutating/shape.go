package mutating

import (
	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/runtime/ir"
	"admitc.dev/admitc/lower/internal/celgen"
)

// typed reports whether the server has decoded the object into a Go type, so
// that all of it has the shape that paths expect.
func (t *target) typed() bool { return t.facts.Builtin }

// wrongShape tells whether something on the way from a cursor to its cell is no
// map. It is asked only where no schema would have the server refuse that anyway.
func (t *target) wrongShape(c cell, from *node) *node {
	fields, path := c.fields(), c.path().Pattern()
	var terms []*node
	for i := range fields {
		schema := t.facts.Schema.At(path[:len(path)-len(fields)+i])
		if (i > 0 || c.isColumn) && (schema == nil || schema.Type == kube.Any) {
			terms = append(terms, celast.Snippet(`_0 != null && type(_0) != map`, celgen.Get(from, fields[:i]...)))
		}
	}
	return celast.Or(terms...)
}

const isListOrAbsent, notAList = `_0 == null || type(_0) == list`, "the field is not a list"

// ofExpectedType gives the value at which the rest of an edit's path starts, and fails if that is not the list or map
// that the edit needs.
func (e editor) ofExpectedType(value *node, rest ir.Path) *node {
	switch {
	case !e.untyped:
	case len(rest) > 0, e.Op == ir.AddAll, e.Op == ir.RemoveAll:
		return checked(value, isListOrAbsent, notAList)
	case e.Op == ir.Merge:
		return checked(value, `_0 == null || type(_0) == map`, "the field is not a map")
	}
	return value
}

func (s *stepper) shapeError(c cell) string {
	return "mutation " + s.rule.name() + ": something on the way to " + c.path().String() + " is not a map"
}
