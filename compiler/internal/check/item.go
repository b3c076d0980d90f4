package check

import (
	"maps"
	"slices"
	"strings"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// finder returns the selector that finds an item in a list, if the item shows
// enough of itself at compile time.
func (d *draft) finder(item ir.Value, list ir.Path) (ir.Segment, bool) {
	schema := d.kind.schemaAt(list)
	items := &ir.Items{Identity: identity(schema)}
	if items.Identity == nil || (d.semantics.WholeItems && d.verb != merge) {
		whole := ir.Key{Value: item, Stored: d.storedForm(item, schema.At(kube.Path{ir.Any}))}
		return ir.Segment{Items: &ir.Items{Where: []ir.Key{whole}}}, true
	}
	for _, key := range items.Identity {
		value, stated, visible := fieldOf(item, key.Field)
		switch {
		case !visible:
			return ir.Segment{}, false
		case !stated && key.Default == nil:
			d.Errorf(diag.Schema, d.valuePos(), "an item of %s needs its key, %s", d.kind.describe(list), strings.Join(key.Field, "."))
			return ir.Segment{}, false
		case !stated:
			value = ir.Value{Const: key.Default}
		case !value.IsConst():
			key = droppable(key, schema)
		}
		items.Where = append(items.Where, ir.Key{KeyField: key, Value: value})
	}
	return ir.Segment{Items: items}, true
}

// withKeys fills a selector's keys into the item that is written there.
func (d *draft) withKeys(item ir.Value, selector *ir.Items) ir.Value {
	for _, key := range selector.Where {
		name := strings.Join(key.Field, ".")
		switch given, stated, visible := fieldOf(item, key.Field); {
		case !visible:
			d.Errorf(diag.Spec, d.valuePos(), "a value computed as a whole could change %s, the key that the path selects by", name).
				Fix = "write the item out, and compute its fields"
		case stated && !sameConstant(given, key.Value):
			d.Errorf(diag.Spec, d.valuePos(), "the value rewrites %s, the key that the path selects by", name).
				Fix = "leave " + name + " out of the value; to rename an item, remove one and set another"
		default:
			item = withField(item, key.Field, key.Value)
		}
	}
	return item
}

func withField(value ir.Value, field []string, added ir.Value) ir.Value {
	if len(field) == 0 {
		return added
	}
	fields := map[string]ir.Value{}
	maps.Copy(fields, value.Fields())
	fields[field[0]] = withField(fields[field[0]], field[1:], added)
	return mapOf(fields)
}

// storedForm returns an item as the server stores it, or nil if that is as it is
// written. Without it, an item that gains a default would be added at every update.
func (d *draft) storedForm(item ir.Value, schema *kube.Schema) *ir.Value {
	sample := d.sampleOf(item, schema)
	stored, err := schema.Normalize(ir.Clone(sample))
	if err != nil || stored == nil {
		return nil // the value has its own error
	}
	form, vanishing := storedExpr(item, stored, schema)
	switch {
	case item.IsConst() && !ir.Equal(stored, sample):
		return &ir.Value{Const: stored}
	case item.IsConst(), form == nil, ir.Equal(stored, sample) && !vanishing:
		return nil
	}
	expr := ir.NewExpr(form)
	for _, part := range item.Exprs() {
		expr.Reads = append(expr.Reads, part.Reads...)
	}
	slices.SortFunc(expr.Reads, func(a, b ir.Read) int { return strings.Compare(a.Root+a.Path.String(), b.Root+b.Path.String()) })
	return &ir.Value{Expr: expr}
}

// sampleOf fills the computed parts of a value with something that the server keeps.
func (d *draft) sampleOf(value ir.Value, schema *kube.Schema) any {
	switch {
	case value.IsConst():
		return value.Const
	case value.Map != nil:
		fields := map[string]any{}
		for name, field := range value.Map {
			fields[name] = d.sampleOf(field, schema.Field(name))
		}
		return fields
	case value.List != nil:
		return mapped(value.List, func(item ir.Value) any { return d.sampleOf(item, schema.At(kube.Path{ir.Any})) })
	}
	d.requireStoredAsWritten(schema)
	if nonZero, ok := map[kube.Type]any{kube.String: "AAAA", kube.Int: int64(1), kube.Bool: true}[schema.Type]; ok {
		return nonZero
	}
	return schema.Sample()
}

func (d *draft) requireStoredAsWritten(schema *kube.Schema) {
	if rewrittenByServer(schema, 0) {
		d.Errorf(diag.Unproven, d.valuePos(), "the server stores this computed part of an item in another form, "+
			"so the item might not be found again, and be added at every update").
			Fix = "write the item out and compute only its strings, numbers and booleans, or set the whole list"
	}
}

// rewrittenByServer reports whether the schema has a default or a quantity in it.
func rewrittenByServer(schema *kube.Schema, depth int) bool {
	const deepEnough = 8 // some schemas hold themselves
	if schema == nil || depth > deepEnough {
		return false
	}
	if schema.Type == kube.Quantity || (depth > 0 && schema.Default != nil) {
		return true
	}
	return slices.ContainsFunc(slices.AppendSeq([]*kube.Schema{schema.Elem}, maps.Values(schema.Fields)),
		func(part *kube.Schema) bool { return rewrittenByServer(part, depth+1) })
}

// storedExpr writes stored, the stored form of the value's sample, with the
// value's computed parts back in. It reports whether one of those vanishes when
// it is empty, and returns nil for a value that CEL cannot compute.
func storedExpr(value ir.Value, stored any, schema *kube.Schema) (form *celast.Node, vanishing bool) {
	switch {
	case value.Lookup != nil:
		return nil, false
	case value.Expr != nil:
		return value.Expr.Tree(), false
	}
	add := func(part ir.Value, stored any, schema *kube.Schema) *celast.Node {
		node, inner := storedExpr(part, stored, schema)
		vanishing = vanishing || inner
		return node
	}
	fields, isMap := stored.(map[string]any)
	items, isList := stored.([]any)
	switch {
	case value.Map != nil && isMap:
		form = &celast.Node{Kind: celast.MapKind}
		for _, name := range slices.Sorted(maps.Keys(fields)) {
			key, field := celast.Literal(name), add(value.Map[name], fields[name], schema.Field(name))
			if field == nil {
				return nil, false
			}
			field = celast.Dyn(field)
			if value.Map[name].Expr != nil && schema.Field(name).OmitZero {
				key, field = &celast.Node{Kind: celast.MaybeKind, Target: key}, celast.Snippet("optional.ofNonZeroValue(_0)", field)
				vanishing = true
			}
			form.Args = append(form.Args, key, field)
		}
	case value.List != nil && isList && len(items) == len(value.List):
		form = celast.List()
		for i, item := range value.List {
			node := add(item, items[i], schema.At(kube.Path{ir.Any}))
			if node == nil {
				return nil, false
			}
			form.Args = append(form.Args, celast.Dyn(node))
		}
	default:
		form = celast.Literal(stored)
	}
	return form, vanishing
}

// withDefaults returns an item of a list without keys as the server will store it, as far as
// that is known. Such items are compared as a whole, so two spellings of one would be two items.
func (d *draft) withDefaults(item ir.Value, at ir.Path) ir.Value {
	schema := d.kind.schemaAt(at)
	if item.Fields() == nil || schema == nil || !d.kind.facts.Builtin {
		return item
	}
	stored, err := schema.Normalize(ir.Clone(constantPart(item)))
	fields, isMap := stored.(map[string]any)
	if err != nil || !isMap {
		return item // the value has its own error
	}
	for _, written := range d.kind.facts.ServerWrites() {
		for _, from := range written.From {
			if len(from) > len(at) && within(at, from[:len(at)]...) && item.Part(from[len(at):]...).IsOpaque() &&
				len(written.Path) > len(at) && item.Part(written.Path[len(at):]...).IsAbsent() {
				d.Errorf(diag.Unproven, d.valuePos(), "the server derives %s of this item from %s, which is computed, so the item might not "+
					"be found again", written.Path[len(written.Path)-1], from[len(from)-1]).Fix = "give both fields"
			}
		}
	}
	filled := ir.Value{Const: fields}.Fields()
	for name, field := range item.Map {
		if !field.IsConst() {
			filled[name] = field
		}
	}
	return mapOf(filled)
}

// constantPart returns the fields of a map that have nothing computed in them.
func constantPart(item ir.Value) map[string]any {
	constant := map[string]any{}
	for name, field := range item.Fields() {
		if field.IsConst() {
			constant[name] = field.Const
		}
	}
	return constant
}

// droppable returns a key whose value is computed. If that comes out empty the server drops the
// field, so an item without it must count as having the empty text.
func droppable(key ir.KeyField, list *kube.Schema) ir.KeyField {
	if field := list.Elem.At(key.Field); key.Default == nil && field != nil && field.OmitZero && field.Type == kube.String {
		key.Default = ""
	}
	return key
}
