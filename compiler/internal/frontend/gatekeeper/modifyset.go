package gatekeeper

import (
	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/spec"
)

type modifySetSpec struct {
	mutatorSpec
	Parameters struct {
		PathTests []pathTest `spec:"pathTests"`
		Operation spec.Text  `spec:"operation" enum:"merge,prune"`
		Values    struct {
			FromList *spec.Value `spec:"fromList,required,literal"`
		} `spec:"values,required"`
	} `spec:"parameters,required"`
}

func (t *translator) modifySet(doc document) {
	var source modifySetSpec
	if !t.decode(doc, &source) {
		return
	}
	p := t.testedLocation(source.Location, source.Parameters.PathTests)
	if p == nil || !t.outsideMetadata(doc, p) || !t.endsInField(doc, p) {
		return
	}
	values, prune := source.Parameters.Values.FromList, source.Parameters.Operation.Value == "prune"
	step := p.step()
	switch {
	case values.List == nil:
		t.diags.Errorf(diag.Spec, values.Pos, "fromList must be a list")
		return
	case len(values.List) == 0:
		t.diags.Warnf(diag.Ineffective, values.Pos, "fromList is empty, so %s changes nothing", doc)
		return
	case prune && p.absent > 0:
		t.diags.Warnf(diag.Ineffective, p.pos, "%s prunes a list that must not exist, so it changes nothing", doc)
		return
	case prune:
		step = p.selectingStep()
		step.Remove, step.Values = p.target(), values
	case p.absent > 0:
		step = p.assign(*values)
	default:
		step.Add, step.Values = p.target(), values
	}
	t.addMutator(doc, source.mutatorSpec, p, step)
}
