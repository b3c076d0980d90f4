package eval

import (
	"slices"
	"strings"

	"admitc.dev/admitc/compiler/runtime/ir"
)

// editor makes every change to an object, and records each as it goes, so that
// no diff is needed. The object gets a copy of a value, and the patch the
// original, which later changes therefore cannot reach.
type editor struct {
	run   *run
	patch []PatchOperation
	// pendingRemovals are step items to be removed once their indexes are no longer needed.
	pendingRemovals []*location
	pointer         []byte
	// pointers holds the text of the patch's paths, many to an allocation.
	pointers strings.Builder
	keys     keyCache
	// first is the First of the edit at hand.
	first bool
}

func (e *editor) record(op string, at *location, value any) {
	// An operation, in a slice that may just have been copied, and a place in a map or list.
	const operationBytes, chunk = 2*48 + 80, 2048
	e.keys.forget(at)
	e.pointer = at.appendPointer(e.pointer[:0])
	if fields, ok := at.parent.value.(map[string]any); ok && len(fields) == 0 {
		e.run.reserve(ir.MapBytes(1))
	}
	e.run.reserve(operationBytes + len(e.pointer))
	if e.pointers.Cap()-e.pointers.Len() < len(e.pointer) {
		e.pointers = strings.Builder{}
		e.pointers.Grow(chunk)
	}
	start := e.pointers.Len()
	e.pointers.Write(e.pointer)
	e.patch = append(e.patch, PatchOperation{Op: op, Path: e.pointers.String()[start:], Value: value})
}

// set gives a location a value that is not nil, creating what is missing on the way.
func (e *editor) set(at *location, value any) {
	if at.value == nil && at.items != nil {
		e.insert(at, value)
		return
	}
	if item := at.parent; item.value == nil && item.items != nil {
		fields := e.itemWith(item.items.Where)
		fields[at.field] = value
		e.insert(item, fields)
		at.value = item.value.(map[string]any)[at.field]
		return
	}
	if at.value == nil {
		at.value = e.fieldsAt(at.parent)[at.field]
	}
	switch {
	case at.value == nil:
		e.record("add", at, value)
	case ir.Equal(at.value, value):
		return
	default:
		e.record("replace", at, value)
	}
	at.store(e.run.clone(value))
}

// addToPatch is set for an absent map entry or last item, which the object then stays without.
func (e *editor) addToPatch(at *location, value any) {
	if at.items == nil {
		e.fieldsAt(at.parent)
	} else if at.parent.value == nil {
		e.set(at.parent, []any{})
	}
	e.record("add", at, value)
}

// fieldsAt returns the map at a location, which it creates if need be. A new item
// starts with its keys, so locations below it may no longer be absent.
func (e *editor) fieldsAt(at *location) map[string]any {
	if at.value == nil && at.items != nil {
		e.insert(at, e.itemWith(at.items.Where))
	} else if at.value == nil {
		at.value = e.fieldsAt(at.parent)[at.field]
	}
	if _, ok := at.value.(map[string]any); !ok {
		e.set(at, map[string]any{})
	}
	return at.value.(map[string]any)
}

// itemWith is that function, within the reservation.
func (e *editor) itemWith(keys []ir.Key) map[string]any {
	e.run.reserve(ir.MapBytes(1) * (len(keys) + 1))
	return itemWith(keys)
}

// insert puts an item into its list, before the one that has its index.
func (e *editor) insert(at *location, value any) {
	if at.parent.value == nil {
		e.set(at.parent, []any{})
	}
	list := at.parent.value.([]any)
	switch {
	case at.index == atEnd && e.first:
		at.index = 0
	case at.index == atEnd:
		at.index = len(list)
	}
	e.record("add", at, value)
	at.value = e.run.clone(value)
	longer := slices.Insert(list, at.index, at.value)
	e.keys.moved(list, longer)
	at.parent.store(longer)
}

// remove shifts the items that follow, so a list's items must go last first.
func (e *editor) remove(at *location) {
	if at.value == nil || e.run.fault != nil {
		return
	}
	e.record("remove", at, nil)
	at.value = nil
	if at.items == nil {
		delete(at.parent.value.(map[string]any), at.field)
		return
	}
	at.parent.store(slices.Delete(at.parent.value.([]any), at.index, at.index+1))
}

func (e *editor) removePending() {
	for _, item := range slices.Backward(e.pendingRemovals) {
		e.remove(item)
	}
	e.pendingRemovals = e.pendingRemovals[:0]
}

// store writes into the location's parent, which exists.
func (p *location) store(value any) {
	p.value = value
	if p.items == nil {
		p.parent.value.(map[string]any)[p.field] = value
	} else {
		p.parent.value.([]any)[p.index] = value
	}
}
