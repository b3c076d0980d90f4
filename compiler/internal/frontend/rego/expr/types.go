package expr

import "strings"

// A Type is what CEL's checker knows of a node. The checker may know less, as it does of a policy's variables, but
// never more: a node of type Dyn is dyn to the checker too.
type Type string

// The types that have no parameter.
const (
	Dyn        Type = "dyn"
	BoolType   Type = "bool"
	IntType    Type = "int"
	DoubleType Type = "double"
	StringType Type = "string"
	nullType   Type = "null"
)

const (
	emptyList Type = "list of nothing"
	emptyMap  Type = "map of nothing"
)

// ListOf returns the type of a list of t.
func ListOf(t Type) Type { return "list of " + t }

func mapOf(t Type) Type { return "map of " + t }

// Elem returns the type of a list's items or a map's values.
func (t Type) Elem() Type {
	if _, elem, ok := strings.Cut(string(t), " of "); ok && elem != "nothing" {
		return Type(elem)
	}
	return Dyn
}

// Kinds is a set of JSON types.
type Kinds uint8

// The JSON types, in the order in which Rego sorts them.
const (
	Null Kinds = 1 << iota
	Boolean
	Number
	Text
	Array
	Object

	AnyKind = Null | Boolean | Number | Text | Array | Object
)

// Kinds returns the JSON types that a value of type t can have.
func (t Type) Kinds() Kinds {
	switch head, _, _ := strings.Cut(string(t), " "); Type(head) {
	case nullType:
		return Null
	case BoolType:
		return Boolean
	case IntType, DoubleType:
		return Number
	case StringType:
		return Text
	case "list":
		return Array
	case "map":
		return Object
	}
	return AnyKind
}

// AsDyn hides n's type from the checker.
func (n *Node) AsDyn() *Node {
	if n.typ == Dyn {
		return n
	}
	return build(Node{op: opFunction, text: "dyn", args: []*Node{n}, typ: Dyn, name: n.name})
}

// bare undoes AsDyn.
func (n *Node) bare() *Node {
	if n.op == opFunction && n.text == "dyn" {
		return n.args[0]
	}
	return n
}

// agree converts a and b so that the checker finds one type for both, and returns that type.
func agree(a, b *Node) (*Node, *Node, Type) {
	switch {
	case a.typ == b.typ, b.typ == emptyList && a.typ.Kinds() == Array:
		return a, b, a.typ
	case a.typ == emptyList && b.typ.Kinds() == Array:
		return a, b, b.typ
	case a.typ == Dyn || b.typ == Dyn:
		return a, b, Dyn
	}
	return a.AsDyn(), b.AsDyn(), Dyn
}

// homogeneous converts the items of a list or map literal, which Kubernetes requires to be of one type.
func homogeneous(items []*Node) ([]*Node, Type) {
	same := true
	for _, item := range items {
		same = same && item.op == opLiteral && item.typ == items[0].typ
	}
	if (same || len(items) == 1) && items[0].typ.Kinds()&(Array|Object) == 0 && items[0].typ != nullType {
		return items, items[0].typ
	}
	converted := make([]*Node, len(items))
	for i, item := range items {
		converted[i] = item.AsDyn()
	}
	return converted, Dyn
}
