package symbolic

import (
	"slices"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/kube"
)

// List describes how a list's items come about: from single terms, choices and
// loops. CEL cannot flatten, so a list from nested loops is never built; each
// question about it is asked inside those loops. Nil is the empty list.
type List struct {
	item *Term

	parts []*List

	condition       *Node
	then, otherwise *List

	over *Node
	hint string
	body func(v *Node) *List

	// unordered, on parts, says why the order of the items is not known.
	unordered string
}

// One is the list of one item.
func One(t Term) *List { return &List{item: &t} }

// Concat joins lists.
func Concat(lists ...*List) *List {
	switch lists = slices.DeleteFunc(slices.Clone(lists), func(l *List) bool { return l == nil }); len(lists) {
	case 0:
		return nil
	case 1:
		return lists[0]
	}
	return &List{parts: lists}
}

// When chooses between two lists.
func When(condition *Node, then, otherwise *List) *List {
	switch {
	case condition.IsBool(true), then == otherwise:
		return then
	case condition.IsBool(false):
		return otherwise
	case then == nil:
		return When(Not(condition), otherwise, nil)
	case otherwise == nil && then.condition != nil && then.otherwise == nil:
		return When(And(condition, then.condition), then.then, nil)
	}
	return &List{condition: condition, then: then, otherwise: otherwise}
}

// Each joins the lists that body gives for the items of a CEL list, or the keys of a map.
func Each(over *Node, hint string, body func(v *Node) *List) *List {
	return &List{over: over, hint: hint, body: body}
}

// ArrayOf is the term for a list.
func ArrayOf(l *List) Term {
	if l == nil {
		return Constant([]any{})
	}
	return Term{Type: Array, items: l}
}

// Items returns the items of an Array.
func (t Term) Items() *List {
	if t.node == nil {
		return t.items
	}
	return Each(t.node, itemName(t.node), func(v *Node) *List {
		return One(t.part(v, func(s *kube.Schema) *kube.Schema { return s.Elem }))
	})
}

// itemName is a list's initial, as people name the variable of a macro.
func itemName(list *Node) string {
	if name, named := list.Field(); named && name != "" && 'a' <= name[0] && name[0] <= 'z' {
		return name[:1]
	}
	return "x"
}

// Spread gives the list that items makes of the value, and none for a failure.
func (v *Value) Spread(items func(Term) *List) *List {
	switch {
	case v.condition != nil:
		return When(v.condition, v.then.Spread(items), v.otherwise.Spread(items))
	case v.failure == refused:
		return When(v.failing, One(Constant(nil)), nil)
	case v.failure != none:
		return nil
	}
	return items(v.term)
}

// Elements gives the items of an Array, and what others makes of a term of another type.
func (t Term) Elements(others func(Term) *List) *List {
	switch {
	case t.Type == Array:
		return t.Items()
	case t.Type&Array == 0:
		return others(t)
	}
	return When(t.Is(Array), t.narrowed(Array).Items(), others(t.Without(Array)))
}

// UnlessNull is the list of the term, or else empty.
func UnlessNull(t Term) *List { return When(t.Is(Null), nil, One(t.Without(Null))) }

// FlatMap joins the lists that replace gives for the items.
func (l *List) FlatMap(replace func(Term) *List) *List {
	switch {
	case l == nil:
		return nil
	case l.item != nil:
		return replace(*l.item)
	case l.condition != nil:
		return When(l.condition, l.then.FlatMap(replace), l.otherwise.FlatMap(replace))
	case l.over != nil:
		return Each(l.over, l.hint, func(v *Node) *List { return l.body(v).FlatMap(replace) })
	}
	parts := make([]*List, len(l.parts))
	for i, part := range l.parts {
		parts[i] = part.FlatMap(replace)
	}
	if l.unordered != "" {
		return &List{parts: parts, unordered: l.unordered}
	}
	return Concat(parts...)
}

// Unordered returns an Array's items in an order that is not known. What would show it is refused, for that reason.
func (t Term) Unordered(reason string) Term {
	return ArrayOf(&List{parts: []*List{t.Items()}, unordered: reason})
}

// Exists tests that some item satisfies the condition. An item may have several types.
func (l *List) Exists(holds func(Term) *Node) *Node {
	switch {
	case l == nil:
		return False
	case l.item != nil:
		return holds(*l.item)
	case l.condition != nil:
		return Choose(l.condition, l.then.Exists(holds), l.otherwise.Exists(holds))
	case l.over != nil:
		return Exists(l.over, l.hint, func(v *Node) *Node { return l.body(v).Exists(holds) })
	}
	some := make([]*Node, len(l.parts))
	for i, part := range l.parts {
		some[i] = part.Exists(holds)
	}
	return Or(some...)
}

// All tests that every item satisfies the condition.
func (l *List) All(holds func(Term) *Node) *Node {
	return Not(l.Exists(func(t Term) *Node { return Not(holds(t)) }))
}

// Sum adds up what amount gives for the items. Zero says whether that is an int or a double.
func (l *List) Sum(zero *Node, amount func(Term) *Node) *Node {
	switch {
	case l == nil:
		return zero
	case l.item != nil:
		return amount(*l.item)
	case l.condition != nil:
		return celast.If(l.condition, l.then.Sum(zero, amount), l.otherwise.Sum(zero, amount))
	case l.over != nil:
		macro := Macro(l.over, "map", l.hint, func(v *Node) []*Node { return []*Node{l.body(v).Sum(zero, amount)} })
		switch one, body := celast.Literal(1), macro.Args[1]; {
		case body.Same(one):
			return celast.Call("size", l.over)
		case len(body.Args) == 3 && body.Same(celast.If(body.Args[0], one, zero)):
			return celast.Call("size", l.over.Call("filter", macro.Args[0], body.Args[0]))
		}
		return celast.Add(celast.List(zero), macro).Call("sum") // the sum of no numbers has no type
	}
	terms, known := []*Node(nil), int64(0)
	for _, part := range l.parts {
		term := part.Sum(zero, amount)
		if whole, ok := term.Value.(int64); ok {
			known += whole
		} else {
			terms = append(terms, term)
		}
	}
	if known != 0 || terms == nil {
		terms = append(terms, celast.Literal(known))
	}
	return celast.Add(terms...)
}

// Length counts the items.
func (l *List) Length() *Node {
	return l.Sum(celast.Literal(0), func(Term) *Node { return celast.Literal(1) })
}

// Join concatenates what text gives for the items.
func (l *List) Join(text func(Term) *Node) *Node {
	switch {
	case l == nil:
		return celast.Literal("")
	case l.unordered != "":
		return Refuse("%s", l.unordered)
	case l.item != nil:
		return text(*l.item)
	case l.condition != nil:
		return celast.If(l.condition, l.then.Join(text), l.otherwise.Join(text))
	case l.over != nil:
		return Macro(l.over, "map", l.hint, func(v *Node) []*Node { return []*Node{l.body(v).Join(text)} }).Call("join")
	}
	parts := make([]*Node, len(l.parts))
	for i, part := range l.parts {
		parts[i] = part.Join(text)
	}
	return Text(parts...)
}

// First is the first item, or else the fallback.
func (l *List) First(fallback *Value) *Value {
	switch {
	case l == nil:
		return fallback
	case l.unordered != "":
		return Refused("%s", l.unordered)
	case l.item != nil:
		return Of(*l.item)
	case l.condition != nil:
		return If(l.condition, l.then.First(fallback), l.otherwise.First(fallback))
	case l.over != nil:
		always := func(Term) *Node { return True }
		fruitful := Macro(l.over, "filter", l.hint, func(v *Node) []*Node { return []*Node{l.body(v).Exists(always)} })
		if fruitful.Args[1].IsBool(true) {
			fruitful = l.over
		}
		first := l.body(fruitful.Index(celast.Literal(0))).First(Error("no item")).Given(func(Term) bool { return true })
		if first == nil {
			return fallback
		}
		return If(l.Exists(always), first, fallback)
	}
	for _, part := range slices.Backward(l.parts) {
		fallback = part.First(fallback)
	}
	return fallback
}

// Known returns the items, if it is known how many there are.
func (l *List) Known() (items []Term, known bool) {
	switch {
	case l == nil:
		return nil, true
	case l.unordered != "":
		return nil, false
	case l.item != nil:
		return []Term{*l.item}, true
	}
	for _, part := range l.parts {
		more, known := part.Known()
		if !known {
			return nil, false
		}
		items = append(items, more...)
	}
	return items, l.parts != nil
}

// Types are those that the items may have.
func (l *List) Types() (types Type) {
	l.Exists(func(t Term) *Node { types |= t.Type; return False })
	return types
}

func (l *List) node() *Node {
	if items, known := l.Known(); known {
		nodes := make([]*Node, len(items))
		for i, item := range items {
			nodes[i] = celast.Dyn(item.Node())
		}
		return celast.List(nodes...)
	}
	switch {
	case l.unordered != "":
		return Refuse("%s", l.unordered)
	case l.condition != nil:
		return celast.If(l.condition, l.then.node(), l.otherwise.node())
	case l.over != nil:
		return Macro(l.over, "map", l.hint, func(v *Node) []*Node {
			body := l.body(v)
			if !body.isOptional() {
				return []*Node{Refuse("CEL cannot build a list from nested lists")}
			}
			item := body.First(Error("no item")).Given(func(Term) bool { return true })
			if item == nil {
				item = NullValue
			}
			if present := body.Exists(func(Term) *Node { return True }); !present.IsBool(true) {
				return []*Node{present, celast.Dyn(item.Node())}
			}
			return []*Node{celast.Dyn(item.Node())}
		})
	}
	parts := make([]*Node, len(l.parts))
	for i, part := range l.parts {
		parts[i] = part.node()
	}
	return celast.Add(parts...)
}

// isOptional reports whether the list has one item at most.
func (l *List) isOptional() bool {
	return l == nil || l.item != nil || l.condition != nil && l.then.isOptional() && l.otherwise.isOptional()
}

func (l *List) size(limit int) int {
	switch {
	case l == nil || limit <= 0:
		return 1
	case l.item != nil:
		return 1 + Of(*l.item).Size(limit-1)
	case l.over != nil:
		return Size(l.over, limit)
	}
	size := 1
	if l.condition != nil {
		size = Size(l.condition, limit)
	}
	for _, part := range append([]*List{l.then, l.otherwise}, l.parts...) {
		size += part.size(limit - size)
	}
	return size
}
