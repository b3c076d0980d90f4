package rego

import (
	"slices"

	"github.com/open-policy-agent/opa/v1/ast"

	"admitc.dev/admitc/compiler/internal/frontend/rego/expr"
)

// listed returns the stream of the given items.
func listed(kind expr.Kinds, items []value) stream {
	return stream{kind: kind, items: func() plan {
		plans := make([]plan, len(items))
		for i, item := range items {
			plans[i] = yield(item)
		}
		return either(plans...)
	}}
}

// gather evaluates a collection where Rego does: its faults happen here, and it is a constant if it can be. The items
// of s may still have faults.
func (t *translator) gather(s stream, k next) plan {
	o := asBag
	if len(t.exact) > 0 {
		o = asSequence // which has faults of its own
	}
	p := t.items(s, o)
	faults := only[fault](p)
	terms, known := constants(results(p))
	known = known && !slices.ContainsFunc(paths(p), func(p path) bool { return len(p.conditions)+len(p.loops) > 0 })

	withFaults, at := s.items, t.at
	s.items = func() plan {
		defer t.locate(at)()
		return only[result](withFaults())
	}
	if s.kind == expr.Object && !keyedByLoop(p) {
		faults = either(faults, t.faultIf(t.clashes(s), "an object has two values for one key"))
	}
	if known {
		return either(faults, k(constantOf(s.kind, terms)))
	}
	return either(faults, k(s))
}

// keyedByLoop reports whether the pairs of an object plainly have distinct keys.
func keyedByLoop(pairs plan) bool {
	all := paths(pairs)
	if len(all) != 1 || len(all[0].loops) == 0 {
		return len(all) <= 1
	}
	pair, _ := asTuple(all[0].value)
	key, ok := pair[0].(dynamic)
	return ok && len(all[0].loops) == 1 && key.node.Same(all[0].loops[0].key)
}

func (t *translator) clashes(object stream) *expr.Node {
	return t.anyEntry(object, func(key, item value) *expr.Node {
		return t.anyEntry(object, func(otherKey, other value) *expr.Node {
			if same := t.equal(key, otherKey); !same.Same(expr.False) {
				return expr.And(same, expr.Not(t.equal(item, other)))
			}
			return expr.False
		})
	})
}

func constantOf(kind expr.Kinds, items []*ast.Term) constant {
	switch kind {
	case set:
		return constant{ast.NewSet(items...)}
	case expr.Object:
		object := ast.NewObject()
		for _, item := range items {
			pair := item.Value.(*ast.Array)
			object.Insert(pair.Elem(0), pair.Elem(1))
		}
		return constant{object}
	}
	return constant{ast.NewArray(items...)}
}

// items returns the plan of a stream. Only an array has an order of its own.
func (t *translator) items(s stream, o order) plan {
	if s.kind != expr.Array {
		o = asSet
	}
	return t.solve(o, s.items)
}
