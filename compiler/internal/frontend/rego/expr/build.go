package expr

import (
	"slices"

	"admitc.dev/admitc/compiler/celast"
)

// Constant nodes.
var (
	True  = literal(true, BoolType)
	False = literal(false, BoolType)
	Nil   = literal(nil, nullType)
)

func literal(value any, typ Type) *Node {
	return build(Node{op: opLiteral, text: celast.Literal(value).String(), value: value, typ: typ})
}

// Bool returns a boolean literal.
func Bool(b bool) *Node {
	if b {
		return True
	}
	return False
}

// Int returns an integer literal.
func Int[T int | int64](i T) *Node { return literal(int64(i), IntType) }

// Double returns a floating-point literal; f must be finite.
func Double(f float64) *Node { return literal(f, DoubleType) }

// String returns a string literal.
func String(s string) *Node { return literal(s, StringType) }

// Global returns an identifier that the environment declares.
func Global(name string) *Node { return build(Node{op: opGlobal, text: name, typ: Dyn}) }

// List returns a list literal.
func List(items ...*Node) *Node {
	if len(items) == 0 {
		return build(Node{op: opList, typ: emptyList})
	}
	items, typ := homogeneous(items)
	return build(Node{op: opList, args: items, typ: ListOf(typ)})
}

// Map returns a map literal.
func Map(keys []string, values []*Node) *Node {
	if len(keys) == 0 {
		return build(Node{op: opMap, typ: emptyMap})
	}
	values, typ := homogeneous(values)
	var args []*Node
	for i, key := range keys {
		args = append(args, String(key), values[i])
	}
	return build(Node{op: opMap, args: args, typ: mapOf(typ)})
}

// Field reads a key that the map n has.
func (n *Node) Field(key string) *Node {
	if !celast.IsFieldName(key) {
		return n.Index(String(key))
	}
	return n.TypedField(key, n.typ.Elem())
}

// TypedField reads a field of a value whose type the environment declares.
func (n *Node) TypedField(key string, typ Type) *Node {
	return build(Node{op: opField, text: key, args: []*Node{n}, typ: typ, name: key})
}

// Has tests whether the map n has a key.
func (n *Node) Has(key string) *Node {
	if !celast.IsFieldName(key) {
		return String(key).In(n)
	}
	return build(Node{op: opHas, text: key, args: []*Node{n}, typ: BoolType})
}

// Index reads an item or key that n has.
func (n *Node) Index(key *Node) *Node {
	return build(Node{op: opIndex, args: []*Node{n, key}, typ: n.typ.Elem()})
}

// Len returns size(n).
func (n *Node) Len() *Node {
	if n.op == opList {
		return Int(len(n.args))
	}
	return Call("size", IntType, n)
}

// Convert returns n as an int, a double or a string.
func (n *Node) Convert(to Type) *Node {
	if i, ok := n.value.(int64); ok && to == DoubleType {
		return Double(float64(i))
	}
	if n.typ == to {
		return n
	}
	return Call(string(to), to, n)
}

// Call returns a call of a global function.
func Call(function string, result Type, args ...*Node) *Node {
	return build(Node{op: opFunction, text: function, args: args, typ: result})
}

// Method returns a call of a member function of n.
func (n *Node) Method(function string, result Type, args ...*Node) *Node {
	return build(Node{op: opMethod, text: function, args: append([]*Node{n}, args...), typ: result})
}

// Arithmetic applies + - * / or % to two ints or two doubles.
func (n *Node) Arithmetic(operator string, other *Node) *Node {
	return binary(operator, n.typ, n, other)
}

// Compare applies < <= > or >= to two numbers, strings or booleans.
func (n *Node) Compare(operator string, other *Node) *Node {
	base, a := n.offset()
	otherBase, b := other.offset()
	switch {
	case base == nil && otherBase == nil, base != nil && otherBase != nil && base.Same(otherBase):
		return Bool(a < b && operator[0] == '<' || a > b && operator[0] == '>' || a == b && len(operator) == 2)
	case base != nil && otherBase == nil && base.typ == IntType && operator == ">=":
		return binary(">", BoolType, base, Int(b-a-1))
	}
	return binary(operator, BoolType, n, other)
}

// offset splits n into a node, nil for none, and a small int that is added to it.
func (n *Node) offset() (*Node, int64) {
	if i, ok := n.value.(int64); ok && i == int64(int32(i)) {
		return nil, i
	}
	if n.isBinary("-") && n.typ == IntType {
		if base, i := n.args[1].offset(); base == nil {
			return n.args[0], -i
		}
	}
	return n, 0
}

func binary(operator string, result Type, args ...*Node) *Node {
	return build(Node{op: opBinary, text: operator, args: args, typ: result})
}

// Concat joins strings.
func Concat(parts ...*Node) *Node {
	var joined []*Node
	for _, part := range operands(parts, func(n *Node) bool { return n.isBinary("+") }) {
		text, known := part.value.(string)
		if known && len(joined) > 0 {
			if before, ok := joined[len(joined)-1].value.(string); ok {
				joined[len(joined)-1] = String(before + text)
				continue
			}
		}
		if !known || text != "" {
			joined = append(joined, part)
		}
	}
	switch len(joined) {
	case 0:
		return String("")
	case 1:
		return joined[0]
	}
	return binary("+", StringType, joined...)
}

// Pieces returns the strings that Concat joined to make n.
func (n *Node) Pieces() []*Node {
	return operands([]*Node{n}, func(n *Node) bool { return n.isBinary("+") })
}

// Append joins lists.
func Append(lists ...*Node) *Node {
	lists = operands(lists, func(n *Node) bool { return n.isBinary("+") || n.typ == emptyList })
	switch {
	case len(lists) == 0:
		return List()
	case len(lists) == 1:
		return lists[0]
	case slices.ContainsFunc(lists, func(n *Node) bool { return n.typ != lists[0].typ }):
		for i, list := range lists {
			lists[i] = list.AsDyn()
		}
	}
	return binary("+", lists[0].typ, lists...)
}

// operands splices in the arguments of those nodes that are the same associative operation.
func operands(nodes []*Node, same func(*Node) bool) []*Node {
	var flat []*Node
	for _, n := range nodes {
		if same(n) {
			flat = append(flat, n.args...)
		} else {
			flat = append(flat, n)
		}
	}
	return flat
}
