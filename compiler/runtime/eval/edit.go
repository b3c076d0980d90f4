package eval

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"admitc.dev/admitc/compiler/runtime/ir"
)

// apply makes the step's edit of that index.
func (t *task) apply(index int) error {
	edit, newItem := &t.step.Edits[index], t.step.newItems[index]
	unread := t.pass.skipsUnread && t.step.unread[index]
	path, err := t.withConstantKeys(edit.Path)
	switch {
	case err != nil:
		return err
	case edit.Op == ir.RemoveNew:
		if t.isNew {
			t.remove(t.item)
		}
		return nil
	case edit.Op.Restores():
		return t.restore(t.item, t.stored, path, edit.Op == ir.RestoreOmitted)
	}
	t.pass.first = edit.First
	var few [2]*location
	targets, err := t.reach(few[:0], t.item, path)
	if edit.Op == ir.Remove {
		slices.Reverse(targets)
	}
	for i := 0; i < len(targets) && err == nil && t.pass.plan.fault == nil; i++ {
		switch target := targets[i]; {
		case newItem != nil && target.parent.value == nil && unread:
			t.pass.addToPatch(target.parent, newItem)
		case newItem != nil && target.parent.value == nil:
			t.pass.insert(target.parent, newItem)
		case target.value == nil && unread:
			t.pass.addToPatch(target, edit.Value.Const)
		default:
			err = t.applyAt(target, edit)
		}
	}
	return err
}

// reach appends the locations at the end of an edit's path. A selector that matches
// nothing leads to the item that a write would create.
func (t *task) reach(found []*location, from *location, path ir.Path) (_ []*location, err error) {
	if t.pass.plan.interrupted() {
		return nil, t.pass.plan.fault
	}
	for len(path) > 0 && path[0].Items == nil {
		if from, err = from.child(path[0].Field); err != nil {
			return nil, err
		}
		path = path[1:]
	}
	if len(path) == 0 {
		return append(found, from), nil
	}
	list, err := from.list()
	if err != nil {
		return nil, err
	}
	indexes := t.pass.keys.selectedIndexes(list, path[0].Items.Where)
	if len(indexes) == 0 {
		return t.reach(found, from.item(atEnd, path[0].Items), path[1:])
	}
	for _, i := range indexes {
		if found, err = t.reach(found, from.item(i, path[0].Items), path[1:]); err != nil {
			return nil, err
		}
	}
	return found, nil
}

func (t *task) applyAt(target *location, edit *ir.Edit) error {
	switch {
	case edit.Op == ir.Remove:
		t.remove(target)
		return nil
	case edit.Op == ir.Rewrite:
		return t.rewrite(target, edit.Image)
	case edit.Op == ir.Default && target.value != nil, edit.Op == ir.RemoveAll && target.value == nil:
		return nil
	}
	value, err := build(&edit.Value, t)
	switch {
	case err != nil:
		return err
	case edit.Op == ir.Merge:
		return t.merge(target, value)
	case edit.Op == ir.AddAll:
		return t.addAll(target, value, edit.Identity)
	case edit.Op == ir.RemoveAll:
		return t.removeAll(target, value, edit.Identity)
	}
	t.pass.set(target, value)
	return nil
}

func (t *task) remove(target *location) {
	if target == t.item {
		t.pass.pendingRemovals = append(t.pass.pendingRemovals, target)
	} else {
		t.pass.remove(target)
	}
}

func (t *task) rewrite(target *location, image *ir.Image) error {
	if target.value == nil {
		return nil
	}
	reference, ok := target.value.(string)
	if !ok {
		return target.shapeError("a string")
	}
	t.pass.set(target, RewriteImage(reference, image))
	return nil
}

var errNullPart = errors.New("a part of the value is null")

func (t *task) merge(target *location, value any) error {
	entries, ok := value.(map[string]any)
	if !ok {
		return fmt.Errorf("the value is %s, not a map", shapeOf(value))
	}
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		child, err := target.child(key)
		if err != nil {
			return err
		}
		if entries[key] == nil {
			return errNullPart
		}
		t.pass.set(child, entries[key])
	}
	return nil
}

func asItems(value any) ([]any, error) {
	items, ok := value.([]any)
	if !ok {
		return nil, fmt.Errorf("the values are %s, not a list", shapeOf(value))
	}
	if slices.Contains(items, nil) {
		return nil, errNullPart
	}
	return items, nil
}

func (t *task) addAll(target *location, value any, identity []ir.KeyField) error {
	items, err := asItems(value)
	if err != nil {
		return err
	}
	added := 0
	for _, item := range items {
		list, err := target.list()
		if err != nil {
			return err
		}
		if t.pass.plan.interrupted() {
			return t.pass.plan.fault
		}
		if contains(list, item, identity) {
			continue
		}
		index := len(list)
		if t.pass.first {
			index = added
		}
		t.pass.insert(target.item(index, everyItem), item)
		added++
	}
	return nil
}

func (t *task) removeAll(target *location, value any, identity []ir.KeyField) error {
	items, err := asItems(value)
	if err != nil {
		return err
	}
	list, err := target.list()
	for i, item := range slices.Backward(list) {
		if t.pass.plan.interrupted() {
			return t.pass.plan.fault
		}
		if contains(items, item, identity) {
			t.pass.remove(target.item(i, everyItem))
		}
	}
	return err
}

// withConstantKeys returns the path with its computed keys filled in.
func (t *task) withConstantKeys(path ir.Path) (ir.Path, error) {
	if len(t.step.computed) == 0 {
		return path, nil
	}
	for i, segment := range path {
		if segment.Items == nil || !slices.ContainsFunc(segment.Items.Where, isComputed) {
			continue
		}
		items := *segment.Items
		items.Where = slices.Clone(items.Where)
		for k := range items.Where {
			if err := t.fillIn(&items.Where[k]); err != nil {
				return nil, err
			}
		}
		path = slices.Clone(path)
		path[i].Items = &items
	}
	return path, nil
}

func isComputed(key ir.Key) bool {
	return !key.Value.IsConst() || (key.Stored != nil && !key.Stored.IsConst())
}

func (t *task) fillIn(key *ir.Key) error {
	value, err := build(&key.Value, t)
	key.Value = ir.Value{Const: value}
	if err == nil && key.Stored != nil {
		value, err = build(key.Stored, t)
		key.Stored = &ir.Value{Const: value}
	}
	return err
}
