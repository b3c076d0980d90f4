package check

import (
	"maps"
	"slices"

	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/internal/celflow"
	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/runtime/ir"
)

func (d *draft) edit(op ir.Op, whole ir.Path, value ir.Value) *ir.Edit {
	d.edits = append(d.edits, ir.Edit{Op: op, Path: d.relative(whole), Value: value})
	return &d.edits[len(d.edits)-1]
}

// makeEdits turns the verb into edits.
func (d *draft) makeEdits() {
	switch schema := d.kind.schemaAt(d.whole); {
	case d.verb == image && !celflow.Fits(kube.String, schema.Type):
		d.fault(diag.Schema, "%s has type %s, and an image reference is a string", d.kind.describe(d.whole), schema.Type)
	case d.verb == image:
		d.edit(ir.Rewrite, d.whole, ir.Value{}).Image = d.image
	case d.Values != nil && !celflow.Fits(kube.List, schema.Type):
		d.fault(diag.Schema, "%s has type %s, and %s with values needs a list", d.kind.describe(d.whole), schema.Type, d.verb)
	case d.Values != nil:
		d.editItems()
	case d.verb == remove:
		d.edit(ir.Remove, d.whole, ir.Value{})
	default:
		d.write()
	}
}

func (d *draft) write() {
	var value ir.Value
	if !d.passes(func() { value = d.value(*d.Value, d.whole) }) {
		return
	}
	d.checkLabelKey(d.whole, d.pos)
	if selector := d.finalKeys(); selector != nil {
		value = d.withKeys(value, selector)
	}
	switch schema := d.kind.schemaAt(d.whole); {
	case d.verb == set:
		d.edit(ir.Set, d.whole, value)
	case d.verb == fallback:
		d.edit(ir.Default, d.whole, value)
	case value.Expr != nil && celflow.Fits(kube.Map, schema.Type):
		d.mergeComputed(d.whole, value)
	case value.Fields() == nil && !mergesByKey(value, schema):
		d.Errorf(diag.Spec, d.Value.Pos, "merge needs a map, or a list whose items have keys").Fix = "use set, or add for a list"
	default:
		d.mergeLeaves(d.whole, value)
	}
}

func mergesByKey(value ir.Value, schema *kube.Schema) bool {
	return value.Items() != nil && len(schema.Keys) > 0
}

func (d *draft) mergeLeaves(at ir.Path, value ir.Value) {
	switch schema := d.kind.schemaAt(at); {
	case value.Fields() != nil:
		d.mergeFields(at, value)
	case mergesByKey(value, schema):
		items := value.Items()
		for _, item := range items {
			if selector, found := d.finder(item, at); found {
				d.mergeFields(at.Join(selector), item)
			} else {
				d.refuseComputedMerge(at)
			}
		}
	case value.Expr != nil && (schema.Type == kube.Map || schema.Type == kube.Object || len(schema.Keys) > 0):
		d.mergeComputed(at, value)
	default:
		d.edit(ir.Set, at, value)
	}
}

// mergeFields writes each field but an item's keys, which its selector sees to.
func (d *draft) mergeFields(at ir.Path, value ir.Value) {
	before, fields := len(d.edits), value.Fields()
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		if field := at.Join(ir.Segment{Field: name}); !isSelectedKey(field) {
			d.mergeLeaves(field, fields[name])
		}
	}
	// An item, or a map such as emptyDir, means something by being there.
	if len(d.edits) == before && len(at) > len(d.each) && !d.kind.schemaAt(at).OmitZero {
		d.edit(ir.Default, at, value)
	}
}

// isSelectedKey reports whether the path ends in a key of its last selector.
func isSelectedKey(path ir.Path) bool {
	ends := selectors(path)
	if len(ends) == 0 {
		return false
	}
	end := ends[len(ends)-1]
	return slices.ContainsFunc(path[end-1].Items.Where, func(key ir.Key) bool { return slices.Equal(key.Field, path[end:].Pattern()) })
}

func (d *draft) mergeComputed(at ir.Path, value ir.Value) {
	schema := d.kind.schemaAt(at)
	nested := func(part *kube.Schema) bool {
		return part != nil && (part.Type == kube.Map || part.Type == kube.Object || len(part.Keys) > 0)
	}
	if schema.Type == kube.List || slices.ContainsFunc(slices.AppendSeq([]*kube.Schema{schema.Elem}, maps.Values(schema.Fields)), nested) {
		d.refuseComputedMerge(at)
	}
	d.edit(ir.Merge, at, value)
}

func (d *draft) refuseComputedMerge(at ir.Path) {
	d.Errorf(diag.Unsupported, d.Value.Pos, "%s has parts of its own, and a computed value can be merged only into a flat map",
		d.kind.describe(at)).Fix = "write its structure out, and compute the leaves"
}

// editItems makes the edits of add, and of remove with values.
func (d *draft) editItems() {
	var all ir.Value
	if !d.passes(func() { all = d.value(*d.Values, d.whole) }) {
		return
	}
	one, several := ir.Default, ir.AddAll
	if d.verb == remove {
		one, several = ir.Remove, ir.RemoveAll
	}
	schema := d.kind.schemaAt(d.whole)
	keys := mapped(identity(schema), func(key ir.KeyField) ir.KeyField { return droppable(key, schema) })
	items := all.Items()
	if items == nil {
		if all.Expr == nil {
			d.Errorf(diag.Spec, d.Values.Pos, "values must be a list")
		} else if len(schema.Keys) == 0 {
			d.requireStoredAsWritten(schema.Elem)
		}
		d.edit(several, d.whole, all).Identity = keys
	}
	for _, item := range items {
		switch selector, found := d.finder(item, d.whole); {
		case !found:
			d.edit(several, d.whole, listOf([]ir.Value{item})).Identity = keys
		case d.verb == remove:
			d.edit(one, d.whole.Join(selector), ir.Value{})
		default:
			d.edit(one, d.whole.Join(selector), item)
		}
	}
}
