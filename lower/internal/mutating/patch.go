package mutating

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/effects"
	"admitc.dev/admitc/compiler/runtime/ir"
	"admitc.dev/admitc/lower/internal/celgen"
)

// maxTerms keeps an expression of the patch inside the limits on length, and on
// cost with 200 items in a list.
const maxTerms = 48

// patch returns the expression of the policy's one mutation, or nil if no step can run.
func (p *pass) patch() *node {
	terms := p.terms(func(op, path, value *node) *node {
		if celgen.IsNull(value) {
			return celast.Snippet(`JSONPatch{op: _0, path: _1}`, op, path)
		}
		return celast.Snippet(`JSONPatch{op: _0, path: _1, value: _2}`, op, path, value)
	})
	if len(terms) == 0 {
		return nil
	}
	patch := celgen.Sum(terms...)
	if len(terms) > maxTerms {
		patch = p.splitPatch()
	}
	if len(p.checks) == 0 {
		return patch
	}
	// The server quotes the expression when it fails, and so names the mutation.
	slices.Sort(p.fallible)
	comment := "Mutations that can fail: " + strings.Join(slices.Compact(p.fallible), ", ")
	return celast.If(p.allChecks(), patch, celgen.EmptyList).Commented(comment)
}

// splitPatch spreads the patch over variables. Those cannot hold a JSONPatch, so
// an operation is a list of its parts there.
func (p *pass) splitPatch() *node {
	terms := p.terms(func(op, path, value *node) *node {
		return celast.List(celgen.AsDyn(op), celgen.AsDyn(path), celgen.AsDyn(value))
	})
	var parts []*node
	for part := range slices.Chunk(terms, maxTerms) {
		parts = append(parts, p.variables.Define("", fmt.Sprint("patch ", len(parts)+1), celgen.Sum(part...)))
	}
	return celast.Snippet(`_0.map(p, JSONPatch{op: p[0], path: p[1], value: p[2]})`, celgen.Sum(parts...))
}

// allChecks is true, or fails as the first of the checks does.
func (p *pass) allChecks() *node {
	checks := p.checks
	for {
		var lists []*node
		for part := range slices.Chunk(checks, maxUnits) {
			values := make([]*node, len(part))
			for i, check := range part {
				values[i] = celast.Dyn(check)
			}
			evaluated := celast.Snippet(`_0.size() > 0`, celast.List(values...))
			lists = append(lists, p.variables.Define("", "evaluated", evaluated.Commented("What can fail denies the request, even if a later step overwrites it.")))
		}
		if checks = lists; len(checks) == 1 {
			return checks[0]
		}
	}
}

// terms returns lists of operations, which must be applied in order.
func (p *pass) terms(operation func(op, path, value *node) *node) []*node {
	w := patcher{target: p.target, operation: operation}
	var replaced effects.Index[bool]
	w.exists = func(path ir.Path) bool {
		holds := func(earlier *effects.Entry[bool]) bool { return len(earlier.Path) <= len(path) }
		return !slices.ContainsFunc(replaced.Overlapping(path), holds) && p.alwaysPresent(path)
	}
	for _, stage := range p.stages {
		w.cells = nil
		w.inObject(&stage.cells, stage.input, nil)
		for _, path := range w.cells {
			*replaced.At(path) = true
		}
	}
	return w.terms
}

// patcher compares the cells of a stage with its input.
type patcher struct {
	*target
	operation func(op, path, value *node) *node
	// exists reports whether the input is sure to have a map there.
	exists func(ir.Path) bool
	terms  []*node
	cells  []ir.Path
}

var (
	opAdd     = celast.Literal("add")
	opRemove  = celast.Literal("remove")
	opReplace = celast.Literal("replace")

	pointerEscapes = strings.NewReplacer("~", "~0", "/", "~1")
)

func pointer(fields []string) string {
	var text strings.Builder
	for _, field := range fields {
		text.WriteString("/" + pointerEscapes.Replace(field))
	}
	return text.String()
}

func itemPointer(outer []string, index *node, inner []string) *node {
	item := celast.Add(celast.Literal(pointer(outer)+"/"), celast.Call("string", index))
	if len(inner) == 0 {
		return item
	}
	return celast.Add(item, celast.Literal(pointer(inner)))
}

func (w *patcher) inObject(t *tree, input *node, fields []string) {
	before, path := cmp.Or(t.before, celgen.Get(input, fields...)), celast.Literal(pointer(fields))
	emit := func(condition, operation *node) {
		if !condition.IsBool(false) {
			w.terms = append(w.terms, celast.If(condition, celast.List(operation), celgen.EmptyList))
		}
	}
	switch {
	case t.columns != nil:
		w.inItems(t.columns, t.list, fields, nil)
	case t.value != nil && !t.reshapes:
		w.cells = append(w.cells, ir.Fields(fields...))
		w.terms = append(w.terms, w.itemByItem(t, before, fields))
	case t.value != nil:
		w.cells = append(w.cells, ir.Fields(fields...))
		emit(celgen.Differ(t.value, before), w.write(t, w.plain(t, ir.Fields(fields...), t.value), path))
	case len(fields) > 0 && !w.exists(ir.Fields(fields...)):
		emit(t.needsParent(before, nil), w.operation(opAdd, path, celgen.EmptyMap))
	}
	for _, name := range t.names {
		w.inObject(t.fields[name], input, append(slices.Clip(fields), name))
	}
}

func (w *patcher) inItems(t *tree, list *node, outer, inner []string) {
	if t.value != nil || (len(inner) > 0 && len(t.written()) > 0) {
		w.terms = append(w.terms, indexed(list, "transformList", func(index, item *node) []*node {
			before, path := celgen.Get(item, inner...), itemPointer(outer, index, inner)
			at := cell{outer, true, inner}.path()
			switch {
			case t.value == nil:
				return []*node{t.needsParent(before, index), w.operation(opAdd, path, celgen.EmptyMap)}
			case len(inner) == 0:
				return []*node{celgen.Differ(t.valueAt(index), before), w.operation(opReplace, path, w.plain(t, at, t.valueAt(index)))}
			default:
				return []*node{celgen.Differ(t.valueAt(index), before), w.write(t, w.plain(t, at, t.valueAt(index)), path)}
			}
		}))
	}
	for _, name := range t.names {
		w.inItems(t.fields[name], list, outer, append(slices.Clip(inner), name))
	}
}

// needsParent tells whether a map is missing, and a cell below it has a value.
func (t *tree) needsParent(before, index *node) *node {
	var filled []*node
	for _, cell := range t.written() {
		filled = append(filled, celgen.Present(cell.valueAt(index)))
	}
	return celast.And(celgen.Absent(before), celast.Or(filled...))
}

// write makes a cell's place hold its value, which differs from what is there.
func (w *patcher) write(t *tree, value, path *node) *node {
	switch {
	case !t.writes:
		return w.operation(opRemove, path, celgen.Null)
	case t.removes:
		return w.operation(celast.If(celgen.Absent(value), opRemove, opAdd), path, value)
	default:
		return w.operation(opAdd, path, value)
	}
}

// itemByItem writes only the items that changed, or were appended.
func (w *patcher) itemByItem(t *tree, before *node, fields []string) *node {
	after, list := t.value, ir.Fields(fields...)
	changed := indexed(after, "transformList", func(index, item *node) []*node {
		isNew := celast.Snippet(`_0 >= _1.size()`, index, before)
		return []*node{
			celast.Or(isNew, celgen.Differ(item, before.Index(index))),
			w.operation(celast.If(isNew, opAdd, opReplace), itemPointer(fields, index, nil), w.plain(t, list.Join(effects.EveryItem), item)),
		}
	})
	whole := celast.List(w.operation(opAdd, celast.Literal(pointer(fields)), w.plain(t, list, after)))
	return celast.If(celgen.Absent(after), celgen.EmptyList, celast.If(celgen.Absent(before), whole, changed))
}
