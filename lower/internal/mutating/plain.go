package mutating

import (
	"maps"
	"slices"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/runtime/ir"
	"admitc.dev/admitc/lower/internal/celgen"
)

// typedValuesSince is the first release that is taken to show a built-in object to a mutating
// policy as Go values, as 1.37 does once any policy has had a match condition. It cannot put a map or
// list of those into a patch, and denies the request.
const typedValuesSince = 36

// maxNesting bounds the walk of schemas that hold themselves.
const maxNesting = 16

// carried is a value of a delta, or a part of one, as a patch can carry it.
func (t *target) carried(d *delta, at ir.Path, value *node) *node {
	copies := func(a action) bool {
		edit := a.edits[0]
		if d.appended > 0 || len(a.unit.walk)+len(a.inside()) == 0 && (edit.Op == ir.Set || edit.Op == ir.Default) {
			return takesCollection(edit.Value, t.facts.Schema.At(a.step.Each.Join(edit.Path...).Pattern()))
		}
		return true
	}
	if slices.ContainsFunc(d.actions, copies) {
		if copied := t.plain(at, celast.Dyn(value)); !copied.IsCall("dyn") {
			return copied
		}
	}
	return value
}

// takesCollection reports whether a value may hold a map or list of the object as it is.
func takesCollection(value ir.Value, schema *kube.Schema) bool {
	if value.Expr != nil {
		isScalar := schema != nil && !slices.Contains([]kube.Type{kube.Any, kube.Object, kube.Map, kube.List}, schema.Type)
		return !isScalar && value.Expr.Tree().Uses(ir.VarObject, ir.VarOldObject, ir.VarItem, ir.VarParent)
	}
	for name, field := range value.Map {
		if takesCollection(field, schema.Field(name)) {
			return true
		}
	}
	item, _ := schema.Items()
	return slices.ContainsFunc(value.List, func(part ir.Value) bool { return takesCollection(part, item) })
}

// withPlainParts gives each computed map or list in a value a variable with its copy, if it is
// the same for all items. The value around it then needs no copy, which would be far longer.
func (s *stepper) withPlainParts(value ir.Value, at ir.Path) ir.Value {
	switch expr := value.Expr; {
	case !s.copiesValues() || !takesCollection(value, s.facts.Schema.At(at.Pattern())):
	case value.Map != nil:
		fields := map[string]ir.Value{}
		for _, name := range slices.Sorted(maps.Keys(value.Map)) {
			fields[name] = s.withPlainParts(value.Map[name], at.Join(ir.Segment{Field: name}))
		}
		return ir.Value{Map: fields}
	case expr != nil && !expr.Tree().Uses(ir.VarItem, ir.VarParent):
		copied := s.plain(at, editor{names: s.root.names}.value(value))
		variable := ir.NewExpr(s.name(s.rule, at[len(at)-1].Field, "a copy that a patch can carry", copied))
		variable.Total = !mayFail(ir.Edit{Value: value})
		return ir.Value{Expr: variable}
	}
	return value
}

func (t *target) copiesValues() bool { return t.typed() && t.version >= typedValuesSince }

// plain copies the maps and lists in the value for a path, so that a patch can carry it.
func (t *target) plain(at ir.Path, value *node) *node {
	if !t.copiesValues() {
		return value
	}
	return deepCopy(value, []*kube.Schema{t.facts.Schema.At(at.Pattern())}, maxNesting)
}

// deepCopy copies a value that has one of the schemas. It treats all fields of one depth alike,
// so the expression grows with the depth of the schemas and not with their size.
func deepCopy(value *node, schemas []*kube.Schema, depth int) *node {
	var items, fields []*kube.Schema
	for _, schema := range schemas {
		switch {
		case schema == nil || depth == 0:
		case schema.Type == kube.List:
			items = append(items, schema.Elem)
		case schema.Type == kube.Map || schema.Type == kube.Object:
			fields = slices.AppendSeq(append(fields, schema.Elem), maps.Values(schema.Fields))
		}
	}
	if items == nil && fields == nil {
		return value
	}
	return celgen.Let("v", value, func(value *node) *node {
		if items == nil {
			copied := celgen.Macro(value, "transformMap", []string{"k", "v"}, func(v []*node) []*node {
				return []*node{deepCopy(v[1], distinct(fields), depth-1)}
			})
			return celast.If(celast.Snippet("type(_0) == map", value), celast.Dyn(copied), value)
		}
		isList := celast.Snippet("type(_0) == list", value)
		if fields == nil {
			copied := celgen.Over(value, "map", "v", func(item *node) *node { return deepCopy(item, distinct(items), depth-1) })
			return celast.If(isList, celast.Dyn(copied), value)
		}
		// A value that is no list stands in as the one item of a list, so that the rest is written once.
		others := slices.DeleteFunc(slices.Clone(schemas), func(s *kube.Schema) bool { return s == nil || s.Type == kube.List })
		copied := celgen.Over(celast.If(isList, value, celast.Dyn(celast.List(value))), "map", "v", func(item *node) *node {
			return deepCopy(item, distinct(slices.Concat(items, others)), depth-1)
		})
		copied = celgen.Let("copies", copied, func(copied *node) *node { return celast.If(isList, copied, copied.Index(celast.Literal(0))) })
		// Most values are strings, and each of those lists has a cost.
		return celast.If(celast.Snippet("type(_0) == string", value), value, celast.Dyn(copied))
	})
}

// copiedLists counts the cells from which the patch copies a list of objects.
func (p *pass) copiedLists() (count int) {
	for _, s := range p.stages {
		for _, d := range s.cells.below() {
			item, _ := p.facts.Schema.At(d.path().Pattern()).Items()
			onlyAppends := d.appended == 1 || d.appended > 1 && !d.isColumn
			if p.copiesValues() && item != nil && item.Type == kube.Object && !onlyAppends {
				count++
			}
		}
	}
	return count
}

func distinct(schemas []*kube.Schema) []*kube.Schema {
	seen := map[*kube.Schema]bool{}
	return slices.DeleteFunc(schemas, func(s *kube.Schema) bool {
		isKnown := seen[s]
		seen[s] = true
		return isKnown
	})
}
