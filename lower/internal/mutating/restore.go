package mutating

import (
	"slices"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/runtime/ir"
	"admitc.dev/admitc/lower/internal/celgen"
)

// restore walks the value and the stored one side by side.
func (e editor) restore(value, stored *node, path ir.Path) *node {
	fields, rest := leadingFields(path)
	stored = celgen.Get(stored, fields...)
	return inFields(value, fields, func(target *node) *node {
		switch {
		case len(rest) > 0:
			return e.withKeys(rest[0].Items.Where, func(keys []key) *node {
				return sideBySide(target, stored, keys, func(l lists) *node { return e.restoreIn(l, rest) })
			})
		case e.Op == ir.RestoreOmitted:
			return celast.If(celgen.Present(target), target, stored)
		default:
			return stored
		}
	})
}

// lists is a list and its stored version, with the indexes that a selector takes in each.
type lists struct {
	// original may be null, unlike items.
	original, items, stored *node
	present, kept           *node
}

func sideBySide(list, stored *node, keys []key, body func(lists) *node) *node {
	indexes := func(items *node) *node {
		return indexed(items, "transformList", func(index, item *node) []*node { return []*node{selects(item, keys), index} })
	}
	return celgen.Let("items", itemsOf(list), func(items *node) *node {
		return celgen.Let("stored", itemsOf(stored), func(stored *node) *node {
			return celgen.Let("present", indexes(items), func(present *node) *node {
				return celgen.Let("kept", indexes(stored), func(kept *node) *node {
					return body(lists{list, items, stored, present, kept})
				})
			})
		})
	})
}

func (e editor) restoreIn(l lists, path ir.Path) *node {
	run := l.withStoredRun(path[0].Items.Identity)
	if len(path) == 1 && e.Op == ir.Restore {
		return run
	}
	inPlace := l.items
	if len(path) > 1 {
		inPlace = mapIndexed(l.items, func(index, item *node) *node {
			// Duplicates are paired in order, and any beyond the stored ones with the first.
			pair := celast.Snippet(`_1.size() == 0 ? dyn(null) : _0[_1[?_2.indexOf(_3)].orValue(_1[0])]`, l.stored, l.kept, l.present, index)
			return celast.If(celast.In(index, l.present), e.restore(item, pair, path[1:]), item)
		})
	}
	return celast.If(celast.Snippet(`_0.size() == 0`, l.present), run, inPlace)
}

// withStoredRun replaces the selected items by the stored ones, at the place that ir.Restore describes.
func (l lists) withStoredRun(identity []ir.KeyField) *node {
	start := celast.If(celast.Snippet(`_0.size() > 0`, l.present), l.present.Index(celast.Literal(int64(0))), l.formerPlace(identity))
	replaced := celgen.Let("start", start, func(start *node) *node {
		return celast.Snippet(`_0.transformList(i, e, i < _4, e) + _3.map(i, _1[i]) + _0.transformList(i, e, i >= _4 && !(i in _2), e)`,
			l.items, l.stored, l.present, l.kept, start)
	})
	return celast.If(celast.Snippet(`_2.map(i, _0[i]) == _3.map(i, _1[i])`, l.items, l.stored, l.present, l.kept), l.original, replaced)
}

// formerPlace is where the first kept item belongs in a list that lacks it.
func (l lists) formerPlace(identity []ir.KeyField) *node {
	identities := func(where string) *node {
		return indexed(l.stored, "transformList", func(index, item *node) []*node {
			return []*node{celast.Snippet(where, index, l.kept), identityOf(item, identity)}
		})
	}
	// found gives the indexes of the items that were on one side, and not on the other.
	found := func(where string, bound, side, otherSide *node) *node {
		return indexed(l.items, "transformList", func(index, item *node) []*node {
			id := identityOf(item, identity)
			return []*node{celast.And(celast.Snippet(where, index, bound), celast.In(id, side), celast.Not(celast.In(id, otherSide))), index}
		})
	}
	return celgen.Let("earlier", identities(`_0 < _1[0]`), func(earlier *node) *node {
		return celgen.Let("later", identities(`_0 > _1[0]`), func(later *node) *node {
			pushed := celast.Snippet(`(_0.map(i, int(i) + 1) + [[int(_1[0]), _2.size()].min()]).max()`, found(`_0 >= _1[0]`, l.kept, earlier, later), l.kept, l.items)
			return celgen.Let("place", pushed, func(place *node) *node {
				return celast.Snippet(`_0[?0].orValue(_1)`, found(`_0 < _1`, place, later, earlier), place)
			})
		})
	})
}

// unlessAsStored skips steps that only restore, if the request has the cell as it is stored. That spares
// most UPDATEs the work of placing items in lists.
func (d *delta) unlessAsStored(changes *node) *node {
	doesMore := func(a action) bool {
		return a.mayFail() || a.rule.matchMayFail() || slices.ContainsFunc(a.edits, func(edit ir.Edit) bool { return !edit.Op.Restores() })
	}
	if slices.ContainsFunc(d.actions, doesMore) {
		return changes
	}
	a := d.actions[0]
	isAsStored := func(index, item *node) *node {
		return celast.Equals(a.stage.placeIn(d.cell, item).value(), celgen.Get(a.cursorAt(d.cell, index, item).stored, d.fields()...))
	}
	if !d.isColumn {
		return celast.If(isAsStored(nil, nil), celgen.EmptyList, changes)
	}
	all := indexed(a.stage.list(d.cell), "all", func(index, item *node) []*node { return []*node{isAsStored(index, item)} })
	return celast.If(all, celgen.EmptyMap, changes)
}
