package prove

import (
	"slices"

	"admitc.dev/admitc/compiler/runtime/ir"
)

// anyField is the segment for the entries of a computed map.
var anyField = ir.Segment{Field: ir.Any}

// overlap is ir.Path.Overlaps, but knows anyField, and what a selector for a
// whole item says about the item's fields.
func overlap(a, b ir.Path) bool {
	for i := range min(len(a), len(b)) {
		if apart(a[i], b[i]) {
			return false
		}
	}
	return true
}

func apart(a, b ir.Segment) bool {
	if a.Items == nil || b.Items == nil {
		return a.Items == b.Items && a.Field != b.Field && a != anyField && b != anyField
	}
	for _, x := range a.Items.Where {
		for _, y := range b.Items.Where {
			if keysExclude(x, y) || keysExclude(y, x) {
				return true
			}
		}
	}
	return false
}

// keysExclude reports whether an item that satisfies outer cannot satisfy
// inner, a key on the same field or on a part of it.
func keysExclude(outer, inner ir.Key) bool {
	if len(outer.Field) > len(inner.Field) || !slices.Equal(outer.Field, inner.Field[:len(outer.Field)]) {
		return false
	}
	inner.Field = inner.Field[len(outer.Field):]
	return !mayHold(inner, outer.Value) && (outer.Stored == nil || !mayHold(inner, *outer.Stored))
}

func mayHold(key ir.Key, item ir.Value) bool {
	field := partOf(item, key.Field...)
	if isAbsent(field) {
		field.Const = key.Default
	}
	return !differ(field, key.Value) || key.Stored != nil && !differ(field, *key.Stored)
}

func maySelect(items *ir.Items, item ir.Value) bool {
	return !slices.ContainsFunc(items.Where, func(key ir.Key) bool { return !mayHold(key, item) })
}

// sameKeyFields reports whether the selectors look at the same fields, so that
// they select either the same items or none in common.
func sameKeyFields(a, b *ir.Items) bool {
	return len(a.Where) == len(b.Where) && !slices.ContainsFunc(a.Where, func(x ir.Key) bool {
		return !slices.ContainsFunc(b.Where, func(y ir.Key) bool { return slices.Equal(x.Field, y.Field) })
	})
}

// selectsAllOf reports whether outer selects every item that inner does.
func selectsAllOf(outer, inner *ir.Items) bool {
	return (inner.OnlyNew || !outer.OnlyNew) && !slices.ContainsFunc(outer.Where, func(x ir.Key) bool {
		return !slices.ContainsFunc(inner.Where, func(y ir.Key) bool {
			return slices.Equal(x.Field, y.Field) && x.Value.IsConst() && same(x.Value, y.Value)
		})
	})
}

// covers reports whether all that inner reaches lies in what outer does. Their
// first shared segments are taken to lead to one item.
func covers(outer, inner ir.Path, shared int) bool {
	if len(outer) > len(inner) {
		return false
	}
	for i, segment := range outer {
		switch other := inner[i]; {
		case segment.Items == nil || other.Items == nil:
			if segment != other || segment == anyField {
				return false
			}
		case i >= shared && !selectsAllOf(segment.Items, other.Items):
			return false
		}
	}
	return true
}

func sameLists(a, b ir.Path) bool { return len(a) == len(b) && covers(a, b, len(a)) }

// finalItems returns the selector that the path ends in, if it does.
func finalItems(path ir.Path) *ir.Items {
	if len(path) == 0 {
		return nil
	}
	return path[len(path)-1].Items
}

func parentOf(path ir.Path) ir.Path { return path[:max(len(path)-1, 0)] }

// firstItem returns the length of the path to its outermost list item, or 0.
func firstItem(path ir.Path) int {
	return slices.IndexFunc(path, func(s ir.Segment) bool { return s.Items != nil }) + 1
}

func deeper(a, b ir.Path) ir.Path {
	if len(b) > len(a) {
		return b
	}
	return a
}
