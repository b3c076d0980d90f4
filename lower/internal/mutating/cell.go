package mutating

import (
	"slices"

	"admitc.dev/admitc/compiler/effects"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// cell is a place that steps write. Unless it is a column, it is the field at
// outer. A column is the field at inner of each item of the list at outer.
type cell struct {
	outer    []string
	isColumn bool
	inner    []string
	// withInit says that the list is a pod's containers, and runs on through its init containers.
	withInit bool
}

func (c cell) path() ir.Path {
	if !c.isColumn {
		return ir.Fields(c.outer...)
	}
	return ir.Fields(c.outer...).Join(effects.EveryItem).Join(ir.Fields(c.inner...)...)
}

// fields leads to the cell from the object, or for a column from an item.
func (c cell) fields() []string {
	if c.isColumn {
		return c.inner
	}
	return c.outer
}

// name is the last field on the way to the cell.
func (c cell) name() string {
	if len(c.fields()) == 0 {
		return c.outer[len(c.outer)-1]
	}
	return c.fields()[len(c.fields())-1]
}

// items returns the place of the items of the list that is at this one.
func (c cell) items() cell { return cell{outer: c.outer, isColumn: true} }

// child returns the place of a field of the map that is at this one.
func (c cell) child(field string) cell {
	if c.isColumn {
		c.inner = append(slices.Clip(c.inner), field)
	} else {
		c.outer = append(slices.Clip(c.outer), field)
	}
	return c
}

// holds reports whether the other cell of the same step is this one, or inside it.
func (c cell) holds(other cell) bool {
	return isPrefix(c.outer, other.outer) && isPrefix(c.inner, other.inner)
}

func isPrefix(prefix, fields []string) bool {
	return len(prefix) <= len(fields) && slices.Equal(prefix, fields[:len(prefix)])
}

// leadingFields splits a path before its first list items.
func leadingFields(path ir.Path) (fields []string, rest ir.Path) {
	for len(path) > 0 && path[0].Items == nil {
		fields, path = append(fields, path[0].Field), path[1:]
	}
	return fields, path
}

// unit is what a step does to one cell.
type unit struct {
	cell
	// walk is the part of the step's Each that lies inside the cell. If there is
	// none, the unit has one edit, and entered is the fields of its path that
	// lead to the cell.
	walk    ir.Path
	edits   []ir.Edit
	entered []string
}

// unitsOf splits a step. Any two of its cells are the same, or apart.
func unitsOf(step *ir.Step) []unit {
	outer, rest := leadingFields(step.Each)
	if len(rest) > 1 {
		inner, walk := leadingFields(rest[1:])
		return []unit{{cell: cell{outer: outer, isColumn: true, inner: inner}, walk: walk, edits: step.Edits}}
	}
	if len(rest) == 1 && slices.ContainsFunc(step.Edits, deletesItem) {
		return []unit{{cell: cell{outer: outer}, walk: rest, edits: step.Edits}}
	}
	units := make([]unit, len(step.Edits))
	for i, edit := range step.Edits {
		fields, _ := leadingFields(edit.Path)
		units[i] = unit{cell: cell{outer: fields}, edits: step.Edits[i : i+1], entered: fields}
		if len(rest) == 1 {
			units[i].cell = cell{outer: outer, isColumn: true, inner: fields}
		}
	}
	for i := range units {
		for _, other := range units {
			if other.holds(units[i].cell) {
				units[i].cell, units[i].entered = other.cell, other.entered
			}
		}
	}
	return units
}

// cellsOf returns all that a step can change. That is more than its Writes, where
// an edit creates list items on its way.
func cellsOf(step *ir.Step) []ir.Path {
	var paths []ir.Path
	for _, unit := range unitsOf(step) {
		paths = append(paths, unit.path())
	}
	return paths
}

func deletesItem(edit ir.Edit) bool {
	return len(edit.Path) == 0 && (edit.Op == ir.Remove || edit.Op == ir.Restore || edit.Op == ir.RemoveNew)
}

// inside returns the part of the unit's one edit's path that lies inside the cell.
func (u unit) inside() ir.Path { return u.edits[0].Path[len(u.entered):] }

// changes bounds what units do to their cell, so that its patch can be as narrow.
type changes struct {
	// writes and removes say that the cell can get a value, and lose it.
	writes, removes bool
	// reshapes says that it is not just a list whose items change in place or are appended.
	reshapes bool
}

func (u unit) changes() changes {
	if len(u.walk) > 0 || u.edits[0].First {
		return changes{writes: true, reshapes: true}
	}
	edit, inside := u.edits[0], u.inside()
	if len(inside) == 0 {
		removes := edit.Op == ir.Remove || edit.Op == ir.Restore
		return changes{writes: edit.Op != ir.Remove, removes: removes, reshapes: edit.Op != ir.AddAll}
	}
	return changes{writes: true, reshapes: inside[0].Items == nil || edit.Op == ir.Remove || edit.Op.Restores()}
}

func (e changes) and(other changes) changes {
	return changes{e.writes || other.writes, e.removes || other.removes, e.reshapes || other.reshapes}
}
