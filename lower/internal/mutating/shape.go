package mutating

import (
	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/kube"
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

func (s *stepper) shapeError(c cell) string {
	return "mutation " + s.rule.name() + ": something on the way to " + c.path().String() + " is not a map"
}
