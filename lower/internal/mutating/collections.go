package mutating

import (
	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/runtime/ir"
	"admitc.dev/admitc/lower/internal/celgen"
)

// itemsOf takes an absent list for an empty one.
func itemsOf(list *node) *node { return orEmpty(list, celgen.EmptyList) }

func orEmpty(value, empty *node) *node {
	return celast.Snippet(`optional.ofNonZeroValue(_0).orValue(_1)`, value, empty)
}

// withEntries gives a map with other values for some keys. If removes is set, null takes
// a key out. CEL cannot add maps, but transformMapEntry joins those that share no key.
func withEntries(base, entries *node, removes bool) *node {
	join := func(isNew func(key *node) *node, entries *node) *node {
		kept := celgen.Macro(base, "transformMap", []string{"k", "v"},
			func(v []*node) []*node { return []*node{celast.Not(isNew(v[0])), v[1]} })
		if removes {
			entries = celast.Snippet(`_0.transformMap(k, v, v != null, v)`, entries)
		}
		return celast.Snippet(`[dyn(_0), dyn(_1)].transformMapEntry(i, part, part)`, kept, entries)
	}
	if entries.Kind == celast.MapKind && len(entries.Args) == 2 && entries.Args[0].Kind == celast.LiteralKind {
		return join(func(key *node) *node { return celast.Equals(key, entries.Args[0]) }, entries)
	}
	return celgen.Let("changes", entries, func(entries *node) *node {
		return join(func(key *node) *node { return celast.In(key, entries) }, entries)
	})
}

// overlay is withEntries for values that may be there already. If nothing changes the map stays as it is, and so
// stays absent if it was.
func overlay(base, values *node) *node {
	return celgen.Let("was", base, func(base *node) *node {
		return celgen.Let("changes", celast.Snippet(`_1.transformMap(k, v, v != _0[?k].orValue(null), v)`, base, values), func(changes *node) *node {
			return celast.If(isEmpty(changes), base, withEntries(orEmpty(base, celgen.EmptyMap), changes, true))
		})
	})
}

// inFields gives a map with the value at those fields edited.
func inFields(base *node, fields []string, edit func(*node) *node) *node {
	if len(fields) == 0 {
		return edit(base)
	}
	return celgen.Let("was", base, func(base *node) *node {
		edited := inFields(celgen.Get(base, fields[0]), fields[1:], edit)
		return overlay(base, celast.Map(fields[:1], []*node{celgen.AsDyn(edited)}))
	})
}

// indexed calls a macro that takes each item with its index.
func indexed(list *node, macro string, arguments func(index, item *node) []*node) *node {
	return celgen.Macro(list, macro, []string{"i", ir.VarItem}, func(v []*node) []*node { return arguments(v[0], v[1]) })
}

// indexInto reads one item of a column. Outside a list there is no index, and the value is the whole.
func indexInto(value, index *node) *node {
	if index == nil {
		return value
	}
	return value.Index(index)
}

func size(n *node) *node { return celast.Call("size", n) }

func isEmpty(n *node) *node { return celast.Equals(size(n), celast.Literal(0)) }

func mapIndexed(list *node, body func(index, item *node) *node) *node {
	return indexed(list, "transformList", func(index, item *node) []*node { return []*node{body(index, item)} })
}

// key is an ir.Key with its values as expressions.
type key struct {
	ir.KeyField
	spellings []*node
}

func constantKeys(where []ir.Key) []key {
	keys := make([]key, len(where))
	for i, given := range where {
		keys[i].KeyField = given.KeyField
		for _, spelling := range given.Spellings() {
			keys[i].spellings = append(keys[i].spellings, celast.Literal(spelling.Const))
		}
	}
	return keys
}

func keyOf(item *node, field ir.KeyField) *node {
	return celgen.GetOr(item, field.Field, celast.Literal(field.Default))
}

// selects tells whether the item has all of the keys.
func selects(item *node, keys []key) *node {
	var terms []*node
	for _, key := range keys {
		var spellings []*node
		for _, spelling := range key.spellings {
			spellings = append(spellings, celast.Equals(keyOf(item, key.KeyField), spelling))
		}
		terms = append(terms, celast.Or(spellings...))
	}
	return celast.And(terms...)
}

// same compares two items by their identity, or else as a whole.
func same(a, b *node, identity []ir.KeyField) *node {
	if len(identity) == 0 {
		return celast.Equals(a, b)
	}
	var terms []*node
	for _, field := range identity {
		terms = append(terms, celast.Equals(keyOf(a, field), keyOf(b, field)))
	}
	return celast.And(terms...)
}

// identityOf is equal for items that are the same. Looking for it with in costs
// a tenth of what a macro does.
func identityOf(item *node, identity []ir.KeyField) *node {
	if len(identity) == 0 {
		return item
	}
	keys := make([]*node, len(identity))
	for i, field := range identity {
		keys[i] = keyOf(item, field)
	}
	return tuple(keys)
}

func tuple(parts []*node) *node {
	if len(parts) == 1 {
		return parts[0]
	}
	for i, part := range parts {
		parts[i] = celgen.AsDyn(part)
	}
	return celast.List(parts...)
}

func contains(list, item *node, identity []ir.KeyField) *node {
	return celgen.Over(list, "exists", "other", func(other *node) *node { return same(item, other, identity) })
}

// counterpart gives what the item at that index is in another version of its list.
func counterpart(list, index, item *node, identity []ir.KeyField) *node {
	if len(identity) == 0 {
		return celast.Snippet(`_0[?_1].orValue(null)`, list, index)
	}
	return celgen.Let("others", list, func(others *node) *node {
		alike := celgen.Over(others, "filter", "other", func(other *node) *node { return same(item, other, identity) })
		return celast.Snippet(`_1 < _0.size() && _2 ? _0[_1] : _3[?0].orValue(null)`,
			others, index, same(item, others.Index(index), identity), alike)
	})
}
