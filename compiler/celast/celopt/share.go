// Package celopt holds the passes from one CEL tree to another, the cost model, and the API server's limits.
//
// A pass keeps an expression's value, and keeps it failing where it failed. The package would be internal to the
// compiler, but the back ends in lower need it too. It is no stable API.
package celopt

import (
	"encoding/binary"
	"fmt"
	"maps"
	"slices"

	"admitc.dev/admitc/compiler/celast"
)

type node = celast.Node

// Sharing moves parts of expressions to a policy's variables. That is safe under any condition, since a variable is
// evaluated only when it is first read.
type Sharing struct {
	// Names suggests names for nodes. A node that has one gets a variable even if it is used once.
	Names map[*celast.Node]string
	// Define adds a variable, and returns a reference to it. A variable is defined before those that read it.
	Define func(suggestion string, value *celast.Node) *celast.Node
}

const (
	// leastSize is the number of nodes from which a part without a loop costs more than reading a variable.
	leastSize = 10
	// shortSource is the length up to which an expression is clearer than a name for it.
	shortSource = 60
)

// Share returns the roots with a variable in place of each part that depends on no loop, and is repeated or inside one.
func (s Sharing) Share(roots ...*celast.Node) []*celast.Node {
	sharer := sharer{Sharing: s, byNode: map[*node]*part{}, byStructure: map[string]*part{}}
	for _, root := range roots {
		sharer.survey(root, nil, false)
	}
	shared := make([]*node, len(roots))
	for i, root := range roots {
		shared[i] = sharer.rewrite(root, nil)
	}
	return shared
}

// part is what all nodes of one structure have in common.
type part struct {
	id, size int
	loops    bool
	free     map[string]bool
	name     string
	uses     int
	// shared is the part as it is emitted, where no loop binds a name in it.
	shared *node
}

type sharer struct {
	Sharing
	byNode      map[*node]*part
	byStructure map[string]*part
}

func (s *sharer) partOf(n *node) *part {
	if known := s.byNode[n]; known != nil {
		return known
	}
	p := &part{id: len(s.byStructure), size: 1, loops: n.Binds() != nil, free: map[string]bool{}}
	if text, ok := n.Value.(string); ok {
		p.size += len(text) / 16
	}
	if n.Kind == celast.IdentKind {
		p.free[n.Name] = true
	}
	structure := fmt.Appendf(nil, "%d %q %T %#[3]v %t %t", n.Kind, n.Name, n.Value, n.Optional, n.Target != nil)
	include := func(child *node) {
		c := s.partOf(child)
		structure = binary.AppendUvarint(structure, uint64(c.id))
		p.size, p.loops = min(p.size+c.size, MaxLength), p.loops || c.loops
		maps.Copy(p.free, c.free)
	}
	for _, arg := range n.Args {
		include(arg)
	}
	for _, name := range n.Binds() {
		delete(p.free, name)
	}
	if n.Target != nil {
		include(n.Target)
	}
	if known := s.byStructure[string(structure)]; known != nil {
		p = known
	} else {
		p.id, s.byStructure[string(structure)] = len(s.byStructure), p
	}
	if p.name == "" {
		p.name = s.Names[n]
	}
	s.byNode[n] = p
	return p
}

func (p *part) isClosed(bound celast.Bound) bool {
	return !slices.ContainsFunc(bound, func(name string) bool { return p.free[name] })
}

func (s *sharer) survey(n *node, bound celast.Bound, inLoop bool) {
	p := s.partOf(n)
	if p.isClosed(bound) && (p.loops || p.size >= leastSize || isConditional(n) && p.name != "") && isPlain(n) {
		seen := p.uses > 0
		if p.uses++; inLoop && !isConstant(n) || p.name != "" {
			p.uses++
		}
		if seen {
			return
		}
		inLoop = false
	}
	inner, repeats := append(slices.Clip(bound), n.Binds()...), inLoop || isLoop(n)
	mapOperands(n,
		func(target *node) *node { s.survey(target, bound, inLoop); return target },
		func(arg *node) *node { s.survey(arg, inner, repeats); return arg })
}

func (s *sharer) rewrite(n *node, bound celast.Bound) *node {
	p := s.partOf(n)
	closed := p.isClosed(bound)
	if closed && p.shared != nil {
		return p.shared
	}
	inner := append(slices.Clip(bound), n.Binds()...)
	rewritten := mapOperands(n,
		func(target *node) *node { return s.rewrite(target, bound) },
		func(arg *node) *node { return s.rewrite(arg, inner) })
	if !closed {
		return rewritten
	}
	if p.uses > 1 && (p.loops || isConditional(n) || len(rewritten.String()) > shortSource) {
		name := p.name
		if name == "" {
			name = lastField(n)
		}
		rewritten = s.Define(name, rewritten)
	}
	p.shared = rewritten
	return rewritten
}

// lastField returns the name of the field that the node reads, if that is all it does.
func lastField(n *node) string {
	if n.IsCall("orValue") {
		n = n.Target
	}
	name, _ := n.Field()
	if n.Kind != celast.SelectKind && n.Kind != celast.IndexKind {
		return ""
	}
	return name
}
