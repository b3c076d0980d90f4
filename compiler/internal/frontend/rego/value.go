package rego

import (
	"math"
	"math/bits"
	"slices"
	"strconv"

	"github.com/open-policy-agent/opa/v1/ast"

	"admitc.dev/admitc/compiler/internal/frontend/rego/expr"
)

// A value is what the translator knows of a Rego value. It is never undefined: that is a plan without results.
type value interface{ isValue() }

// A constant is known in full.
type constant struct{ ast.Value }

// A dynamic value is computed by CEL. A set is a list, in any order and perhaps with repeats.
type dynamic struct {
	node *expr.Node
	shape
	// origin is how the value was made, where a later operation can do better by knowing: one of the types below.
	origin any
}

type (
	keyOf struct { // the key of a loop
		collection expr.ID
		item       value
	}
	fieldOf struct { // a field of an object that depends on no loop
		object *expr.Node
		name   string
	}
	countOf    struct{ collection value }
	parsedFrom struct{ text *expr.Node } // by to_number
	casedFrom  struct {                  // by lower or upper
		text *expr.Node
		letterCase
	}
)

// A tuple is an array of known length.
type tuple []value

// A record is an object with known keys, in order. A key may repeat under conditions that exclude each other.
type record struct {
	fields []field
	// partial names a record that has keys which CEL cannot see. Those are the missing ones.
	partial string
	missing []string
}

type field struct {
	key     string
	present *expr.Node
	value   value
}

func always(key string, v value) field { return field{key, expr.True, v} }

// A stream is a collection that is not built unless it must be. Most are only searched or looped over, which CEL can do
// in place; building one may need a flatten, a sort or a map constructor that CEL lacks.
type stream struct {
	kind expr.Kinds
	// items returns a plan, free of faults, for the items in t.order. Those of an object are [key, value] tuples.
	items func() plan
	name  string
}

func (constant) isValue() {}
func (dynamic) isValue()  {}
func (tuple) isValue()    {}
func (record) isValue()   {}
func (stream) isValue()   {}

var (
	yes = constant{ast.Boolean(true)}
	no  = constant{ast.Boolean(false)}
)

func text(s string) constant { return constant{ast.String(s)} }

func number(i int) constant { return constant{ast.Number(strconv.Itoa(i))} }

// scalar wraps a node of which only its CEL type is known.
func scalar(n *expr.Node) value {
	switch known, _ := n.Value(); known := known.(type) {
	case bool:
		return constant{ast.Boolean(known)}
	case string:
		return text(known)
	case int64:
		return number(int(known))
	}
	return ofKinds(n, n.Type().Kinds())
}

func ofKinds(n *expr.Node, kinds expr.Kinds) dynamic {
	return dynamic{node: n, shape: shape{kinds: kinds}}
}

// position wraps a length or an index.
func position(n *expr.Node) dynamic {
	return dynamic{node: n, shape: shape{kinds: expr.Number, bits: 31}}
}

func constants(values []value) ([]*ast.Term, bool) {
	terms := make([]*ast.Term, len(values))
	for i, v := range values {
		c, ok := v.(constant)
		if !ok {
			return nil, false
		}
		terms[i] = ast.NewTerm(c.Value)
	}
	return terms, true
}

func arrayOf(items []value) value {
	if terms, ok := constants(items); ok {
		return constant{ast.NewArray(terms...)}
	}
	return tuple(items)
}

// asTuple returns the items of an array of known length.
func asTuple(v value) (tuple, bool) {
	if c, ok := v.(constant); ok {
		array, ok := c.Value.(*ast.Array)
		if !ok {
			return nil, false
		}
		items := make(tuple, array.Len())
		for i := range items {
			items[i] = constant{array.Elem(i).Value}
		}
		return items, true
	}
	items, ok := v.(tuple)
	return items, ok
}

// asRecord returns the fields of an object whose keys are known strings, all present.
func asRecord(v value) ([]field, bool) {
	switch v := v.(type) {
	case record:
		return v.fields, v.partial == "" && !slices.ContainsFunc(v.fields, func(f field) bool { return !f.present.Same(expr.True) })
	case constant:
		object, ok := v.Value.(ast.Object)
		if !ok {
			return nil, false
		}
		var fields []field
		for _, key := range object.Keys() {
			name, ok := key.Value.(ast.String)
			if !ok {
				return nil, false
			}
			fields = append(fields, always(string(name), constant{object.Get(key).Value}))
		}
		return fields, true
	}
	return nil, false
}

func asText(v value) (string, bool) {
	c, _ := v.(constant)
	s, ok := c.Value.(ast.String)
	return string(s), ok
}

func asInt(v value) (int, bool) {
	c, _ := v.(constant)
	if n, ok := c.Value.(ast.Number); ok {
		return n.Int()
	}
	return 0, false
}

// node returns v as CEL, for a use that can decide the verdict.
func (t *translator) node(v value) *expr.Node {
	d := t.build(v)
	t.needExact(d.inexactAnywhere())
	return d.node
}

// build returns v as CEL, with what is known of it.
func (t *translator) build(v value) dynamic {
	t.step()
	if items, ok := asTuple(v); ok {
		nodes, s := t.buildAll(expr.Array, items, func(i int) ast.Value { return number(i).Value })
		return dynamic{node: expr.List(nodes...), shape: s}
	}
	if fields, ok := asRecord(v); ok {
		keys, values := make([]string, len(fields)), make([]value, len(fields))
		for i, f := range fields {
			keys[i], values[i] = f.key, f.value
		}
		nodes, s := t.buildAll(expr.Object, values, func(i int) ast.Value { return ast.String(keys[i]) })
		return dynamic{node: expr.Map(keys, nodes), shape: s}
	}
	switch v := v.(type) {
	case dynamic:
		v.kinds = t.kinds(v)
		return v
	case constant:
		return t.buildConstant(v)
	case record:
		t.refuseWhole(v)
	case stream:
		if v.kind != expr.Object {
			list := t.collect(t.items(v, asSequence), v.kind)
			list.node = list.node.Named(v.name)
			return list
		}
	}
	t.refuse("CEL cannot build an object whose keys depend on the request")
	return dynamic{}
}

func (t *translator) refuseWhole(r record) {
	t.refuse("%s is used as a whole, but a policy sees only some of its fields", r.partial)
}

func (t *translator) buildAll(kind expr.Kinds, values []value, key func(int) ast.Value) ([]*expr.Node, shape) {
	nodes := make([]*expr.Node, len(values))
	s := shape{kinds: kind, item: &shape{}, members: map[string]shape{}}
	for i, v := range values {
		built := t.build(v)
		nodes[i], s.members[key(i).String()], *s.item = built.node, built.shape, s.item.join(built.shape)
	}
	return nodes, s
}

func (t *translator) buildConstant(c constant) dynamic {
	switch v := c.Value.(type) {
	case ast.Null:
		return ofKinds(expr.Nil, expr.Null)
	case ast.Boolean:
		return ofKinds(expr.Bool(bool(v)), expr.Boolean)
	case ast.String:
		return ofKinds(expr.String(string(v)), expr.Text)
	case ast.Number:
		if i, ok := v.Int64(); ok {
			return dynamic{node: expr.Int(i), shape: shape{kinds: expr.Number, bits: 1 + bits.Len64(uint64(max(i, -i)))}}
		}
		if f, ok := v.Float64(); ok && !math.IsInf(f, 0) {
			return ofKinds(expr.Double(f), expr.Number)
		}
	case ast.Set:
		list := t.build(constant{v.Sorted()})
		list.kinds, list.members = set, nil
		return list
	}
	t.refuse("CEL has no form for the value %v", c.Value)
	return dynamic{}
}
