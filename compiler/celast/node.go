// Package celast parses, composes and prints CEL as syntax trees.
//
// cel-go's own trees are mutable, numbered and have their macros expanded, which
// suits checking and running. Composing wants values that can be shared, and
// that print as they were written, so macros stay calls here.
package celast

import (
	"reflect"
	"slices"

	"github.com/google/cel-go/common/operators"
)

// Kind says which of a Node's fields are in use.
type Kind int

// The kinds of node.
const (
	LiteralKind Kind = iota // Value: nil, bool, int64, uint64, float64, string or []byte
	IdentKind               // Name
	SelectKind              // Target.Name, or Target.?Name if Optional
	IndexKind               // Target[Args[0]], or Target[?Args[0]] if Optional
	CallKind                // Name(Args) or Target.Name(Args); operators have cel-go's names
	ListKind                // [Args], each of which may be a MaybeKind
	MapKind                 // {Args[0]: Args[1], …}; a key may be a MaybeKind
	StructKind              // Name{Args[0]: Args[1], …}, whose keys are IdentKind
	MaybeKind               // ?Target, inside a list or map
	CommentKind             // Target, with the comment Name on a line before it
)

// Node is an expression. It is never changed once it is made.
type Node struct {
	Kind     Kind
	Name     string
	Value    any
	Target   *Node
	Args     []*Node
	Optional bool
	// Origin is where Parse found the node. Rewriting keeps it, so a fault in
	// an inlined variable still points at the text that the user wrote.
	Origin Origin
}

// Origin is an offset, in runes, into a source that the caller of ParseFrom names.
type Origin struct {
	Source any
	Offset int
}

// IsIdent reports whether the node is that name.
func (n *Node) IsIdent(name string) bool { return n.Kind == IdentKind && n.Name == name }

// IsCall reports whether the node calls that function or operator.
func (n *Node) IsCall(name string) bool { return n.Kind == CallKind && n.Name == name }

// IsBool reports whether the node is the literal true or false, as given.
func (n *Node) IsBool(value bool) bool {
	literal, ok := n.Value.(bool)
	return ok && literal == value
}

// Field returns the name that the node selects, as in x.name or x["name"].
func (n *Node) Field() (string, bool) {
	if n.Kind == IndexKind {
		name, ok := n.Args[0].Value.(string)
		return name, ok
	}
	return n.Name, n.Kind == SelectKind
}

// Binds returns the names that a macro such as map or exists declares. They are
// its first arguments, and are in scope in the others.
func (n *Node) Binds() []string {
	if n.Kind != CallKind || n.Target == nil {
		return nil
	}
	count := 0
	switch n.Name {
	case "map", "filter", "optMap", "optFlatMap", "sortBy":
		count = 1
	case "all", "exists", "exists_one", "existsOne":
		count = min(len(n.Args)-1, 2)
	case "transformList", "transformMap", "transformMapEntry":
		count = 2
	}
	if count <= 0 || len(n.Args) <= count {
		return nil
	}
	names := make([]string, count)
	for i, arg := range n.Args[:count] {
		if arg.Kind != IdentKind {
			return nil
		}
		names[i] = arg.Name
	}
	return names
}

// Conjuncts splits a && b && c into its terms.
func (n *Node) Conjuncts() []*Node { return n.terms(operators.LogicalAnd) }

// Disjuncts splits a || b || c into its terms.
func (n *Node) Disjuncts() []*Node { return n.terms(operators.LogicalOr) }

func (n *Node) terms(operator string) []*Node {
	if !n.IsCall(operator) {
		return []*Node{n}
	}
	return slices.Concat(n.Args[0].terms(operator), n.Args[1].terms(operator))
}

// Walk visits the node and then, if visit returns true, its parts.
func (n *Node) Walk(visit func(*Node) bool) {
	if !visit(n) {
		return
	}
	if n.Target != nil {
		n.Target.Walk(visit)
	}
	for _, arg := range n.Args {
		arg.Walk(visit)
	}
}

// Same reports whether both are the same expression, wherever they were written.
func (n *Node) Same(other *Node) bool {
	if n == other || n == nil || other == nil {
		return n == other
	}
	return n.Kind == other.Kind && n.Name == other.Name && n.Optional == other.Optional && reflect.DeepEqual(n.Value, other.Value) &&
		n.Target.Same(other.Target) && slices.EqualFunc(n.Args, other.Args, (*Node).Same)
}
