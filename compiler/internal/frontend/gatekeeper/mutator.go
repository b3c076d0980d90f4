package gatekeeper

import (
	"strings"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/runtime/ir"
	"admitc.dev/admitc/compiler/spec"
)

// mutatorSpec is what the mutators that have applyTo share.
type mutatorSpec struct {
	ApplyTo  []applyTo `spec:"applyTo,required"`
	Match    match     `spec:"match"`
	Location spec.Text `spec:"location,required"`
}

// A mutation is a translated mutator, with what an import needs to know of it.
type mutation struct {
	spec.Mutation
	from   document
	kinds  []kind
	tested *testedLocation
}

// addMutator adds the mutation of a mutator that has applyTo. A mutation has one
// list of operations, so kinds that differ in theirs get a mutation of their own.
func (t *translator) addMutator(doc document, mutator mutatorSpec, p *testedLocation, steps ...spec.Step) {
	source, reported := mutator.Match, len(t.diags)
	var always, onCreate, onUpdate []kind
	for _, applied := range t.appliedKinds(mutator.ApplyTo, t.matchedKinds(source.Kinds, doc.Name().Pos)) {
		switch {
		case applied.create && applied.update:
			always = append(always, applied.kind)
		case applied.create:
			onCreate = append(onCreate, applied.kind)
		default:
			onUpdate = append(onUpdate, applied.kind)
		}
	}
	if len(always)+len(onCreate)+len(onUpdate) == 0 && len(t.diags) == reported {
		t.diags.Warnf(diag.Ineffective, doc.Name().Pos, "%s never applies: match.kinds has none of the kinds of applyTo", doc)
	}
	createSuffix, updateSuffix := "", ""
	if always != nil {
		createSuffix = "-on-create"
	}
	if always != nil || onCreate != nil {
		updateSuffix = "-on-update"
	}
	only := func(operation ir.Operation) []spec.Text {
		return []spec.Text{{Value: string(operation), Pos: doc.Name().Pos}}
	}
	t.addMutation(doc, "", always, nil, source, p, steps...)
	t.addMutation(doc, createSuffix, onCreate, only(ir.Create), source, p, steps...)
	t.addMutation(doc, updateSuffix, onUpdate, only(ir.Update), source, p, steps...)
}

func (t *translator) addMutation(doc document, suffix string, kinds []kind, operations []spec.Text, source match, p *testedLocation, steps ...spec.Step) {
	if len(kinds) == 0 || t.onlyGenerated(doc, source) {
		return
	}
	t.checkAnnotations(doc, afterAnnotation)
	translated := t.match(doc, source, kinds, mutationProcess)
	translated.Operations = operations
	// Gatekeeper lets generateName stand in only where the name's end is free.
	if name := source.Name; name.Value != "" && !strings.HasSuffix(name.Value, "*") {
		translated.When = spec.CEL(metadata().Has("name"), name.Pos)
	}
	t.mutations = append(t.mutations, mutation{
		Mutation: spec.Mutation{Name: t.specName(doc, suffix), Match: translated, Steps: steps, Gatekeeper: true},
		from:     doc, kinds: kinds, tested: p,
	})
}

func (t *translator) outsideMetadata(doc document, p *testedLocation) bool {
	if p.location[0].field == "metadata" {
		t.diags.Errorf(diag.Spec, p.pos, "%s cannot change metadata", doc.Kind).Fix = "use AssignMetadata, or a Mutation"
		return false
	}
	return true
}

func (t *translator) endsInField(doc document, p *testedLocation) bool {
	if p.location.last().list {
		t.diags.Errorf(diag.Spec, p.pos, "the location of %s must end in a field, not in a list item", doc)
		return false
	}
	return true
}

func (t *translator) keepsKey(p *testedLocation) bool {
	if n := len(p.location); n >= 2 && p.location[n-2].list && p.location[n-2].field == p.location[n-1].field {
		t.diags.Errorf(diag.Spec, p.pos, "the location changes %q, the key that it selects the item by", p.location.last().field)
		return false
	}
	return true
}

func metadata() *celast.Node { return celast.Ident(ir.VarObject).Select("metadata") }

// metadataOrEmpty is CEL for a name or namespace, which is "" where there is none.
func metadataOrEmpty(name string) *celast.Node {
	return celast.If(metadata().Has(name), metadata().Select(name), celast.Literal(""))
}

// exists is CEL that tests for fields, and perhaps a final item, below the step's
// item or else the object.
func exists(belowItem bool, path location) *celast.Node {
	root := celast.Ident(ir.VarObject)
	if belowItem {
		root = celast.Ident(ir.VarItem)
	}
	var fields []string
	for _, n := range path {
		if !n.list {
			fields = append(fields, n.field)
		}
	}
	test := root.Has(fields...)
	if selector := path.last(); selector.list {
		other := celast.Ident("other")
		selected := celast.And(other.Has(selector.field), celast.Equals(other.Select(selector.field), celast.Literal(selector.key)))
		test = celast.And(test, root.Select(fields...).Call("exists", other, selected))
	}
	return test
}
