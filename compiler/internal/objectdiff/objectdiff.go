// Package objectdiff finds where two Kubernetes objects differ.
package objectdiff

import (
	"maps"
	"slices"

	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// Change is one field or list item that differs. Nil is absent.
type Change struct {
	Path     ir.Path
	From, To any
}

// ByKey goes down to leaves, and to the list items that come or go. A path names an
// item by the keys that the schema gives to its list.
func ByKey(schema *kube.Schema, before, after any) []Change {
	return Change{From: before, To: after}.refine(schema)
}

func (c Change) refine(schema *kube.Schema) (changes []Change) {
	if ir.Equal(c.From, c.To) {
		return nil
	}
	from, _ := c.From.(map[string]any)
	to, _ := c.To.(map[string]any)
	names := slices.AppendSeq(slices.Collect(maps.Keys(from)), maps.Keys(to))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		if !ir.Equal(from[name], to[name]) {
			changes = append(changes, Change{c.Path.Join(ir.Segment{Field: name}), from[name], to[name]}.refine(schema.Field(name))...)
		}
	}
	if changes = append(changes, c.items(schema)...); len(changes) == 0 {
		return []Change{c}
	}
	return changes
}

// items takes a change of a list apart into those of its items.
func (c Change) items(schema *kube.Schema) (changes []Change) {
	before, _ := c.From.([]any)
	after, _ := c.To.([]any)
	elem, keys := schema.Items()
	pathOf := func(item any) ir.Path { return c.Path.Join(Selector(item, keys)) }
	sources := Align(after, after, before, keys)
	for i, item := range after {
		change := Change{pathOf(item), ItemAt(before, sources[i]), item}
		switch {
		case change.From == nil:
			changes = append(changes, change)
		case len(keys) > 0 && !sameKeys(change.From, item, keys):
			changes = append(changes, Change{pathOf(change.From), change.From, nil}, Change{change.Path, nil, item})
		default:
			changes = append(changes, change.refine(elem)...)
		}
	}
	for i, item := range before {
		if !slices.Contains(sources, i) {
			changes = append(changes, Change{pathOf(item), item, nil})
		}
	}
	return changes
}
