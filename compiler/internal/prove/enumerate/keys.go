package enumerate

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/effects"
	"admitc.dev/admitc/compiler/internal/lists"
	"admitc.dev/admitc/compiler/internal/prove/condition"
	"admitc.dev/admitc/compiler/internal/prove/model"
	"admitc.dev/admitc/compiler/internal/prove/place"
	"admitc.dev/admitc/compiler/internal/prove/sample"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// keyedItem is an item that an edit finds by a computed text, which it has in that field.
type keyedItem struct {
	path  ir.Path
	field []string
}

func (k keyedItem) target() ir.Path {
	return place.ParentOf(k.path).Join(effects.EveryItem).Join(ir.Fields(k.field...)...)
}

// keyed abstracts an edit of such an item. The text must be the same in each pass.
func (v *values) keyed(edit *ir.Edit, path ir.Path) {
	var part ir.Value
	item, items, count := keyedItem{path: path}, cmp.Or(place.FinalItems(edit.Path), &ir.Items{}), 0
	for _, key := range lists.Filter(items.Where, func(key ir.Key) bool { return !key.Value.IsConst() }) {
		item.field, part = computedField(key.Value, key.Field)
		count += len(key.Value.Exprs())
	}
	ks, target := v.step.KindScope(), item.target()
	if count != 1 || len(edit.Value.Exprs()) > 1 || len(ir.Edit{Path: place.ParentOf(edit.Path)}.Exprs()) > 0 ||
		!isPlainText(ks.SchemaAt(target)) || ks.DropsZero(target) && v.step.MayBeZero(part) {
		v.refuse(path)
		return
	}
	whole := part.Exprs()[0]
	n := condition.SyntaxOf(whole)
	f, in := function{meaning: v.within.meaning(n)}, v.inputsOf(n, whole, v.within)
	if known := v.walkedKey(n); known != nil && part.Expr != nil {
		f.known = known
	} else if part.Lookup != nil {
		f.meaning = v.ask(part.Lookup, in, path)
	}
	if f.target, f.isKey = target, true; in.vary() || in.volatile {
		v.refuse(path)
	}
	call := ir.Value{Expr: ir.NewExpr(v.call(f, in))}
	edit.Path = withKey(edit.Path, func(key ir.Value, _ []string) ir.Value { return replaced(key, part, call) })
	edit.Value, v.keyedItems = replaced(edit.Value, part, call), append(v.keyedItems, item)
}

// walkedKey returns the constant by which the step selects its item, if the expression is that key.
func (v *values) walkedKey(n *celast.Node) any {
	at, isPlace := v.within.Lookup(n)
	if !isPlace || !at.Local {
		return nil
	}
	for _, key := range at.Path[at.ItemDepth-1].Items.Where {
		if key.Default == nil && slices.Equal(key.Field, at.Path[at.ItemDepth:].Pattern()) && isText(key.Value.Const) {
			return key.Value.Const
		}
	}
	return nil
}

// computedField returns the fields that lead to a computed part of the value, and that part.
func computedField(value ir.Value, fields []string) ([]string, ir.Value) {
	for name, field := range value.Map {
		if !field.IsConst() {
			return computedField(field, append(slices.Clip(fields), name))
		}
	}
	return fields, value
}

func replaced(value, part, replacement ir.Value) ir.Value {
	if value.IsOpaque() && place.Same(value, part) {
		return replacement
	}
	value.Map = maps.Clone(value.Map)
	for name, field := range value.Map {
		value.Map[name] = replaced(field, part, replacement)
	}
	return value
}

// withKey maps the computed keys of the selector that the path ends in.
func withKey(path ir.Path, fill func(key ir.Value, field []string) ir.Value) ir.Path {
	items := *place.FinalItems(path)
	items.Where = slices.Clone(items.Where)
	for i, key := range items.Where {
		if !key.Value.IsConst() {
			items.Where[i].Value = fill(key.Value, key.Field)
		}
		if key.Stored != nil && !key.Stored.IsConst() {
			items.Where[i].Stored = new(fill(*key.Stored, key.Field))
		}
	}
	return place.ParentOf(path).Join(ir.Segment{Items: &items})
}

// addKeyed gives the cases an item for each text that a computed key can be: one that the
// group knows in that field, or a new one, of which there are as many as functions.
func (v *Survey) addKeyed(items []keyedItem, functions []function) {
	for _, item := range items {
		target := item.target()
		texts := v.textsAt(item)
		for i, f := range functions {
			if f.isKey && f.target.Overlaps(target) {
				texts = append(texts, cmp.Or(f.known, any(fmt.Sprint(sample.OtherText, "-", firstFresh/4+i))))
			}
		}
		v.keys = append(v.keys, cell{path: target, values: sample.Distinct(texts)})
	}
	for i, item := range items {
		for _, text := range v.keys[i].values {
			v.add(ir.VarObject, withKey(item.path, func(key ir.Value, field []string) ir.Value {
				return ir.Value{Const: sample.With(sample.SampleOf(key, nil), item.field[len(field):], text)}
			}))
		}
	}
}

// textsAt returns the constants that other steps look for in the item's computed field, or write there.
func (v *Survey) textsAt(item keyedItem) (texts []any) {
	list, target := place.ParentOf(item.path), item.target()
	for _, c := range lists.Filter(v.object, func(c cell) bool { return len(c.path) > len(list) && c.path.Overlaps(list) }) {
		for _, key := range c.path[len(list)].Items.Where {
			if len(key.Field) <= len(item.field) && slices.Equal(key.Field, item.field[:len(key.Field)]) {
				texts = append(texts, key.Value.Part(item.field[len(key.Field):]...).Const)
			}
		}
		if c.path.Overlaps(target) {
			texts = append(texts, c.values...)
		}
	}
	for _, s := range v.members {
		for _, w := range lists.Filter(s.AllWrites, func(w *model.Write) bool { return len(w.Path) <= len(list) && w.Path.Overlaps(list) }) {
			texts = sample.AppendScalars(texts, w.Value)
		}
	}
	if slices.ContainsFunc(texts, sample.IsPattern) {
		v.obstacle = "a computed key is tested for how it starts or ends"
	}
	return sample.Distinct(lists.Filter(texts, isText))
}
