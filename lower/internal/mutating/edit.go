package mutating

import (
	"maps"
	"reflect"
	"slices"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/runtime/ir"
	"admitc.dev/admitc/lower/internal/celgen"
)

// editor makes an edit a pure function, from a value to its next.
type editor struct {
	names celgen.Names
	ir.Edit
	// untyped says that the object may hold a map where a list is meant, on which CEL's macros would work too.
	untyped bool
}

// apply gives the value after the edit, where path is what is left of the edit's own.
func (e editor) apply(value, stored *node, path ir.Path) *node {
	if e.Op.Restores() {
		return e.restore(value, stored, path)
	}
	if e.Op != ir.Merge && e.Op != ir.AddAll {
		return e.at(value, path, e.leaf)
	}
	// These create nothing on the way if there is nothing to write.
	return celgen.Let("values", e.values(), func(values *node) *node {
		edited := e.at(value, path, func(target *node) *node {
			if e.Op == ir.Merge {
				return overlay(target, values)
			}
			return e.addAll(target, values)
		})
		return celast.If(celast.Snippet(`_0.size() == 0`, values), value, edited)
	})
}

func (e editor) at(value *node, path ir.Path, leaf func(*node) *node) *node {
	fields, rest := leadingFields(path)
	return inFields(value, fields, func(target *node) *node {
		if target = e.ofExpectedType(target, rest); len(rest) == 0 {
			return leaf(target)
		}
		return e.withKeys(rest[0].Items.Where, func(keys []key) *node { return e.inList(target, keys, rest[1:], leaf) })
	})
}

func (e editor) leaf(target *node) *node {
	switch e.Op {
	case ir.Set:
		return e.value(e.Value)
	case ir.Default:
		return celast.If(celgen.Present(target), target, e.value(e.Value))
	case ir.Rewrite:
		return unlessAbsent(target, "image", func(image *node) *node { return e.rewriting().apply(image) })
	case ir.RemoveAll:
		return unlessAbsent(target, "items", func(items *node) *node {
			return celgen.Let("values", e.values(), func(values *node) *node {
				return celgen.Over(items, "filter", "e", func(item *node) *node { return celast.Not(contains(values, item, e.Identity)) })
			})
		})
	default:
		return celgen.Null
	}
}

func unlessAbsent(value *node, name string, edit func(*node) *node) *node {
	return celgen.Let(name, value, func(value *node) *node { return celast.If(celgen.Absent(value), value, edit(value)) })
}

// inList edits, at path, the items that have the keys.
func (e editor) inList(list *node, keys []key, path ir.Path, leaf func(*node) *node) *node {
	selected := func(item *node) *node { return selects(item, keys) }
	editSelected := func(items *node) *node {
		return celgen.Over(items, "map", "e", func(item *node) *node { return celast.If(selected(item), e.at(item, path, leaf), item) })
	}
	switch {
	case e.Op == ir.Remove && len(path) == 0:
		return unlessAbsent(list, "items", func(items *node) *node {
			return celgen.Over(items, "filter", "e", func(item *node) *node { return celast.Not(selected(item)) })
		})
	case e.Op == ir.Remove, e.Op == ir.RemoveAll, e.Op == ir.Rewrite:
		return unlessAbsent(list, "items", editSelected)
	}
	return celgen.Let("items", itemsOf(list), func(items *node) *node {
		found := celgen.Over(items, "exists", "e", selected)
		switch {
		case len(path) == 0 && e.Op == ir.Default && e.addsItsKey():
			return celast.If(found, items, e.extend(items, celast.List(keys[0].spellings[0])))
		case len(path) == 0 && e.Op == ir.Default:
			return celast.If(found, items, e.extend(items, celast.List(e.value(e.Value))))
		case len(path) == 0 && e.Op == ir.Set:
			return celgen.Let("value", e.value(e.Value), func(value *node) *node {
				replaced := celgen.Over(items, "map", "e", func(item *node) *node { return celast.If(selected(item), value, item) })
				return celast.If(found, replaced, e.extend(items, celast.List(value)))
			})
		}
		return editSelected(celast.If(found, items, e.extend(items, celast.List(itemWith(keys)))))
	})
}

// extend joins a list and the items that the edit creates.
func (e editor) extend(items, created *node) *node {
	if e.First {
		return celast.Add(created, items)
	}
	return celast.Add(items, created)
}

// addsItsKey reports whether the edit looks for the very item that it would append.
func (e editor) addsItsKey() bool {
	where := e.Path[len(e.Path)-1].Items.Where
	return len(where) == 1 && len(where[0].Field) == 0 && reflect.DeepEqual(where[0].Value, e.Value)
}

// withKeys evaluates a selector's computed keys once, and not for each item.
func (e editor) withKeys(where []ir.Key, body func([]key) *node) *node {
	keys := make([]key, len(where))
	var bind func(i int) *node
	bind = func(i int) *node {
		if i == len(where) {
			return body(keys)
		}
		keys[i].KeyField = where[i].KeyField
		spellings := where[i].Spellings()
		if len(keys[i].spellings) == len(spellings) {
			return bind(i + 1)
		}
		next := func(value *node) *node {
			keys[i].spellings = append(keys[i].spellings, value)
			return bind(i)
		}
		spelling := spellings[len(keys[i].spellings)]
		if spelling.IsConst() {
			return next(e.value(spelling))
		}
		return celgen.Let("key", e.value(spelling), next)
	}
	return bind(0)
}

// itemWith gives a new item that has just the keys.
func itemWith(keys []key) *node {
	nested := map[string][]key{}
	for _, key := range keys {
		if len(key.Field) == 0 {
			return key.spellings[0]
		}
		name := key.Field[0]
		key.Field = key.Field[1:]
		nested[name] = append(nested[name], key)
	}
	names := slices.Sorted(maps.Keys(nested))
	values := make([]*node, len(names))
	for i, name := range names {
		values[i] = celgen.AsDyn(itemWith(nested[name]))
	}
	return celast.Map(names, values)
}

// addAll appends the values that are neither in the list nor like an earlier value.
func (e editor) addAll(list, values *node) *node {
	return celgen.Let("items", itemsOf(list), func(items *node) *node {
		return e.extend(items, indexed(values, "transformList", func(index, value *node) []*node {
			repeated := indexed(values, "exists", func(earlier, other *node) []*node {
				return []*node{celast.Snippet(`_0 < _1 && _2`, earlier, index, same(value, other, e.Identity))}
			})
			return []*node{celast.Not(celast.Or(contains(items, value, e.Identity), repeated)), value}
		}))
	})
}
