package mutating

import (
	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/lower/internal/celgen"
)

// stage is the cells that some steps write, and the object that they all see.
type stage struct {
	input *node
	cells tree
	// lists has the variables for the input's lists, by path.
	lists map[string]*node
}

func newStage(input *node) *stage { return &stage{input: input, lists: map[string]*node{}} }

// tree arranges cells by their paths. A node is a cell, a list that has columns,
// or a map on the way to those.
type tree struct {
	// value is a cell's latest variable. before, if set, has the input's value.
	value, before *node
	changes

	// list is the input's list that the columns go with.
	list    *node
	columns *tree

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

func (t *tree) column(outer []string, list *node, inner []string) *tree {
	t = t.at(outer)
	if t.columns == nil {
		t.list, t.columns = list, &tree{}
	}
	return t.columns.at(inner)
}

// valueAt returns a cell's value for the item at that index, which is nil outside a list.
func (t *tree) valueAt(index *node) *node {
	if index == nil {
		return t.value
	}
	return t.value.Index(index)
}

// output puts together the object that the next stage sees. It hands each map
// and list to define, to keep expressions small and their costs apart.
func (s *stage) output(define func(name string, value *node) *node) *node {
	if len(s.cells.names) == 0 {
		return s.input
	}
	return s.cells.applyTo(s.input, nil, "object", define)
}

func (t *tree) applyTo(before, index *node, name string, define func(string, *node) *node) *node {
	if t.value != nil {
		return t.valueAt(index)
	}
	var after *node
	if t.columns != nil {
		after = celast.If(celgen.Absent(before), before, mapIndexed(t.list, func(index, item *node) *node {
			return t.columns.applyTo(item, index, "", nil)
		}))
	} else {
		values := make([]*node, len(t.names))
		for i, field := range t.names {
			values[i] = t.fields[field].applyTo(celgen.Get(before, field), index, field, define)
		}
		after = overlay(before, celast.Map(t.names, values))
	}
	if index != nil {
		return after
	}
	return define(name, after)
}

// unchanged tells whether all cells have the value that they had in before.
func (t *tree) unchanged(before *node) *node { return t.unchangedAt(before, nil) }

func (t *tree) unchangedAt(before, index *node) *node {
	if t.value != nil {
		return celast.Equals(t.valueAt(index), before)
	}
	if t.columns != nil {
		return indexed(t.list, "all", func(index, item *node) []*node { return []*node{t.columns.unchangedAt(item, index)} })
	}
	var terms []*node
	for _, field := range t.names {
		terms = append(terms, t.fields[field].unchangedAt(celgen.Get(before, field), index))
	}
	return celast.And(terms...)
}

// written returns the cells that can bring a missing parent into being. Columns
// cannot, since they are empty then.
func (t *tree) written() []*tree {
	if t.value != nil && t.writes {
		return []*tree{t}
	}
	var cells []*tree
	for _, field := range t.names {
		cells = append(cells, t.fields[field].written()...)
	}
	return cells
}
