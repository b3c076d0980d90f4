package mutating

import (
	"fmt"
	"slices"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/runtime/ir"
	"admitc.dev/admitc/lower/internal/celgen"
)

// stage is the cells that some steps write, and the object that they all see.
type stage struct {
	*pass
	number int
	input  *node
	cells  tree
	// deltas has one for each cell, in the order in which steps first reach them.
	deltas []*delta
	// pairings has the variables that counterparts made.
	pairings map[string]*node
}

func (p *pass) newStage(input *node) *stage {
	return &stage{pass: p, number: len(p.stages) + 1, input: input, pairings: map[string]*node{}}
}

// tree arranges cells by their paths. A node is a cell, a list that has columns,
// or a map on the way to those.
type tree struct {
	delta   *delta
	columns *tree
	// after is the variable with the node's value after the stage, once something reads that.
	after *node

	names  []string
	fields map[string]*tree
}

func (t *tree) at(fields []string) *tree {
	for _, name := range fields {
		if t.fields == nil {
			t.fields = map[string]*tree{}
		}
		if t.fields[name] == nil {
			t.names, t.fields[name] = append(t.names, name), &tree{}
		}
		t = t.fields[name]
	}
	return t
}

// below returns the deltas of the node's cells, and one for all that share a variable.
func (t *tree) below() (deltas []*delta) {
	switch {
	case t.delta != nil:
		return []*delta{t.delta}
	case t.columns != nil:
		return t.columns.below()
	}
	for _, name := range t.names {
		deltas = append(deltas, t.fields[name].below()...)
	}
	seen := map[*node]bool{}
	return slices.DeleteFunc(deltas, func(d *delta) bool {
		isKnown := seen[d.variable]
		seen[d.variable] = true
		return isKnown
	})
}

// changed tells whether a cell of the node changes: in the item at that index, or else anywhere.
func (t *tree) changed(index *node) *node {
	if t.delta != nil {
		return t.delta.changed(index)
	}
	return anyChanged(t.below(), index)
}

func (s *stage) deltaOf(c cell) *delta {
	t := s.cells.at(c.outer)
	if c.isColumn {
		if t.columns == nil {
			t.columns = &tree{}
		}
		t = t.columns.at(c.inner)
	}
	if t.delta == nil {
		t.delta = &delta{cell: c}
		s.deltas = append(s.deltas, t.delta)
	}
	return t.delta
}

func (s *stage) add(a action) {
	d := s.deltaOf(a.cell)
	d.actions, d.changes = append(d.actions, a), d.and(a.changes())
}

// placeIn finds a cell in the input, or a column in one of its items.
func (s *stage) placeIn(c cell, item *node) place {
	if !c.isColumn {
		item = s.input
	}
	// What a step has computed may hold a null.
	return place{item, c.fields(), s.input == celgen.Object && len(c.fields()) > 0 && s.neverNull(c.path())}
}

// placeAt is placeIn for the item at an index.
func (s *stage) placeAt(c cell, index *node) place {
	if !c.isColumn {
		return s.placeIn(c, nil)
	}
	return s.placeIn(c, s.list(c).Index(index))
}

// part names a part of the input.
func (s *stage) part(name string, value *node) *node {
	if s.input != celgen.Object {
		name = fmt.Sprint(s.prefix, name, " at stage ", s.number)
	}
	return s.share("", name, "", value)
}

// list returns the input's list that a column goes with.
func (s *stage) list(c cell) *node {
	return s.overLists(c, "all containers", func(outer []string) *node {
		return s.part(outer[len(outer)-1], s.placeIn(cell{outer: outer}, nil).items())
	})
}

// overLists gives a value for each item of a column, from one for each of its lists.
func (s *stage) overLists(c cell, name string, values func(outer []string) *node) *node {
	if !c.withInit {
		return values(c.outer)
	}
	return s.part(name, celast.Add(values(c.outer), values(initContainersBeside(c.outer))))
}

// counterparts has, for each item of a list, what it is in another version of the object.
func (s *stage) counterparts(version *node, c cell, identity []ir.KeyField) *node {
	key, name := fmt.Sprintf("%s %q %t %v", version, c.outer, c.withInit, identity), "baseline "
	if version == celgen.OldObject {
		name = "stored "
	}
	if s.pairings[key] == nil {
		s.pairings[key] = s.overLists(c, name+"all containers", func(outer []string) *node {
			name := name + outer[len(outer)-1]
			others := s.share("", name+" list", "", place{version, outer, version == celgen.OldObject && s.neverNull(ir.Fields(outer...))}.items())
			return s.part(name, mapIndexed(s.list(cell{outer: outer}), func(index, item *node) *node { return counterpart(others, index, item, identity) }))
		})
	}
	return s.pairings[key]
}

// overCell evaluates the body once, or for a column once for each item.
func (s *stage) overCell(c cell, body func(index, item *node) *node) *node {
	if !c.isColumn {
		return body(nil, nil)
	}
	return mapIndexed(s.list(c), body)
}
