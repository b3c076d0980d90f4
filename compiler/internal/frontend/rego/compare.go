package rego

import (
	"slices"

	"admitc.dev/admitc/compiler/internal/frontend/rego/expr"
)

// equal tests two values for equality.
func (t *translator) equal(a, b value) *expr.Node {
	if _, known := a.(constant); known {
		a, b = b, a
	}
	if known, ok := a.(constant); ok {
		return expr.Bool(known.Compare(b.(constant).Value) == 0)
	}
	if t.kinds(a)&t.kinds(b) == 0 {
		return expr.False
	}
	if test := t.emptiness(a, b, "=="); test != nil {
		return test
	}
	if test := t.equalParts(a, b); test != nil {
		return test
	}
	if (t.kinds(a)|t.kinds(b))&set != 0 {
		sets := t.provided(t.all(set, a, b), func() *expr.Node { return expr.And(t.subset(a, b), t.subset(b, a)) })
		neither := t.all(expr.AnyKind, a, b)
		return expr.Or(sets, t.provided(neither, func() *expr.Node { return t.equalJSON(a, b) }))
	}
	return t.equalJSON(a, b)
}

func (t *translator) equalJSON(a, b value) *expr.Node {
	if isStreamedObject(a) || isStreamedObject(b) {
		return t.provided(t.all(expr.Object, a, b), func() *expr.Node { return expr.And(t.subobject(a, b), t.subobject(b, a)) })
	}
	if items, ok := asTuple(b); ok && len(items) == 0 {
		if s, ok := a.(stream); ok {
			return expr.Not(t.inhabited(s))
		}
	}
	if t.build(a).items().holdsSet() || t.build(b).items().holdsSet() {
		t.refuse("comparing values that have sets inside them is not translated")
	}
	return t.comparedWith(a, b).Eq(t.node(b))
}

func isStreamedObject(v value) bool {
	s, ok := v.(stream)
	return ok && s.kind == expr.Object
}

// equalParts compares arrays of known length, or objects with known keys, part by part. It returns nil for other values.
func (t *translator) equalParts(a, b value) *expr.Node {
	these, aKnown := asTuple(a)
	those, bKnown := asTuple(b)
	if !aKnown || !bKnown {
		aFields, aKnown := asRecord(a)
		bFields, bKnown := asRecord(b)
		if !aKnown || !bKnown {
			return nil
		}
		if !slices.EqualFunc(aFields, bFields, func(a, b field) bool { return a.key == b.key }) {
			return expr.False
		}
		these, those = nil, nil
		for i := range aFields {
			these, those = append(these, aFields[i].value), append(those, bFields[i].value)
		}
	}
	tests := []*expr.Node{expr.Bool(len(these) == len(those))}
	for i := range min(len(these), len(those)) {
		tests = append(tests, t.equal(these[i], those[i]))
	}
	return expr.And(tests...)
}

func (t *translator) subset(a, b value) *expr.Node {
	return expr.Not(t.any(a, func(item value) *expr.Node { return expr.Not(t.contains(b, item)) }))
}

func (t *translator) subobject(a, b value) *expr.Node {
	return expr.Not(t.anyEntry(a, func(key, item value) *expr.Node { return expr.Not(t.hasEntry(b, key, item)) }))
}

func (t *translator) hasEntry(v, key, item value) *expr.Node {
	return t.exists(t.lookup(v, key, func(found value) plan { return t.when(t.equal(found, item), succeed) }))
}

func (t *translator) inhabited(v value) *expr.Node {
	return t.any(v, func(value) *expr.Node { return expr.True })
}

// emptiness returns a search for one item if `count operator limit` only asks whether there is one, or else nil.
func (t *translator) emptiness(count, limit value, operator string) *expr.Node {
	d, _ := count.(dynamic)
	counted, isCount := d.origin.(countOf)
	n, isInt := asInt(limit)
	if !isCount || !isInt {
		return nil
	}
	switch {
	case n == 0 && operator == ">", n == 1 && operator == ">=":
		return t.inhabited(counted.collection)
	case n == 0 && (operator == "==" || operator == "<="), n == 1 && operator == "<":
		return expr.Not(t.inhabited(counted.collection))
	}
	return nil
}

var mirrored = map[string]string{"<": ">", "<=": ">=", ">": "<", ">=": "<="}

// ordered implements < <= > and >=. Rego orders any two values: first by type, then by content.
func (t *translator) ordered(operator string, a, b value, k next) plan {
	if _, known := a.(constant); known {
		operator, a, b = mirrored[operator], b, a
	}
	if test := t.emptiness(a, b, operator); test != nil {
		return k(scalar(test))
	}
	var byType, byContent, undecided []*expr.Node
	for kind := expr.Null; kind <= set; kind <<= 1 {
		beyond := kind - 1
		if operator[0] == '>' {
			beyond = (expr.AnyKind | set) &^ (beyond | kind)
		}
		if t.kinds(b)&kind == 0 {
			continue
		}
		byType = append(byType, expr.And(t.is(b, kind), t.is(a, beyond)))
		byContent = append(byContent, t.provided(t.all(kind, a, b), func() *expr.Node {
			if kind&(expr.Null|collections) != 0 {
				return expr.Bool(len(operator) == 2)
			}
			return t.node(a).Compare(operator, t.node(b))
		}))
		if kind&collections != 0 {
			undecided = append(undecided, t.all(kind, a, b))
		}
	}
	unequal := t.provided(expr.Or(undecided...), func() *expr.Node { return expr.Not(t.equal(a, b)) })
	if t.kinds(a)&scalars == 0 && t.kinds(b)&scalars == 0 {
		t.refuse("%s between arrays, objects or sets is not translated", operator)
	}
	return either(
		t.faultIf(unequal, "admitc cannot apply "+operator+" to two arrays or two objects"),
		k(scalar(expr.Or(append(byContent, byType...)...))),
	)
}
