package rego

import (
	"slices"

	"github.com/open-policy-agent/opa/v1/ast"

	"admitc.dev/admitc/compiler/internal/frontend/rego/expr"
)

// lookup continues with v[key], if there is such a thing.
func (t *translator) lookup(v, key value, k next) plan {
	if t.kinds(v) == set {
		return t.given(t.contains(v, key), key, k)
	}
	known, keyKnown := key.(constant)
	switch v := v.(type) {
	case dynamic:
		return t.lookupDynamic(v, key, k)
	case constant:
		if keyKnown {
			if item := ast.NewTerm(v.Value).Get(ast.NewTerm(known.Value)); item != nil {
				return k(constant{item.Value})
			}
			return nil
		}
	case record:
		if keyKnown {
			return t.lookupField(v, key, k)
		}
	case stream:
		if v.kind == expr.Array {
			return t.shared(t.build(v), func(list value) plan { return t.lookup(list, key, k) })
		}
	}
	matches := t.solve(asSet, func() plan {
		return t.each(v, withKeys, func(candidate, item value) plan { return t.given(t.equal(candidate, key), item, yield) })
	})
	return t.single(matches, "", "", k)
}

func (t *translator) lookupField(r record, key value, k next) plan {
	name, isText := asText(key)
	if slices.Contains(r.missing, name) {
		t.refuse("%s.%s is not available to a policy", r.partial, name)
	}
	var plans []plan
	for _, f := range r.fields {
		if isText && f.key == name {
			plans = append(plans, t.given(f.present, f.value, k))
		}
	}
	return either(plans...)
}

func (t *translator) lookupDynamic(d dynamic, key value, k next) plan {
	if key, ok := key.(dynamic); ok {
		if loop, ok := key.origin.(keyOf); ok && loop.collection == d.node.ID() {
			return k(loop.item)
		}
	}
	member := t.when(t.is(d, set), func() plan { return t.given(t.contains(d, key), key, k) })
	item, sure := d.items(), false
	if known, ok := key.(constant); ok {
		if s, ok := d.members[known.String()]; ok {
			item, sure = s, true
		}
	}
	if item.kinds == 0 {
		return member
	}
	if name, ok := asText(key); ok {
		present, found := t.field(d, name, item)
		if sure {
			present = t.is(d, expr.Object)
		}
		return either(member, t.when(present, func() plan { return t.shared(found, k) }))
	}
	inMap := t.provided(expr.And(t.is(d, expr.Object), t.is(key, expr.Text)), func() *expr.Node { return t.node(key).In(d.node) })
	inList := t.provided(expr.And(t.is(d, expr.Array), t.isInteger(key)), func() *expr.Node {
		t.needExact(d.inexact)
		i := t.integer(key)
		return expr.Or(expr.Bool(sure), expr.And(i.Compare(">=", expr.Int(0)), d.node.Len().Compare(">", i)))
	})
	return either(member, t.when(expr.Or(inMap, inList), func() plan {
		index := t.node(key)
		if inMap.Same(expr.False) {
			index = t.integer(key)
		}
		return t.shared(dynamic{node: d.node.Index(index), shape: item}, k)
	}))
}

// field returns the test for a field of d, and the field. On the way down from the reviewed object, each step becomes a
// variable that is an empty map if it is anything else than a map. That test then also holds for all the steps above.
func (t *translator) field(d dynamic, name string, s shape) (*expr.Node, dynamic) {
	object, isObject := d.node, t.is(d, expr.Object)
	if above, ok := d.origin.(fieldOf); ok {
		usable := expr.And(above.object.Has(above.name), d.node.Is(expr.Object))
		object, isObject = expr.If(usable, d.node, expr.Map(nil, nil)).Named(above.name), expr.True
	}
	found := dynamic{node: object.Field(name), shape: s}
	if object.Closed() && d.item == nil && isObject.Same(expr.True) {
		found.origin = fieldOf{object, name}
	}
	return expr.And(isObject, object.Has(name)), found
}

// descend skips the test for a field of v if the test for the field below will imply it.
func (t *translator) descend(v value, key, below ast.Value) (value, bool) {
	d, isDynamic := v.(dynamic)
	name, isText := key.(ast.String)
	if _, textBelow := below.(ast.String); !isDynamic || !isText || !textBelow || d.item != nil {
		return nil, false
	}
	_, found := t.field(d, string(name), d.items())
	return found, found.origin != nil
}

// contains tests whether x is an item of v.
func (t *translator) contains(v, x value) *expr.Node {
	if d, ok := v.(dynamic); ok && t.kinds(d)&^(expr.Array|set) == 0 && !d.items().holdsSet() && t.kinds(x)&collections == 0 {
		t.needExact(d.items().inexactAnywhere())
		return t.node(x).In(d.node)
	}
	return t.any(v, func(item value) *expr.Node { return t.equal(x, item) })
}

// size returns the number of items of a collection, or of characters of a string.
func (t *translator) size(v value) value {
	if items, ok := asTuple(v); ok {
		return number(len(items))
	}
	if fields, ok := asRecord(v); ok {
		return number(len(fields))
	}
	if d, ok := v.(dynamic); ok && t.kinds(d)&set == 0 {
		if t.kinds(d)&expr.Text != 0 {
			t.needExact(d.inexact)
		}
		return position(d.node.Len())
	}
	if t.kinds(v)&^collections != 0 {
		t.refuse("counting a value that may be a set or a string is not translated")
	}
	marks := t.solve(asBag, func() plan { return t.each(v, wanted{}, func(_, _ value) plan { return succeed() }) })
	count := position(t.collect(marks, expr.Array).node.Len())
	if known, ok := scalar(count.node).(constant); ok {
		return known
	}
	count.origin = countOf{v}
	return count
}
