package eval

import (
	"slices"

	"admitc.dev/admitc/compiler/runtime/ir"
)

// keyOf returns what an item has, or counts as having, in a key field.
func keyOf(item any, key *ir.KeyField) any {
	for _, name := range key.Field {
		fields, _ := item.(map[string]any)
		item = fields[name]
	}
	if item == nil {
		return key.Default
	}
	return item
}

// selected reports whether an item has all the keys, which must be constant.
func selected(item any, keys []ir.Key) bool {
	for i := range keys {
		key := &keys[i]
		has := keyOf(item, &key.KeyField)
		if !equal(has, key.Value.Const) && (key.Stored == nil || !equal(has, key.Stored.Const)) {
			return false
		}
	}
	return item != nil
}

// equal is ir.Equal, quicker for the strings that most keys are.
func equal(a, b any) bool {
	if a, ok := a.(string); ok {
		b, ok := b.(string)
		return ok && a == b
	}
	return ir.Equal(a, b)
}

// selectedIndexes returns the indexes of the items that have all the keys.
func selectedIndexes(list []any, keys []ir.Key) []int {
	var indexes []int
	for i, item := range list {
		if selected(item, keys) {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

// same compares two items by their identity, or else as a whole.
func same(a, b any, identity []ir.KeyField) bool {
	for i := range identity {
		if !ir.Equal(keyOf(a, &identity[i]), keyOf(b, &identity[i])) {
			return false
		}
	}
	return len(identity) > 0 || ir.Equal(a, b)
}

func contains(list []any, item any, identity []ir.KeyField) bool {
	return slices.ContainsFunc(list, func(other any) bool { return same(item, other, identity) })
}

// counterpart returns what the item at that index is in another version of its list, or nil.
func counterpart(list []any, item any, index int, identity []ir.KeyField) any {
	if index < len(list) && (len(identity) == 0 || same(item, list[index], identity)) {
		return list[index]
	}
	if len(identity) > 0 {
		if i := slices.IndexFunc(list, func(other any) bool { return same(item, other, identity) }); i >= 0 {
			return list[i]
		}
	}
	return nil
}

// itemWith returns a new item that has just the keys.
func itemWith(keys []ir.Key) map[string]any {
	item := map[string]any{}
	for _, key := range keys {
		fields := item
		for i, name := range key.Field {
			if i == len(key.Field)-1 {
				fields[name] = ir.Clone(key.Value.Const)
				break
			}
			inner, ok := fields[name].(map[string]any)
			if !ok {
				inner = map[string]any{}
				fields[name] = inner
			}
			fields = inner
		}
	}
	return item
}
