package symbolic

import (
	"maps"
	"math"
	"slices"

	"github.com/google/cel-go/common/operators"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/kube"
)

// Type is a set of JSON's types.
type Type uint8

// JSON's types.
const (
	Null Type = 1 << iota
	Bool
	Number
	String
	Array
	Object

	Anything = Null | Bool | Number | String | Array | Object
)

func (t Type) each() (single []Type) {
	for each := Null; each <= Object; each <<= 1 {
		if t&each != 0 {
			single = append(single, each)
		}
	}
	return single
}

// Term is a JSON value. An expression gives it, or it is a list or map that was built here.
type Term struct {
	Type Type
	// Whole says that a Number is an integer, and Plain that a String has neither * nor ?.
	Whole, Plain bool

	node *Node
	// schemas describe the node, for each kind that it may belong to. With none, it can hold anything.
	schemas []*kube.Schema
	// nullable says that its parts may be null, whatever the schemas say.
	nullable bool
	// always names the fields that need no test.
	always []string

	items    *List
	entries  *Map
	constant any
}

// NullValue is JSON's null.
var NullValue = Of(Constant(nil))

// Typed is the term that an expression of a known type gives.
func Typed(t Type, n *Node) Term { return Term{Type: t, node: n} }

// Integer is the term that an expression of type int gives.
func Integer(n *Node) Term { return Term{Type: Number, Whole: true, node: n} }

// Constant is the term for plain JSON.
func Constant(plain any) Term {
	switch plain := plain.(type) {
	case nil:
		return Typed(Null, celast.Literal(nil))
	case bool:
		return Typed(Bool, celast.Literal(plain))
	case string:
		return Typed(String, celast.Literal(plain))
	case int64:
		return Integer(celast.Literal(plain))
	case float64:
		if plain == math.Trunc(plain) && math.Abs(plain) < 1<<53 {
			return Integer(celast.Literal(int64(plain)))
		}
		return Typed(Number, celast.Literal(plain))
	case []any:
		items, exact := make([]*List, len(plain)), make([]any, len(plain))
		for i, item := range plain {
			t := Constant(item)
			items[i] = One(t)
			exact[i], _ = t.Constant()
		}
		return Term{Type: Array, items: Concat(items...), constant: exact}
	}
	fields, exact := map[string]*Value{}, map[string]any{}
	for name, field := range plain.(map[string]any) {
		fields[name] = Of(Constant(field))
		exact[name], _ = fields[name].Constant()
	}
	t := Record(fields)
	t.constant = exact
	return t
}

// Constant returns the term as plain JSON, if it is known.
func (t Term) Constant() (any, bool) {
	if t.node != nil {
		return t.node.Value, t.node.Kind == celast.LiteralKind
	}
	return t.constant, t.constant != nil
}

// Described is the term for an expression that one of the schemas describes.
// Custom says that a CRD may have nulls in it, and always names fields that are never absent.
func Described(n *Node, schemas []*kube.Schema, custom bool, always ...string) Term {
	t := Term{node: n, schemas: schemas, nullable: custom, always: always, Whole: len(schemas) > 0, Plain: len(schemas) > 0}
	if len(schemas) == 0 {
		t.Type = Anything
	}
	for _, schema := range schemas {
		t.Type |= schemaTypes[schema.Type]
		t.Whole = t.Whole && schema.Type != kube.Number && schema.Type != kube.Any
		t.Plain = t.Plain && (schema.Type == kube.Quantity || len(schema.Enum) > 0 && !slices.Contains(schema.Enum, "*"))
	}
	return t
}

var schemaTypes = map[kube.Type]Type{
	kube.Any: Anything, kube.Object: Object, kube.Map: Object, kube.List: Array, kube.String: String, kube.Quantity: String,
	kube.Int: Number, kube.Number: Number, kube.Bool: Bool, kube.IntOrString: Number | String,
}

// part describes a field, a map's value or a list's item.
func (t Term) part(n *Node, schemaOf func(*kube.Schema) *kube.Schema) Term {
	var schemas []*kube.Schema
	for _, schema := range t.schemas {
		// A field that no schema has may come with a newer cluster, and so can be anything.
		if found := schemaOf(schema); found != nil && !slices.Contains(schemas, found) {
			schemas = append(schemas, found)
		}
	}
	part := Described(n, schemas, t.nullable)
	if t.nullable || slices.ContainsFunc(schemas, func(s *kube.Schema) bool { return s.NullWhenAbsent || s.Format == kube.FormatTime }) {
		part.Type |= Null
	}
	return part
}

func (t Term) narrowed(to Type) Term {
	if to == Null {
		return Constant(nil)
	}
	t.Type = to
	return t
}

// Without returns the term as it is where it is known to have none of some types.
func (t Term) Without(types Type) Term {
	t.Type &^= types
	return t
}

// Is tests for one type.
func (t Term) Is(wanted Type) *Node {
	isA := func(name string) *Node { return celast.Equals(celast.Call("type", t.node), celast.Ident(name)) }
	switch {
	case t.Type&wanted == 0 || t.Type == wanted:
		return celast.Literal(t.Type == wanted)
	case wanted == Null:
		return celast.Equals(t.node, celast.Literal(nil))
	case t.Type == wanted|Null:
		return Not(t.Is(Null))
	case wanted == Number && t.Whole:
		return isA("int")
	case wanted == Number:
		return celast.Or(isA("int"), isA("double"))
	}
	return isA(map[Type]string{Bool: "bool", String: "string", Array: "list", Object: "map"}[wanted])
}

// Node is CEL that gives the term.
func (t Term) Node() *Node {
	switch {
	case t.node != nil:
		return t.node
	case t.constant != nil:
		return celast.Literal(t.constant)
	case t.items != nil:
		return t.items.node()
	case t.entries.fields == nil:
		return Refuse("CEL cannot build a map with computed keys")
	}
	names := slices.Sorted(maps.Keys(t.entries.fields))
	values := make([]*Node, len(names))
	for i, name := range names {
		values[i] = celast.Dyn(t.entries.fields[name].Node())
	}
	return celast.Map(names, values)
}

// Empty tests that a term of one type is an empty string, list or map.
func (t Term) Empty() *Node {
	switch t.Type {
	case String:
		return TextEquals(t.node, celast.Literal(""))
	case Array:
		return Not(t.Items().Exists(func(Term) *Node { return True }))
	default:
		return Not(t.Keys().Exists(func(Term) *Node { return True }))
	}
}

// Equal tests that two terms are the same JSON.
func Equal(a, b Term) *Node {
	left, leftKnown := a.Constant()
	right, rightKnown := b.Constant()
	switch common := a.Type & b.Type; {
	case common == 0:
		return False
	case leftKnown && rightKnown:
		return celast.Literal(celast.Literal(left).Same(celast.Literal(right)))
	case leftKnown:
		return Equal(b, a)
	case common == Bool && a.Type == Bool && rightKnown:
		return Choose(a.node, b.node, Not(b.node))
	case a.Type == Array && rightKnown && b.Empty().IsBool(true):
		return a.Empty()
	case a.entries != nil && a.constant == nil || b.entries != nil && b.constant == nil:
		return Of(a).Test(False, func(a Term) *Node {
			return Of(b).Test(False, func(b Term) *Node {
				if a.Type != b.Type {
					return False
				}
				return And(Includes(a, b), Includes(b, a))
			})
		})
	case a.Type == b.Type && (a.Type == Array && a.node == nil || a.Type == Number && a.Whole != b.Whole):
		return celast.Equals(celast.Dyn(a.Node()), b.Node()) // the checker would tell int from double
	}
	return celast.Equals(a.Node(), b.Node())
}

// Includes tests that a map has every entry of another.
func Includes(whole, part Term) *Node {
	return Not(part.Entries(func(key Term, value *Value) *List {
		return When(value.TestAny(False, func(wanted Term) *Node {
			return whole.Get(key.node).TestAny(False, func(found Term) *Node { return Equal(found, wanted) })
		}), nil, One(key))
	}).Exists(func(Term) *Node { return True }))
}

// Compare applies one of CEL's orderings to two numbers.
func Compare(operator string, a, b *Node) *Node {
	left, leftKnown := constantNumber(a)
	right, rightKnown := constantNumber(b)
	switch {
	case !leftKnown || !rightKnown:
		return celast.Call(operator, a, b)
	case left < right:
		return celast.Literal(operator == operators.Less || operator == operators.LessEquals)
	case left > right:
		return celast.Literal(operator == operators.Greater || operator == operators.GreaterEquals)
	}
	return celast.Literal(operator == operators.LessEquals || operator == operators.GreaterEquals)
}

func constantNumber(n *Node) (float64, bool) {
	if whole, ok := n.Value.(int64); ok {
		return float64(whole), true
	}
	number, ok := n.Value.(float64)
	return number, ok
}
