package celast

import (
	"fmt"
	"maps"
	"regexp"
	"slices"

	"github.com/google/cel-go/common/operators"
)

// Ident is a name.
func Ident(name string) *Node { return &Node{Kind: IdentKind, Name: name} }

// Call calls a global function, or an operator by cel-go's name for it.
func Call(function string, args ...*Node) *Node {
	return &Node{Kind: CallKind, Name: function, Args: args}
}

// Call calls a member function or macro.
func (n *Node) Call(function string, args ...*Node) *Node {
	return &Node{Kind: CallKind, Name: function, Target: n, Args: args}
}

var (
	identifier = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
	keywords   = []string{"in", "true", "false", "null"}
)

// IsFieldName reports whether the name can follow a dot.
func IsFieldName(name string) bool {
	return identifier.MatchString(name) && !slices.Contains(keywords, name)
}

// Select reads fields in turn, as x.a or, where the name needs it, x["a"].
func (n *Node) Select(fields ...string) *Node { return n.selectAll(fields, false) }

// Find is Select that gives an optional: x.?a.?b.
func (n *Node) Find(fields ...string) *Node { return n.selectAll(fields, true) }

func (n *Node) selectAll(fields []string, optional bool) *Node {
	for _, field := range fields {
		if IsFieldName(field) {
			n = &Node{Kind: SelectKind, Target: n, Name: field, Optional: optional}
		} else {
			n = &Node{Kind: IndexKind, Target: n, Args: []*Node{Literal(field)}, Optional: optional}
		}
	}
	return n
}

// FindOr reads the fields, and gives the fallback if one is absent.
func (n *Node) FindOr(fields []string, fallback *Node) *Node {
	if len(fields) == 0 {
		return n
	}
	return n.Find(fields...).Call("orValue", fallback)
}

// Has tests that all of the fields, each inside the last, are present.
func (n *Node) Has(fields ...string) *Node {
	switch {
	case len(fields) == 0:
		return Literal(true)
	case len(fields) == 1 && IsFieldName(fields[0]):
		return Call(operators.Has, n.Select(fields...))
	default:
		return n.Find(fields...).Call("hasValue")
	}
}

// Index is n[key].
func (n *Node) Index(key *Node) *Node { return &Node{Kind: IndexKind, Target: n, Args: []*Node{key}} }

// Commented puts a line of comment before the node, where Format prints it.
func (n *Node) Commented(comment string) *Node {
	return &Node{Kind: CommentKind, Name: comment, Target: n}
}

// Literal writes a JSON value. Kubernetes wants the parts of a list or map to
// have one type, so mixed ones are wrapped in dyn().
func Literal(value any) *Node {
	switch value := value.(type) {
	case nil, bool, int64, uint64, float64, string, []byte:
		return &Node{Value: value}
	case int:
		return &Node{Value: int64(value)}
	case []string:
		return List(literals(value)...)
	case []any:
		return List(uniform(literals(value))...)
	case map[string]any:
		keys := slices.Sorted(maps.Keys(value))
		values := make([]*Node, len(keys))
		for i, key := range keys {
			values[i] = Literal(value[key])
		}
		return Map(keys, uniform(values))
	}
	panic(fmt.Sprintf("celast: %T is not JSON", value))
}

func literals[T any](values []T) []*Node {
	nodes := make([]*Node, len(values))
	for i, value := range values {
		nodes[i] = Literal(value)
	}
	return nodes
}

func uniform(nodes []*Node) []*Node {
	if !slices.ContainsFunc(nodes, func(n *Node) bool { return literalType(n) != literalType(nodes[0]) }) {
		return nodes
	}
	wrapped := make([]*Node, len(nodes))
	for i, node := range nodes {
		wrapped[i] = Dyn(node)
	}
	return wrapped
}

// literalType tells apart the types of what Literal makes.
func literalType(n *Node) string {
	if n.Kind == LiteralKind {
		return fmt.Sprintf("%T", n.Value)
	}
	if n.Kind == CallKind || len(n.Args) == 0 {
		return fmt.Sprint(n.Kind)
	}
	return fmt.Sprint(n.Kind, " of ", literalType(n.Args[len(n.Args)-1]))
}

// List is a list of the nodes, as they are.
func List(elements ...*Node) *Node { return &Node{Kind: ListKind, Args: elements} }

// Map is a map of the values, as they are.
func Map(keys []string, values []*Node) *Node {
	node := &Node{Kind: MapKind}
	for i, key := range keys {
		node.Args = append(node.Args, Literal(key), values[i])
	}
	return node
}

// Dyn hides the node's type from the checker.
func Dyn(n *Node) *Node {
	if n.IsCall("dyn") {
		return n
	}
	return Call("dyn", n)
}

// Equals is a == b.
func Equals(a, b *Node) *Node { return Call(operators.Equals, a, b) }

// In is element in container.
func In(element, container *Node) *Node { return Call(operators.In, element, container) }

// Add joins terms with +. There must be one at least.
func Add(terms ...*Node) *Node {
	sum := terms[0]
	for _, term := range terms[1:] {
		sum = Call(operators.Add, sum, term)
	}
	return sum
}

// Sum is Add in a tree that is shallow however many the terms are. They must be lists or strings, whose + is associative.
func Sum(terms ...*Node) *Node {
	const run = 32
	if len(terms) <= run {
		return Add(terms...)
	}
	var sums []*Node
	for part := range slices.Chunk(terms, run) {
		sums = append(sums, Add(part...))
	}
	return Sum(sums...)
}

// Not negates a condition.
func Not(n *Node) *Node {
	switch {
	case n.IsBool(true), n.IsBool(false):
		return Literal(n.IsBool(false))
	case n.IsCall(operators.Equals):
		return Call(operators.NotEquals, n.Args...)
	case n.IsCall(operators.NotEquals):
		return Call(operators.Equals, n.Args...)
	}
	return Call(operators.LogicalNot, n)
}

// And joins conditions, leaving out those that are nil or true.
func And(terms ...*Node) *Node { return join(operators.LogicalAnd, true, terms) }

// Or joins conditions, leaving out those that are nil or false.
func Or(terms ...*Node) *Node { return join(operators.LogicalOr, false, terms) }

func join(operator string, neutral bool, terms []*Node) *Node {
	var joined *Node
	for _, term := range terms {
		switch {
		case term == nil, term.IsBool(neutral):
		case term.IsBool(!neutral):
			return term
		case joined == nil:
			joined = term
		default:
			joined = Call(operator, joined, term)
		}
	}
	if joined == nil {
		return Literal(neutral)
	}
	return joined
}

// If is condition ? then : otherwise.
func If(condition, then, otherwise *Node) *Node {
	switch {
	case condition.IsBool(true):
		return then
	case condition.IsBool(false):
		return otherwise
	}
	return Call(operators.Conditional, condition, then, otherwise)
}
