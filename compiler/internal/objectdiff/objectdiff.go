// Package objectdiff finds where two Kubernetes objects differ.
package objectdiff

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// Change is one field or list item that differs. Nil is absent.
type Change struct {
	Path     ir.Path
	From, To any
	// indexes has the position of each list item on the Path.
	indexes []int
}

// ByKey goes down to leaves, and to the list items that come or go. A path names an
// item by the keys that the schema gives to its list.
func ByKey(schema *kube.Schema, before, after any) []Change {
	return Change{From: before, To: after}.refine(schema, keyedItems)
}

// ByPosition goes down to leaves. A list that changes its length is one change, and
// a path has [*] for any other list's item.
func ByPosition(before, after any) []Change {
	return Change{From: before, To: after}.refine(nil, positionalItems)
}

// itemsFunc takes a change of a list apart into those of its items.
type itemsFunc func(list Change, schema *kube.Schema) []Change

func (c Change) refine(schema *kube.Schema, items itemsFunc) (changes []Change) {
	if ir.Equal(c.From, c.To) {
		return nil
	}
	from, _ := c.From.(map[string]any)
	to, _ := c.To.(map[string]any)
	names := slices.AppendSeq(slices.Collect(maps.Keys(from)), maps.Keys(to))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		if !ir.Equal(from[name], to[name]) {
			field := Change{c.Path.Join(ir.Segment{Field: name}), from[name], to[name], c.indexes}
			changes = append(changes, field.refine(schema.Field(name), items)...)
		}
	}
	if changes = append(changes, items(c, schema)...); len(changes) == 0 {
		return []Change{c}
	}
	return changes
}

func (c Change) item(selector ir.Segment, index int, from, to any) Change {
	return Change{c.Path.Join(selector), from, to, append(slices.Clip(c.indexes), index)}
}

func positionalItems(list Change, _ *kube.Schema) (changes []Change) {
	before, _ := list.From.([]any)
	after, _ := list.To.([]any)
	for i := 0; i < len(before) && len(before) == len(after); i++ {
		changes = append(changes, list.item(Selector(nil, nil), i, before[i], after[i]).refine(nil, positionalItems)...)
	}
	return changes
}

func keyedItems(list Change, schema *kube.Schema) (changes []Change) {
	before, _ := list.From.([]any)
	after, _ := list.To.([]any)
	elem, keys := schema.Items()
	sources := Align(after, after, before, keys)
	for i, item := range after {
		change := list.item(Selector(item, keys), i, ItemAt(before, sources[i]), item)
		switch {
		case change.From == nil:
			changes = append(changes, change)
		case len(keys) > 0 && !sameKeys(change.From, item, keys):
			changes = append(changes, list.item(Selector(change.From, keys), sources[i], change.From, nil), list.item(Selector(item, keys), i, nil, item))
		default:
			changes = append(changes, change.refine(elem, keyedItems)...)
		}
	}
	for i, item := range before {
		if !slices.Contains(sources, i) {
			changes = append(changes, list.item(Selector(item, keys), i, item, nil))
		}
	}
	return changes
}

// String returns the path, with an item's position in place of [*].
func (c Change) String() string {
	text, indexes := c.Path.String(), c.indexes
	for _, segment := range c.Path {
		if segment.Items == nil {
			continue
		}
		if len(segment.Items.Where) == 0 {
			text = strings.Replace(text, "[*]", "["+strconv.Itoa(indexes[0])+"]", 1)
		}
		indexes = indexes[1:]
	}
	return text
}

// In returns what a third object has at the same fields and positions.
func (c Change) In(value any) any {
	indexes := c.indexes
	for _, segment := range c.Path {
		if segment.Items == nil {
			fields, _ := value.(map[string]any)
			value = fields[segment.Field]
		} else {
			value, indexes = ItemAt(value, indexes[0]), indexes[1:]
		}
	}
	return value
}
