package check

import (
	"reflect"
	"slices"

	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// applyPosition carries out position: First. Each edit then puts the item that
// it creates at the front, so the edits run backwards to leave the written order.
func (d *draft) applyPosition() {
	if !d.Position.Given() {
		return
	}
	if !slices.ContainsFunc(d.edits, createsItems) {
		// The lists of containers that cannot gain the item share the step with the one that can.
		if !d.creates() || d.Value == nil {
			d.Errorf(diag.Spec, d.Position.Pos, "position is for a step that adds list items, and this one adds none").
				Fix = "use add, merge with a keyed list, or a path that ends in [key=value]"
		}
		return
	}
	if d.Position.Value != "First" {
		return
	}
	var reversed []ir.Edit
	for i, edit := range slices.Backward(d.edits) {
		// Of two values with one key the first is added, as it is at the end of a list.
		repeated := slices.ContainsFunc(d.edits[:i], func(earlier ir.Edit) bool { return reflect.DeepEqual(earlier.Path, edit.Path) })
		if edit.Op != ir.Default || !repeated {
			edit.First = createsItems(edit)
			reversed = append(reversed, edit)
		}
	}
	d.edits = reversed
}

func createsItems(edit ir.Edit) bool {
	writes := edit.Op == ir.Set || edit.Op == ir.Default || edit.Op == ir.Merge
	return edit.Op == ir.AddAll || (writes && len(selectors(edit.Path)) > 0)
}
