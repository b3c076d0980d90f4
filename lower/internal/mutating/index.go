package mutating

import (
	"slices"

	"admitc.dev/admitc/compiler/runtime/ir"
)

// index finds the highest mark on the paths that overlap a path, in time that
// does not grow with their number. It takes all items of a list for one, and a
// mark of 0 for none.
type index struct {
	fields map[string]*index
	items  *index
	// at is the mark of this very path, and the others those of longer ones.
	at, inFields, inItems int
}

// overlaps has the highest marks of the paths that hold a path, are it, and lie inside it.
type overlaps struct{ around, same, inside int }

func (o overlaps) any() int { return max(o.around, o.same, o.inside) }

func (x *index) mark(path ir.Path, mark int) {
	for _, segment := range path {
		if segment.Items != nil {
			if x.inItems = max(x.inItems, mark); x.items == nil {
				x.items = &index{}
			}
			x = x.items
			continue
		}
		if x.inFields = max(x.inFields, mark); x.fields == nil {
			x.fields = map[string]*index{}
		}
		if x.fields[segment.Field] == nil {
			x.fields[segment.Field] = &index{}
		}
		x = x.fields[segment.Field]
	}
	x.at = max(x.at, mark)
}

func (x *index) find(path ir.Path) (found overlaps) {
	for _, segment := range path {
		// Paths that disagree on a shape are taken to overlap.
		if segment.Items != nil {
			found.around, x = max(found.around, x.at, x.inFields), x.items
		} else {
			found.around, x = max(found.around, x.at, x.inItems), x.fields[segment.Field]
		}
		if x == nil {
			return found
		}
	}
	found.same, found.inside = x.at, max(x.inFields, x.inItems)
	return found
}

func (x *index) overlapsAny(paths []ir.Path) bool {
	return slices.ContainsFunc(paths, func(path ir.Path) bool { return x.find(path).any() > 0 })
}
