package effects

import (
	"slices"

	"admitc.dev/admitc/compiler/runtime/ir"
)

// The segments for all of a list's items, and for the entries of a computed map.
var (
	EveryItem = ir.Segment{Items: &ir.Items{}}
	AnyField  = ir.Segment{Field: ir.Any}
)

// Verb is what a write does to its place.
type Verb int

// The verbs. An edit that this package does not know has none of them.
const (
	Sets     Verb = iota + 1 // whatever was there
	Fills                    // only where nothing is
	Removes                  // and creates nothing
	Rewrites                 // an image, if there is one
)

var verbs = map[ir.Op]Verb{
	ir.Set: Sets, ir.Merge: Sets, ir.Restore: Sets, ir.Default: Fills, ir.AddAll: Fills, ir.RestoreOmitted: Fills,
	ir.Remove: Removes, ir.RemoveAll: Removes, ir.RemoveNew: Removes, ir.Rewrite: Rewrites,
}

// Write is a place that an edit may change.
type Write struct {
	Edit *ir.Edit
	Verb Verb
	// Path starts at the object.
	Path  ir.Path
	Value ir.Value
	// Stub marks the item that an edit creates on the way to its target.
	Stub bool
}

// Restores reports whether the outcome comes from the stored object.
func (w Write) Restores() bool { return w.Edit.Op.Restores() }

// Creates reports whether the write can give a value to a place that has none.
func (w Write) Creates() bool { return w.Verb == Sets || w.Verb == Fills }

// Resets reports whether nothing of what was at the place survives.
func (w Write) Resets() bool { return w.Verb == Sets || w.Verb == Removes }

// Writes returns each of the step's edits, after the items that it may create on its way.
func Writes(step *ir.Step) (writes []Write) {
	for i := range step.Edits {
		edit := &step.Edits[i]
		w := Write{Edit: edit, Verb: verbs[edit.Op], Path: step.Each.Join(edit.Path...), Value: ir.Unknown}
		switch edit.Op {
		case ir.Set, ir.Default:
			w.Value = edit.Value
		case ir.Merge:
			w.Path = w.Path.Join(AnyField)
		case ir.AddAll, ir.RemoveAll:
			w.Path = w.Path.Join(someItems(edit.Identity))
		}
		for end := len(step.Each) + 1; end < len(w.Path) && w.Creates(); end++ {
			if w.Path[end-1].Items != nil {
				writes = append(writes, Write{Edit: edit, Verb: Fills, Path: w.Path[:end], Value: ir.Unknown, Stub: true})
			}
		}
		writes = append(writes, w)
	}
	return writes
}

// someItems selects items by keys that are not known until the request.
func someItems(identity []ir.KeyField) ir.Segment {
	if len(identity) == 0 {
		identity = []ir.KeyField{{}}
	}
	items := &ir.Items{}
	for _, field := range identity {
		items.Where = append(items.Where, ir.Key{KeyField: field, Value: ir.Unknown})
	}
	return ir.Segment{Items: items}
}

// AnyItems returns the path with each selection of list items widened to all items.
func AnyItems(path ir.Path) ir.Path {
	path = slices.Clone(path)
	for i := range path {
		if path[i].Items != nil {
			path[i] = EveryItem
		}
	}
	return path
}
