package mutating

import (
	"slices"
	"strings"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/effects"
	"admitc.dev/admitc/lower/internal/celgen"
)

// terms returns lists of operations, which must be applied in order.
func (p *pass) terms(operation func(op, path, value *node) *node) []*node {
	w := patcher{operation: operation}
	for _, w.stage = range p.stages {
		w.visit(&w.cells, cell{})
		for _, d := range w.deltas {
			*w.earlier.At(d.path()) = true
		}
	}
	return w.terms
}

// patcher turns the deltas of a stage into operations.
type patcher struct {
	*stage
	operation func(op, path, value *node) *node
	// earlier has the cells of the stages before.
	earlier effects.Index[bool]
	terms   []*node
}

var (
	opAdd     = celast.Literal("add")
	opRemove  = celast.Literal("remove")
	opReplace = celast.Literal("replace")

	pointerEscapes = strings.NewReplacer("~", "~0", "/", "~1")
)

func pointerText(fields []string) string {
	var text strings.Builder
	for _, field := range fields {
		text.WriteString("/" + pointerEscapes.Replace(field))
	}
	return text.String()
}

// pointer leads to a cell, in the item at that index if it is a column.
func (w *patcher) pointer(c cell, index *node) *node {
	if !c.isColumn {
		return celast.Literal(pointerText(c.outer))
	}
	item := itemPointer(c.outer, index)
	if c.withInit {
		item = w.overLists(c, "paths", func(outer []string) *node {
			return mapIndexed(w.list(cell{outer: outer}), func(index, _ *node) *node { return itemPointer(outer, index) })
		}).Index(index)
	}
	if len(c.inner) == 0 {
		return item
	}
	return celast.Add(item, celast.Literal(pointerText(c.inner)))
}

func itemPointer(list []string, index *node) *node {
	return celast.Add(celast.Literal(pointerText(list)+"/"), celast.Call("string", index))
}

func (w *patcher) visit(t *tree, at cell) {
	switch {
	case t.columns != nil:
		if t.below()[0].leader == nil {
			w.visit(t.columns, at.items())
		}
		return
	case t.delta != nil:
		w.writeCell(t.delta)
		return
	}
	// A column cannot bring the way to its list into being, since it is empty then.
	writers := slices.DeleteFunc(t.below(), func(d *delta) bool { return !d.writes || d.isColumn != at.isColumn })
	if len(writers) > 0 && !w.exists(at) {
		if only := writers[0]; len(writers) == 1 && only.siblings != nil && len(only.outer) == len(at.outer)+1 {
			whole := celast.If(only.isUnchanged(), celgen.EmptyList, celast.List(w.operation(opAdd, w.pointer(at, nil), only.variable)))
			w.terms = append(w.terms, celast.If(w.placeIn(at, nil).present(), w.entries(only), whole))
			t = t.without(only.siblings)
		} else {
			w.createMap(at, writers)
		}
	}
	for _, name := range t.names {
		w.visit(t.fields[name], at.child(name))
	}
}

func (d *delta) isUnchanged() *node { return isEmpty(d.variable) }

func (t *tree) without(deltas []*delta) *tree {
	rest := *t
	rest.names = slices.DeleteFunc(slices.Clone(t.names), func(name string) bool { return slices.Contains(deltas, t.fields[name].delta) })
	return &rest
}

// exists reports whether the input is sure to have a map there.
func (w *patcher) exists(at cell) bool {
	path := at.path()
	replaces := func(written *effects.Entry[bool]) bool { return len(written.Path) <= len(path) }
	return len(at.fields()) == 0 || w.alwaysHas(at) && !slices.ContainsFunc(w.earlier.Overlapping(path), replaces)
}

// createMap adds a map where it is missing, and a cell below it gets a value.
func (w *patcher) createMap(at cell, writers []*delta) {
	at.withInit = slices.ContainsFunc(writers, (*delta).isFolded)
	create := func(index, item *node) []*node {
		return []*node{celast.And(w.placeIn(at, item).absent(), anyChanged(writers, index)), w.operation(opAdd, w.pointer(at, index), celgen.EmptyMap)}
	}
	if at.isColumn {
		w.terms = append(w.terms, indexed(w.list(at), "transformList", create))
	} else {
		parts := create(nil, nil)
		w.terms = append(w.terms, celast.If(parts[0], celast.List(parts[1]), celgen.EmptyList))
	}
}

func (w *patcher) writeCell(d *delta) {
	var term *node
	switch {
	case d.siblings != nil && d != d.siblings[0]:
		return
	case d.siblings != nil:
		term = w.entries(d)
	case d.isColumn:
		term = celgen.Macro(d.variable, "transformList", []string{"i", "value"}, func(v []*node) []*node { return []*node{w.write(d, v[0], v[1])} })
	case d.appended > 1:
		term = celast.If(d.isUnchanged(), celgen.EmptyList, w.appendEach(d))
	case d.appended == 0 && !d.reshapes:
		term = celast.If(d.isUnchanged(), celgen.EmptyList, w.itemByItem(d))
	default:
		term = celgen.Over(d.variable, "map", "value", func(value *node) *node { return w.write(d, nil, value) })
	}
	w.terms = append(w.terms, term)
}

// entries writes the values of a cell and its siblings into a map that exists.
func (w *patcher) entries(d *delta) *node {
	return celgen.Macro(d.variable, "transformList", []string{"key", "value"}, func(v []*node) []*node {
		key := v[0]
		if slices.ContainsFunc(d.siblings, func(other *delta) bool { return strings.ContainsAny(other.key(), "~/") }) {
			key = celast.Snippet(`_0.replace("~", "~0").replace("/", "~1")`, key)
		}
		return []*node{w.operation(opAdd, celast.Add(celast.Literal(pointerText(d.outer[:len(d.outer)-1])+"/"), key), v[1])}
	})
}

// write gives the one operation for a value of a delta.
func (w *patcher) write(d *delta, index, value *node) *node {
	path, before := w.pointer(d.cell, index), w.placeAt(d.cell, index)
	switch {
	case d.appended == 1:
		return celgen.LetTyped("items", w.carried(d, d.path(), value), func(items *node) *node {
			last := w.operation(opAdd, celast.Add(path, celast.Literal("/-")), items.Index(celast.Literal(0)))
			return celast.If(before.present(), last, w.operation(opAdd, path, items))
		})
	case d.appended > 1:
		return w.operation(opAdd, path, celast.Add(w.plain(d.path(), before.items()), celast.Dyn(w.carried(d, d.path(), value))))
	case d.isColumn && len(d.inner) == 0:
		return w.operation(opReplace, path, w.carried(d, d.path(), value))
	case !d.writes:
		return w.operation(opRemove, path, celgen.Null)
	case d.removes:
		return w.operation(celast.If(celgen.Absent(celast.Dyn(value)), opRemove, opAdd), path, w.carried(d, d.path(), value))
	}
	return w.operation(opAdd, path, w.carried(d, d.path(), value))
}

// appendEach adds items at the end of a list, or else the list.
func (w *patcher) appendEach(d *delta) *node {
	path := w.pointer(d.cell, nil)
	return celgen.LetTyped("items", w.carried(d, d.path(), d.variable.Index(celast.Literal(0))), func(items *node) *node {
		each := celgen.Over(items, "map", "value", func(value *node) *node { return w.operation(opAdd, celast.Add(path, celast.Literal("/-")), value) })
		return celast.If(w.placeIn(d.cell, nil).present(), each, celast.List(w.operation(opAdd, path, items)))
	})
}

// itemByItem writes only the items of a list that changed, or were appended.
func (w *patcher) itemByItem(d *delta) *node {
	before, after := w.list(d.cell), d.after(nil, place{})
	changed := indexed(after, "transformList", func(index, item *node) []*node {
		isNew := celast.Snippet(`_0 >= _1.size()`, index, before)
		return []*node{
			celast.Or(isNew, celgen.Differ(item, before.Index(index))),
			w.operation(celast.If(isNew, opAdd, opReplace), itemPointer(d.outer, index), w.carried(d, d.path().Join(effects.EveryItem), item)),
		}
	})
	return celast.If(w.placeIn(d.cell, nil).present(), changed, celast.List(w.operation(opAdd, w.pointer(d.cell, nil), w.carried(d, d.path(), after))))
}
