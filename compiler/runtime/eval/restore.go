package eval

import (
	"slices"

	"admitc.dev/admitc/compiler/runtime/ir"
)

// restore walks the object and the stored one side by side.
func (t *task) restore(at *location, stored any, path ir.Path, onlyOmitted bool) error {
	switch {
	case t.pass.plan.interrupted():
		return t.pass.plan.fault
	case len(path) > 0 && path[0].Items != nil:
		storedList, _ := stored.([]any)
		return t.restoreInList(at, storedList, path, onlyOmitted)
	case len(path) > 0:
		child, err := at.child(path[0].Field)
		if err != nil {
			return err
		}
		storedFields, _ := stored.(map[string]any)
		return t.restore(child, storedFields[path[0].Field], path[1:], onlyOmitted)
	case onlyOmitted && at.value != nil:
	case stored == nil:
		t.remove(at)
	default:
		t.pass.set(at, stored)
	}
	return nil
}

func (t *task) restoreInList(at *location, storedList []any, path ir.Path, onlyOmitted bool) error {
	list, err := at.list()
	if err != nil {
		return err
	}
	items := path[0].Items
	present, kept := selectedIndexes(list, items.Where), selectedIndexes(storedList, items.Where)
	if len(present) == 0 || (len(path) == 1 && !onlyOmitted) {
		t.restoreRun(at, present, storedList, kept, items)
		return nil
	}
	// Duplicates are paired in order, and any beyond the stored ones with the first.
	for n, i := range present {
		var stored any
		if n < len(kept) {
			stored = storedList[kept[n]]
		} else if len(kept) > 0 {
			stored = storedList[kept[0]]
		}
		if err := t.restore(at.item(i, items), stored, path[1:], onlyOmitted); err != nil {
			return err
		}
	}
	return nil
}

// restoreRun replaces the items at present by the stored ones at kept.
func (t *task) restoreRun(at *location, present []int, storedList []any, kept []int, items *ir.Items) {
	list, _ := at.value.([]any)
	if slices.EqualFunc(present, kept, func(i, k int) bool { return ir.Equal(list[i], storedList[k]) }) {
		return
	}
	var start int
	if len(present) > 0 {
		start = present[0]
	} else {
		start = formerPlace(list, storedList, kept[0], items.Identity)
	}
	for _, i := range slices.Backward(present) {
		t.pass.remove(at.item(i, items))
	}
	for n := 0; n < len(kept) && t.pass.plan.fault == nil; n++ {
		t.pass.insert(at.item(start+n, items), storedList[kept[n]])
	}
}

// formerPlace returns where the stored item at that index belongs in a list that
// lacks it. Its neighbours count for more than the index, since later steps may
// yet put back or take out other items.
func formerPlace(list, storedList []any, index int, identity []ir.KeyField) int {
	earlier, later := storedList[:index], storedList[index+1:]
	position := min(index, len(list))
	for i := position; i < len(list); i++ {
		if contains(earlier, list[i], identity) && !contains(later, list[i], identity) {
			position = i + 1
		}
	}
	follows := func(item any) bool { return contains(later, item, identity) && !contains(earlier, item, identity) }
	if i := slices.IndexFunc(list[:position], follows); i >= 0 {
		return i
	}
	return position
}
