package mutating

import (
	"reflect"
	"slices"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/runtime/ir"
	"admitc.dev/admitc/lower/internal/celgen"
)

// joinAppends turns each run of edits that add a constant item to one list into one edit. The
// list is then searched and copied once, and not once for each item.
func joinAppends(edits []ir.Edit) (joined []ir.Edit) {
	for len(edits) > 0 {
		first := edits[0]
		identity, ok := appendedBy(first)
		var items []any
		for ok && len(items) < len(edits) {
			next := edits[len(items)]
			other, isAppend := appendedBy(next)
			isAlike := isAppend && reflect.DeepEqual(other, identity) && slices.Equal(next.Path.Pattern(), first.Path.Pattern())
			if !isAlike || slices.ContainsFunc(edits[:len(items)], func(e ir.Edit) bool { return e.Path.Overlaps(next.Path) }) {
				break
			}
			items = append(items, next.Value.Const)
		}
		if len(items) > 1 {
			first = ir.Edit{Op: ir.AddAll, Path: first.Path[:len(first.Path)-1], Value: ir.Value{Const: items}, Identity: identity}
		}
		joined, edits = append(joined, first), edits[max(len(items), 1):]
	}
	return joined
}

// appendedBy returns the keys by which an edit looks for the constant item that it would append, if that is what it does.
func appendedBy(edit ir.Edit) (identity []ir.KeyField, ok bool) {
	fields, rest := leadingFields(edit.Path)
	if edit.Op != ir.Default || edit.First || !edit.Value.IsConst() || len(fields) == 0 || len(rest) != 1 || len(rest[0].Items.Where) == 0 {
		return nil, false
	}
	for _, key := range rest[0].Items.Where {
		if key.Stored != nil || !key.Value.IsConst() || !key.MayHold(edit.Value) {
			return nil, false
		}
		identity = append(identity, key.KeyField)
	}
	return identity, true
}

// addDistinct is addAll for items that are known to differ from each other.
func (e editor) addDistinct(list, values *node) *node {
	return celgen.Let("items", itemsOf(list), func(items *node) *node {
		keys := celgen.Over(items, "map", "e", func(item *node) *node { return identityOf(item, e.Identity) })
		return celgen.Let("keys", keys, func(keys *node) *node {
			return e.extend(items, celgen.Over(values, "filter", "e", func(value *node) *node {
				return celast.Not(celast.In(identityOf(value, e.Identity), keys))
			}))
		})
	})
}
