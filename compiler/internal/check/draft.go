package check

import (
	"slices"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/internal/celflow"
	"admitc.dev/admitc/compiler/runtime/ir"
	"admitc.dev/admitc/compiler/spec"
)

// draft is one step, being worked out for one path of one kind.
type draft struct {
	*exprContext
	*step
	kind      kind
	semantics spec.Semantics
	// whole is the path from the object on, and each the part of it that only selects.
	whole, each ir.Path
	// structural conditions come from the path, and hold whatever onUpdate says.
	structural []ir.Expr
	// present is the test that self exists, and when the spec's condition.
	present, when *celast.Node
	excuses       []ir.Excuse
	edits         []ir.Edit
}

// split decides which of the path's selectors only select, and names the items.
// With noCreation, all of them do.
func (d *draft) split(noCreation bool) {
	ends := selectors(d.whole)
	usesItem, usesSelf := d.uses(ir.VarItem), d.uses(nameSelf)
	// item is the item of the selector of that number, from 1.
	item := len(ends)
	switch creates := d.creates(); {
	case d.semantics.SelectorsCreate:
		item = min(d.Walked, len(ends))
	case creates && (len(ends) > 1 || !usesItem), d.removesByKey() && !usesItem && !usesSelf:
		// The item to create does not exist yet, so the one around it is meant.
		item--
	}
	walked := item
	if usesSelf || noCreation {
		walked = len(ends)
	}
	for i, end := range ends {
		if selector := d.whole[end-1].Items; len(selector.Where) == 0 || selector.OnlyNew {
			walked = max(walked, i+1)
		}
	}
	if walked > 0 {
		d.each = d.whole[:ends[walked-1]]
	}
	if item == 0 {
		item = walked
	}
	if name := map[int]string{walked: ir.VarItem, walked - 1: ir.VarParent}[item]; item > 0 && name != "" {
		d.name(ir.VarItem, d.whole[:ends[item-1]], celast.Ident(name))
	}
	if usesSelf {
		d.nameSelf()
	}
	for _, end := range ends[:walked] {
		if len(d.whole[end-1].Items.Where) == 0 {
			d.envs[0].repeats *= assumedLength(celflow.At(d.kind.objectAt(d.whole[:end])))
		}
	}
}

func (d *draft) finalKeys() *ir.Items {
	if selector := d.whole[len(d.whole)-1].Items; selector != nil && len(selector.Where) > 0 {
		return selector
	}
	return nil
}

func (d *draft) creates() bool {
	return d.finalKeys() != nil && (d.verb == set || d.verb == fallback || d.verb == merge)
}

func (d *draft) removesByKey() bool { return d.finalKeys() != nil && d.verb == remove }

// relative returns a path from the step's item on.
func (d *draft) relative(whole ir.Path) ir.Path { return slices.Clip(whole[len(d.each):]) }

func (d *draft) name(name string, path ir.Path, meaning *celast.Node) {
	place := d.kind.objectAt(path)
	place.Local = len(d.each) > 0
	d.envs[0].scope = d.envs[0].scope.With(name, celflow.At(place))
	d.bindings[name] = meaning
}

func (d *draft) nameSelf() {
	base, path := ir.VarObject, d.relative(d.whole).Pattern()
	if len(d.each) > 0 {
		// Not item, which the spec may know as the item around this one.
		base = "@each"
		d.name(base, d.each, celast.Ident(ir.VarItem))
	}
	if len(path) > 0 {
		d.present = celast.Ident(base).Has(path...)
	}
	d.name(nameSelf, d.whole, celast.Substitute(celast.Ident(base), d.bindings).Select(path...))
}

// uses reports whether one of the step's expressions has the name.
func (d *draft) uses(name string) bool {
	texts := slices.Concat(expressionsOf(d.Value), expressionsOf(d.Values))
	if d.When.Given() {
		texts = append(texts, d.When)
	}
	return slices.ContainsFunc(texts, func(text spec.Text) bool { return d.parse(text).Uses(name) })
}

func expressionsOf(value *spec.Value) []spec.Text {
	switch {
	case value == nil:
		return nil
	case value.CEL != nil:
		return []spec.Text{*value.CEL}
	case value.Lookup != nil:
		return []spec.Text{value.Lookup.Key}
	}
	var texts []spec.Text
	for _, entry := range value.Map {
		texts = append(texts, expressionsOf(&entry.Value)...)
	}
	for _, item := range value.List {
		texts = append(texts, expressionsOf(&item)...)
	}
	return texts
}

// unlessInitContainer keeps containers[name=x] from creating a second container
// of that name, where the first is an init container.
func (d *draft) unlessInitContainer() {
	selector := d.whole[len(d.whole)-1]
	list := d.kind.podPath().Join(ir.Fields("spec", initContainers)...)
	found := celast.Ident(ir.VarObject).FindOr(list.Pattern(), emptyList).Call("exists", celast.Ident("c"), selects(selector.Items, "c"))
	d.structural = append(d.structural, *totalExpr(celast.Not(found), ir.Read{Root: ir.VarObject, Path: list.Join(selector), Shallow: true}))
}

// selects is the condition that a path's selector puts on the item of that name.
func selects(selector *ir.Items, item string) *celast.Node {
	return celast.And(mapped(selector.Where, func(key ir.Key) *celast.Node {
		absent := celast.Dyn(celast.Literal(key.Default))
		return celast.Equals(celast.Ident(item).FindOr(key.Field, absent), celast.Literal(key.Value.Const))
	})...)
}

// conditions compiles the conditions of the step, keeping those terms of the
// spec's own that keep accepts.
func (d *draft) conditions(keep func(*ir.Expr) bool) []ir.Expr {
	conditions := slices.Clone(d.structural)
	for _, node := range []*celast.Node{d.present, d.when} {
		if node == nil {
			continue
		}
		if keep != nil {
			node = celast.And(slices.DeleteFunc(node.Conjuncts(), func(term *celast.Node) bool { return !keep(d.condition(term)) })...)
		}
		if !node.IsBool(true) {
			conditions = append(conditions, *d.condition(node))
		}
	}
	return conditions
}

// onCreate returns the step as it is written.
func (d *draft) onCreate() ir.Step {
	return ir.Step{
		Index: d.index, Each: d.each, Target: d.relative(d.whole),
		Excuses: d.excuses, When: d.conditions(nil), Edits: d.edits,
	}
}

func (d *draft) fault(code diag.Code, format string, args ...any) *diag.Diagnostic {
	fault := d.Errorf(code, d.pos, format, args...)
	fault.Names = []string{d.source.name}
	return fault
}

func (d *draft) warn(code diag.Code, format string, args ...any) *diag.Diagnostic {
	warning := d.fault(code, format, args...)
	warning.Severity = diag.Warning
	return warning
}
