package celopt

import (
	"slices"

	"github.com/google/cel-go/common/operators"

	"admitc.dev/admitc/compiler/celast"
)

// Splitting spreads a constant list or map that is too long for one expression over several variables.
type Splitting struct {
	// Length is about the most characters that one part may have.
	Length int
	// Define is as for Sharing.
	Define func(suggestion string, value *celast.Node) *celast.Node
}

// Split rewrites the uses of long constants. A map that is used as a whole stays, since CEL cannot join maps.
func (s Splitting) Split(n *celast.Node) *celast.Node {
	switch {
	case n.IsCall(operators.In) && s.isLong(n.Args[1]):
		table := bare(n.Args[1])
		if isStringList(table) {
			table = setOf(table)
		}
		var tests []*node
		for _, part := range s.parts(table) {
			tests = append(tests, celast.In(s.Split(n.Args[0]), typedAs(n.Args[1], part)))
		}
		return celast.Or(tests...)
	case n.Kind == celast.IndexKind && s.isLong(n.Target) && bare(n.Target).Kind == celast.MapKind:
		key, parts := s.Split(n.Args[0]), s.parts(bare(n.Target))
		// The choice is of the table, so that an optional still chains into what follows it.
		table := parts[len(parts)-1]
		for _, part := range slices.Backward(parts[:len(parts)-1]) {
			table = celast.If(celast.In(key, typedAs(n.Target, part)), part, table)
		}
		return &node{Kind: celast.IndexKind, Target: typedAs(n.Target, table), Args: []*node{key}, Optional: n.Optional}
	case n.Kind == celast.ListKind && s.isLong(n):
		return celast.Sum(s.parts(n)...)
	}
	return mapOperands(n, s.Split, s.Split)
}

func bare(n *node) *node {
	if n.IsCall("dyn") && len(n.Args) == 1 {
		return n.Args[0]
	}
	return n
}

// typedAs hides the type of a part if that of the whole was hidden.
func typedAs(whole, part *node) *node {
	if whole != bare(whole) {
		return celast.Dyn(part)
	}
	return part
}

func (s Splitting) isLong(n *node) bool {
	n = bare(n)
	return len(n.Args) > 1 && isConstant(n) && len(n.String()) > s.Length
}

// setOf gives a map of the list's items, in which the server finds one at once.
func setOf(list *node) *node {
	set, seen := &node{Kind: celast.MapKind}, map[any]bool{}
	for _, item := range list.Args {
		if !seen[item.Value] {
			set.Args, seen[item.Value] = append(set.Args, item, celast.Literal(1)), true
		}
	}
	return set
}

func (s Splitting) parts(table *node) []*node {
	stride := 1
	if table.Kind == celast.MapKind {
		stride = 2
	}
	var parts []*node
	part, length := &node{Kind: table.Kind}, 0
	for entry := range slices.Chunk(table.Args, stride) {
		own := len(celast.List(entry...).String())
		if length += own; length > s.Length && len(part.Args) > 0 {
			parts = append(parts, s.Define("table", part))
			part, length = &node{Kind: table.Kind}, own
		}
		part.Args = append(part.Args, entry...)
	}
	return append(parts, s.Define("table", part))
}
