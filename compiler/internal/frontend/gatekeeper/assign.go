package gatekeeper

import (
	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/spec"
)

type assignSpec struct {
	mutatorSpec
	Parameters struct {
		PathTests []pathTest `spec:"pathTests"`
		Assign    assigned   `spec:"assign,required"`
	} `spec:"parameters,required"`
}

type assignMetadataSpec struct {
	Match      match     `spec:"match"`
	Location   spec.Text `spec:"location,required"`
	Parameters struct {
		Assign assigned `spec:"assign,required"`
	} `spec:"parameters,required"`
}

// assigned has one of three sources of a value.
type assigned struct {
	Pos          diag.Pos
	Value        *spec.Value `spec:"value,literal"`
	FromMetadata *struct {
		Field spec.Text `spec:"field,required" enum:"name,namespace"`
	} `spec:"fromMetadata"`
	ExternalData *externalData `spec:"externalData"`
}

type externalData struct {
	Pos           diag.Pos
	Provider      spec.Text `spec:"provider,required"`
	DataSource    spec.Text `spec:"dataSource" enum:"ValueAtLocation,Username"`
	FailurePolicy spec.Text `spec:"failurePolicy" enum:"Fail,Ignore,UseDefault"`
	Default       spec.Text `spec:"default"`
}

func (t *translator) assign(doc document) {
	var source assignSpec
	if !t.decode(doc, &source) {
		return
	}
	p := t.testedLocation(source.Location, source.Parameters.PathTests)
	value, ok := t.value(source.Parameters.Assign)
	if p == nil || !ok || !t.outsideMetadata(doc, p) || !t.keepsKey(p) {
		return
	}
	if selector := p.location.last(); selector.list {
		if selector.isGlob() {
			t.diags.Errorf(diag.Spec, p.pos, "a location cannot end in *: name the item, or a field of every item")
			return
		}
		if key := value.Field(selector.field); key == nil || key.Scalar != selector.key {
			t.diags.Errorf(diag.Spec, value.Pos, "the location ends in a list item, so the value must be a map with %s: %s",
				selector.field, bareOrQuoted(selector.key))
			return
		}
	}
	t.addMutator(doc, source.mutatorSpec, p, p.assign(value))
}

func (t *translator) assignMetadata(doc document) {
	var source assignMetadataSpec
	if !t.decode(doc, &source) {
		return
	}
	p := t.testedLocation(source.Location, nil)
	from := source.Parameters.Assign
	value, ok := t.value(from)
	if p == nil || !ok {
		return
	}
	_, isString := value.Scalar.(string)
	switch {
	case !isLabelOrAnnotation(p.location):
		t.diags.Errorf(diag.Spec, p.pos, "AssignMetadata writes only metadata.labels.KEY or metadata.annotations.KEY").
			Fix = `quote a key that has dots or a slash: metadata.labels."example.org/team"`
	case from.Value != nil && !isString:
		t.diags.Errorf(diag.Schema, value.Pos, "a label or annotation must be a string").Fix = "put the value in quotes"
	case from.ExternalData != nil && from.ExternalData.DataSource.Value != "Username":
		t.diags.Errorf(diag.Spec, from.ExternalData.Pos, "AssignMetadata never overwrites a value, so its dataSource must be Username")
	default:
		p.absent = len(p.location)
		kinds := t.matchedKinds(source.Match.Kinds, doc.Name().Pos)
		t.addMutation(doc, "", kinds, nil, source.Match, p, p.assign(value))
	}
}

func isLabelOrAnnotation(l location) bool {
	root := node{field: "metadata"}
	return len(l) == 3 && !l.last().list &&
		(l.hasPrefix(location{root, {field: "labels"}}) || l.hasPrefix(location{root, {field: "annotations"}}))
}

func (t *translator) value(from assigned) (value spec.Value, ok bool) {
	var sources []spec.Value
	if from.Value != nil && plain(*from.Value) != nil {
		sources = append(sources, *from.Value)
	}
	if from.FromMetadata != nil {
		name := from.FromMetadata.Field
		sources = append(sources, spec.Value{Pos: name.Pos, CEL: new(spec.CEL(metadataOrEmpty(name.Value), name.Pos))})
	}
	if from.ExternalData != nil {
		if data := from.ExternalData; data.FailurePolicy.Value == "UseDefault" && data.Default.Value == "" {
			t.diags.Errorf(diag.Spec, data.FailurePolicy.Pos, "failurePolicy UseDefault needs a default")
			return spec.Value{}, false
		}
		sources = append(sources, from.ExternalData.lookup())
	}
	if len(sources) != 1 {
		t.diags.Errorf(diag.Spec, from.Pos, "assign needs exactly one of value, fromMetadata and externalData")
		return spec.Value{}, false
	}
	return sources[0], true
}

func (from *externalData) lookup() spec.Value {
	lookup := &spec.Lookup{Provider: from.Provider, Key: spec.Text{Value: "self", Pos: from.Pos}, FailurePolicy: from.FailurePolicy}
	if from.DataSource.Value == "Username" {
		lookup.Key.Value = "request.userInfo.username"
	}
	if from.FailurePolicy.Value == "UseDefault" {
		lookup.Default = from.Default
	}
	return spec.Value{Pos: from.Pos, Lookup: lookup}
}
