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
	fields, path := c.outer, c.path().Pattern()
	if c.isColumn {
		fields = c.inner
	}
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
	return "mutation " + s.rule.mutation + ": something on the way to " + c.path().String() + " is not a map"
}

// alwaysPresent reports whether every object of the kind has a map there.
func (t *target) alwaysPresent(path ir.Path) bool {
	if t.skeleton == nil {
		t.skeleton = map[string]any{"metadata": map[string]any{}}
		if t.typed() {
			_ = t.facts.Default(t.skeleton) // an empty object has no value of a wrong type
		}
	}
	// Only the way to a pod is taken on trust. A default elsewhere may depend on other fields.
	fields := path.Pattern()
	topOfPod := isPrefix(t.facts.PodPath, fields) && len(fields) == len(t.facts.PodPath)+1
	if len(fields) != 1 && !isPrefix(fields, t.facts.PodPath) && !topOfPod {
		return false
	}
	found := t.skeleton
	for _, field := range fields {
		found, _ = found[field].(map[string]any)
	}
	return found != nil
}
