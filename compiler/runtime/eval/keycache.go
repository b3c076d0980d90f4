package eval

import (
	"hash/maphash"
	"slices"

	"admitc.dev/admitc/compiler/runtime/ir"
)

// keyCache remembers the keys of the items of lists, as hashes. Without it, n mutations that
// each add an item to one list would look into n² items.
type keyCache []listKeys

// listKeys is known by the address of its list's first item.
type listKeys struct {
	first *any
	field []string
	// hashes are those of the list's first items. A key that is no string has that of "".
	hashes []uint64
}

var keySeed = maphash.MakeSeed()

// selectedIndexes is that function, with a short cut for a key that the list lacks.
func (c *keyCache) selectedIndexes(list []any, keys []ir.Key) []int {
	const longList = 4
	if len(list) >= longList && len(keys) == 1 && keys[0].Stored == nil && keys[0].Default == nil {
		if wanted, ok := keys[0].Value.Const.(string); ok && !slices.Contains(c.hashes(list, &keys[0].KeyField), maphash.String(keySeed, wanted)) {
			return nil
		}
	}
	return selectedIndexes(list, keys)
}

func (c *keyCache) hashes(list []any, key *ir.KeyField) []uint64 {
	const mostLists = 256
	i := slices.IndexFunc(*c, func(known listKeys) bool { return known.first == &list[0] && slices.Equal(known.field, key.Field) })
	if i < 0 {
		if len(*c) == mostLists {
			*c = (*c)[:0]
		}
		i, *c = len(*c), append(*c, listKeys{first: &list[0], field: key.Field, hashes: make([]uint64, 0, len(list))})
	}
	known := &(*c)[i]
	for _, item := range list[len(known.hashes):] {
		text, _ := keyOf(item, key).(string)
		known.hashes = append(known.hashes, maphash.String(keySeed, text))
	}
	return known.hashes
}

// moved follows a list that an appended item has made too long for its array.
func (c keyCache) moved(from, to []any) {
	for i := 0; i < len(c) && len(from) > 0 && &from[0] != &to[0]; i++ {
		if c[i].first == &from[0] {
			c[i].first = &to[0]
		}
	}
}

// forget drops the keys of the lists whose items a write at that location may change. An item
// appended to a list changes none of those that it has.
func (c keyCache) forget(at *location) {
	for ; len(c) > 0 && at.parent != nil; at = at.parent {
		list, _ := at.parent.value.([]any)
		for i := 0; at.items != nil && at.index != atEnd && at.index < len(list) && i < len(c); i++ {
			if c[i].first == &list[0] {
				c[i].hashes = c[i].hashes[:0]
			}
		}
	}
}
