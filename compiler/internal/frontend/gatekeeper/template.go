package gatekeeper

import (
	"slices"

	"sigs.k8s.io/kustomize/kyaml/yaml"

	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/spec"
)

type templateSpec struct {
	CRD struct {
		Spec struct {
			Names struct {
				Kind spec.Text `spec:"kind,required"`
				// Older templates spell out the names of their CRD.
				ShortNames any `spec:"shortNames"`
				ListKind   any `spec:"listKind"`
				Plural     any `spec:"plural"`
				Singular   any `spec:"singular"`
			} `spec:"names,required"`
			Validation struct {
				Schema       *spec.Value `spec:"openAPIV3Schema,literal"`
				LegacySchema *bool       `spec:"legacySchema"`
			} `spec:"validation"`
		} `spec:"spec,required"`
	} `spec:"crd,required"`
	Targets []target `spec:"targets,required"`
}

type target struct {
	Pos        diag.Pos
	Target     spec.Text   `spec:"target,required" enum:"admission.k8s.gatekeeper.sh"`
	Operations []spec.Text `spec:"operations" enum:"CREATE,UPDATE,DELETE,CONNECT,*"`
	Rego       spec.Text   `spec:"rego"`
	Libs       []spec.Text `spec:"libs"`
	Code       []struct {
		Engine spec.Text  `spec:"engine,required" enum:"K8sNativeValidation,Rego"`
		Source *yaml.Node `spec:"source,required"`
	} `spec:"code"`
}

// A template has either cel or rego.
type template struct {
	from       document
	parameters parameterSchema
	operations []spec.Text
	cel        *celSource
	rego       *regoSource
}

func (t *translator) template(doc document) {
	var source templateSpec
	decoded := t.decode(doc, &source)
	kind := source.CRD.Spec.Names.Kind
	if other := t.templates[kind.Value]; other != nil {
		t.diags.Errorf(diag.Spec, kind.Pos, "%s defines the kind %s too", other.from, kind.Value)
		return
	}
	t.templates[kind.Value] = nil
	if !decoded {
		return
	}
	if len(source.Targets) > 1 {
		t.diags.Errorf(diag.Spec, source.Targets[1].Pos, "a template has exactly one target")
		return
	}
	made := &template{from: doc, operations: source.Targets[0].Operations}
	validation := source.CRD.Spec.Validation
	made.parameters.legacy = doc.APIVersion != doc.Group()+"/v1"
	if validation.LegacySchema != nil {
		made.parameters.legacy = *validation.LegacySchema
	}
	if given := validation.Schema; given != nil && plain(*given) != nil {
		var err error
		if made.parameters.root, err = structural(*given); err != nil {
			t.diags.Errorf(diag.Spec, given.Pos, "bad openAPIV3Schema: %v", err)
			return
		}
	}
	if t.readCode(made, source.Targets[0]) {
		t.templates[kind.Value] = made
	}
}

// readCode takes a template's CEL if it has any, as Gatekeeper does, else its Rego.
func (t *translator) readCode(into *template, from target) bool {
	sources := map[string]*yaml.Node{}
	for _, code := range from.Code {
		sources[code.Engine.Value] = code.Source
	}
	var problems diag.List
	switch {
	case sources["K8sNativeValidation"] != nil:
		into.cel = &celSource{}
		if problems = into.from.DecodeNode(sources["K8sNativeValidation"], "source", into.cel); !problems.HasErrors() {
			problems = slices.Concat(problems, into.cel.check())
		}
	case from.Rego.Value != "":
		into.rego = &regoSource{Rego: from.Rego, Libs: from.Libs}
	case sources["Rego"] != nil:
		into.rego = &regoSource{}
		problems = into.from.DecodeNode(sources["Rego"], "source", into.rego)
	default:
		problems.Errorf(diag.Spec, from.Pos, "the target needs rego or code")
	}
	if into.rego != nil && !problems.HasErrors() {
		problems = slices.Concat(problems, into.rego.compile(into.from))
	}
	t.diags = append(t.diags, problems...)
	return !problems.HasErrors()
}
