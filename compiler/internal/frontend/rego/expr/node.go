// Package expr is the translator's typed builder: its nodes simplify themselves, and Tree turns them into celast's.
//
// Nodes are identified by structure, up to the names of bound variables, so a repeated computation is found by
// comparing IDs. The constructors add the dyn() conversions that CEL's type checker asks for.
package expr

import (
	"crypto/sha256"
	"slices"
)

type op byte

const (
	opLiteral  op = iota // text is the source
	opGlobal             // text is the identifier
	opVar                // text is a key; Tree picks the name
	opList               // args are the items
	opMap                // args are key, value, key, value…
	opField              // args[0].text
	opHas                // has(args[0].text)
	opIndex              // args[0][args[1]]
	opFunction           // text(args…)
	opMethod             // args[0].text(args[1:]…)
	opMacro              // args[0].text(args[1], args[2:]…), which binds args[1]
	opBinary             // args joined by the operator in text
	opAnd
	opOr
	opNot
	opIf
	opIs // args[0] has one of kinds
)

// An ID is equal for two nodes exactly when they are the same expression.
type ID [16]byte

// A Node is a CEL expression.
type Node struct {
	op    op
	text  string
	args  []*Node
	typ   Type
	kinds Kinds
	value any // of a literal

	name string // suggested for a variable that holds the node; not part of its identity

	id    ID
	free  []string // keys of the variables that the node reads and does not bind
	level int      // the highest bound variable inside
	size  int      // nodes, counted as printed
}

// maxSize keeps sizes from overflowing: a tree can be exponentially larger than the graph that shares its nodes.
const maxSize = 1 << 30

func build(n Node) *Node {
	identity := make([]byte, 0, 256)
	identity = append(identity, byte(n.op), byte(n.kinds), byte(len(n.text)))
	identity = append(identity, n.text...)
	n.size, n.free = 1+len(n.text)/16, nil
	if n.op == opVar {
		n.size, n.free = 1, []string{n.text}
		identity = append(identity, n.typ...)
	}
	for i, arg := range n.args {
		identity = append(identity, arg.id[:]...)
		n.size = min(n.size+arg.size, maxSize)
		n.level = max(n.level, arg.level)
		for _, key := range arg.free {
			if bound := n.op == opMacro && i > 0 && key == n.args[1].text; !bound && !slices.Contains(n.free, key) {
				n.free = append(n.free, key)
			}
		}
	}
	sum := sha256.Sum256(identity)
	copy(n.id[:], sum[:])
	return &n
}

// ID returns the node's identity.
func (n *Node) ID() ID { return n.id }

// Same reports whether both are the same expression.
func (n *Node) Same(other *Node) bool { return n.id == other.id }

// Type returns the type that the node has for CEL's checker.
func (n *Node) Type() Type { return n.typ }

// Value returns the nil, bool, int64, float64 or string of a literal.
func (n *Node) Value() (any, bool) { return n.value, n.op == opLiteral }

// Reads reports whether the variable v is free in n.
func (n *Node) Reads(v *Node) bool { return slices.Contains(n.free, v.text) }

// Closed reports whether n reads no variable of a loop around it.
func (n *Node) Closed() bool { return len(n.free) == 0 }

// Loops reports whether n has a macro inside.
func (n *Node) Loops() bool { return n.level > 0 }

// Named suggests a name for a variable that holds n.
func (n *Node) Named(name string) *Node {
	named := *n
	named.name = name
	return &named
}

// Replace returns n with every occurrence of old replaced, and simplified again.
func (n *Node) Replace(old, replacement *Node) *Node {
	done := map[ID]*Node{old.id: replacement}
	var visit func(*Node) *Node
	visit = func(n *Node) *Node {
		if result, ok := done[n.id]; ok {
			return result
		}
		if !n.mayContain(old) {
			return n
		}
		args := make([]*Node, len(n.args))
		for i, arg := range n.args {
			args[i] = visit(arg)
		}
		done[n.id] = n.with(args)
		return done[n.id]
	}
	return visit(n)
}

func (n *Node) mayContain(part *Node) bool {
	return n.size >= part.size && !slices.ContainsFunc(part.free, func(key string) bool { return !slices.Contains(n.free, key) })
}

// with rebuilds n from other arguments.
func (n *Node) with(args []*Node) *Node {
	switch {
	case slices.Equal(args, n.args):
		return n
	case n.op == opAnd:
		return And(args...)
	case n.op == opOr:
		return Or(args...)
	case n.op == opNot:
		return Not(args[0])
	case n.op == opIs:
		return args[0].Is(n.kinds)
	case n.op == opIf && args[0].op == opLiteral:
		return If(args[0], args[1], args[2])
	case n.isBinary("=="):
		return args[0].Eq(args[1])
	}
	changed := *n
	changed.args = args
	return build(changed)
}

func (n *Node) isBinary(operator string) bool { return n.op == opBinary && n.text == operator }

// Name returns the suggestion that Named made, or the field that n reads.
func (n *Node) Name() string { return n.name }

// IsConstant reports whether n is a literal, or a list or map of constants.
func (n *Node) IsConstant() bool {
	n = n.bare()
	return (n.op == opLiteral || n.op == opList || n.op == opMap) &&
		!slices.ContainsFunc(n.args, func(arg *Node) bool { return !arg.IsConstant() })
}
