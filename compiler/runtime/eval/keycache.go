package eval

import (
	"slices"

	"admitc.dev/admitc/compiler/runtime/ir"
)

// keyCache remembers which keys long lists have. Without it, n mutations that
// each add an item to one list would look at n² items. A list is known by the
// address of its first item.
type keyCache map[*any]*listKeys

type listKeys struct {
	field []string
	// present has the keys of the list's first items, and counted says how many those are.
	present map[string]struct{}
	counted int
}

const longList = 24

// selectedIndexes is that function, with a short cut for a key that the list lacks.
func (c *keyCache) selectedIndexes(list []any, keys []ir.Key) []int {
	if len(list) >= longList && len(keys) == 1 && keys[0].Stored == nil && keys[0].Default == nil {
		if wanted, ok := keys[0].Value.Const.(string); ok && !c.has(list, &keys[0].KeyField, wanted) {
			return nil
		}
	}
	return selectedIndexes(list, keys)
}

func (c *keyCache) has(list []any, key *ir.KeyField, wanted string) bool {
	if *c == nil {
		*c = keyCache{}
	}
	known := (*c)[&list[0]]
	if known == nil || !slices.Equal(known.field, key.Field) {
		known = &listKeys{field: key.Field, present: make(map[string]struct{}, cap(list))}
		(*c)[&list[0]] = known
	}
	for ; known.counted < len(list); known.counted++ {
		if text, ok := keyOf(list[known.counted], key).(string); ok {
			known.present[text] = struct{}{}
		}
	}
	_, found := known.present[wanted]
	return found
}

// forget drops the lists whose keys a write at that location may change. An item
// appended to a list changes none of those that it has.
func (c keyCache) forget(at *location) {
	for ; len(c) > 0 && at.parent != nil; at = at.parent {
		if list, _ := at.parent.value.([]any); at.items != nil && at.index < len(list) {
			delete(c, &list[0])
		}
	}
}
