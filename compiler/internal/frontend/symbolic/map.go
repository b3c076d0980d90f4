package symbolic

import (
	"maps"
	"slices"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/kube"
)

// Map describes a map that no expression gives, by how it is read.
type Map struct {
	// Get gives the value at a key, or Missing.
	Get func(key *Node) *Value
	// Entries joins the lists that each gives for the entries.
	Entries func(each func(key Term, value *Value) *List) *List

	fields map[string]*Value
}

// ObjectOf is the term for a map.
func ObjectOf(m Map) Term { return Term{Type: Object, entries: &m} }

// Record is a map whose keys are known.
func Record(fields map[string]*Value) Term {
	names := slices.Sorted(maps.Keys(fields))
	return ObjectOf(Map{
		fields: fields,
		Get: func(key *Node) *Value {
			found := missingKey(key)
			for _, name := range slices.Backward(names) {
				found = If(TextEquals(key, celast.Literal(name)), fields[name], found)
			}
			return found
		},
		Entries: func(each func(Term, *Value) *List) *List {
			parts := make([]*List, len(names))
			for i, name := range names {
				parts[i] = each(Constant(name), fields[name])
			}
			return Concat(parts...)
		},
	})
}

func missingKey(key *Node) *Value {
	if name, known := key.Value.(string); known {
		return Missing(name)
	}
	return Missing("a computed key")
}

// HasKey tests that a map has a key.
func HasKey(m, key *Node) *Node {
	if name, known := key.Value.(string); known && celast.IsFieldName(name) {
		return m.Has(name)
	}
	return celast.In(key, m)
}

// Get reads a key of an Object.
func (t Term) Get(key *Node) *Value {
	if t.entries != nil {
		return t.entries.Get(key)
	}
	name, known := key.Value.(string)
	if !known {
		return If(HasKey(t.node, key), Of(t.anyValue(key)), missingKey(key))
	}
	field := Of(t.part(t.node.Select(name), func(s *kube.Schema) *kube.Schema { return s.Field(name) }))
	if slices.Contains(t.always, name) {
		field.term = field.term.Without(Null)
		return field
	}
	return If(HasKey(t.node, key), field, Missing(name))
}

// Field is Get for a constant key.
func (t Term) Field(name string) *Value { return t.Get(celast.Literal(name)) }

func (t Term) anyValue(key *Node) Term {
	if slices.ContainsFunc(t.schemas, func(s *kube.Schema) bool { return s.Type != kube.Map }) {
		t.schemas = nil
	}
	return t.part(t.node.Index(key), func(s *kube.Schema) *kube.Schema { return s.Elem })
}

// Entries joins the lists that each gives for an Object's entries, in no fixed order.
func (t Term) Entries(each func(key Term, value *Value) *List) *List {
	if t.entries != nil {
		return t.entries.Entries(each)
	}
	// The server allows no wildcard in the name of a field, a label, an annotation or a ConfigMap's key.
	isPlain := func(s *kube.Schema) bool {
		return s.Type == kube.Object && !s.Open || s.Type == kube.Map && !t.nullable
	}
	plain := len(t.schemas) > 0 && !slices.ContainsFunc(t.schemas, func(s *kube.Schema) bool { return !isPlain(s) })
	return Each(t.node, "k", func(k *Node) *List { return each(Term{Type: String, Plain: plain, node: k}, Of(t.anyValue(k))) })
}

// Keys lists an Object's keys.
func (t Term) Keys() *List { return t.Entries(func(key Term, _ *Value) *List { return One(key) }) }

// At reads an item of an Array, counting from the end if the index is negative. It is null if there is none.
func (t Term) At(index int) *Value {
	if t.node == nil {
		if items, known := t.items.Known(); known {
			if index < 0 {
				index += len(items)
			}
			if index < 0 || index >= len(items) {
				return NullValue
			}
			return Of(items[index])
		}
		if index == 0 {
			return t.items.First(NullValue)
		}
	}
	list := t.Node()
	present, position := celast.Snippet("size(_0) > _1", list, celast.Literal(index)), celast.Literal(index)
	if index < 0 {
		present = celast.Snippet("size(_0) >= _1", list, celast.Literal(-index))
		position = celast.Snippet("size(_0) - _1", list, celast.Literal(-index))
	}
	item := t.part(list.Index(position), func(s *kube.Schema) *kube.Schema { return s.Elem })
	if t.node == nil {
		if item.Type = t.items.Types(); item.Type == 0 {
			return NullValue
		}
	}
	return If(present, Of(item), NullValue)
}

// Strings is the term for an expression that gives a list of strings.
func Strings(n *Node) Term {
	return Described(n, []*kube.Schema{{Type: kube.List, Elem: &kube.Schema{Type: kube.String}}}, false)
}
