package admit

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	strictjson "sigs.k8s.io/json"

	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/runtime/bundle"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// encodingFormat must rise whenever unbundled gives other fields, or the same in another order.
const encodingFormat = 1

// encoded is all that an Admitter is made from.
type encoded struct {
	Format     int                                            `json:"format"`
	Kubernetes kube.Version                                   `json:"kubernetes"`
	CRDs       []apiextensionsv1.CustomResourceDefinitionSpec `json:"crds,omitempty"`
	Workloads  []customWorkload                               `json:"workloads,omitempty"`
	Bundle     json.RawMessage                                `json:"bundle"`
	Unbundled  []json.RawMessage                              `json:"unbundled"`
}

type customWorkload struct {
	Group    string    `json:"group"`
	Version  string    `json:"version,omitempty"`
	Kind     string    `json:"kind"`
	Template kube.Path `json:"template"`
}

// unbundled returns pointers to the fields of a program that an audit needs and a bundle leaves out.
func unbundled(program *ir.Program) (fields []any) {
	add := func(exceptions []ir.Exception, exprs []*ir.Expr) {
		for i := range exceptions {
			fields = append(fields, &exceptions[i].Written)
		}
		// The expressions in a map come in no fixed order. Two there with one text have the same reads.
		slices.SortStableFunc(exprs, func(a, b *ir.Expr) int { return cmp.Compare(a.Source, b.Source) })
		for _, expr := range exprs {
			fields = append(fields, &expr.Reads)
		}
	}
	for i := range program.Mutations {
		mutation := &program.Mutations[i]
		fields = append(fields, &mutation.Description)
		for j := range mutation.Rules {
			add(mutation.Rules[j].Exceptions, mutation.Rules[j].Exprs())
		}
	}
	for i := range program.Policies {
		policy := &program.Policies[i]
		fields = append(fields, &policy.Description, &policy.Generated)
		add(policy.Exceptions, policy.Exprs())
	}
	return fields
}

// Encode returns what Decode needs to make the same Admitter without the specs. Of the
// CRDs it keeps those that a rule names. Equal programs give equal bytes.
func (a *Admitter) Encode() ([]byte, error) {
	e := encoded{Format: encodingFormat, Kubernetes: a.catalog.Target()}
	named := a.WrittenKinds()
	for _, source := range a.program.Sources() {
		named = append(named, source.Kind)
	}
	for _, workload := range a.catalog.Workloads(false) {
		if kind := a.catalog.Lookup(workload.Group, "", workload.Kind); !kind.Builtin {
			e.Workloads = append(e.Workloads, customWorkload{kind.Group, kind.Version, kind.Kind, kind.PodPath})
			named = append(named, ir.Kind{Group: kind.Group, Kind: kind.Kind})
		}
	}
	for _, crd := range a.catalog.CRDs() {
		if slices.ContainsFunc(named, func(k ir.Kind) bool { return k.Kind != ir.Any && k.Covers(crd.Spec.Group, crd.Spec.Names.Kind) }) {
			e.CRDs = append(e.CRDs, crd.Spec)
		}
	}
	for _, field := range unbundled(a.program) {
		text, err := json.Marshal(field)
		if err != nil {
			return nil, err
		}
		e.Unbundled = append(e.Unbundled, text)
	}
	var err error
	if e.Bundle, err = bundle.Encode(a.program); err != nil {
		return nil, err
	}
	// The bundle's digest covers its very bytes, which escaping would change.
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	err = encoder.Encode(e)
	return text.Bytes(), err
}

// Decode reads what Encode has written.
func Decode(data []byte) (*Admitter, error) {
	var e encoded
	switch err := json.Unmarshal(data, &e); {
	case e.Format > encodingFormat || e.Kubernetes > kube.Newest:
		return nil, errNewer
	case err != nil || e.Bundle == nil || e.Kubernetes < kube.Oldest:
		return nil, errors.Join(errNotEncoded, err)
	}
	program, _, err := bundle.Decode(e.Bundle)
	if errors.Is(err, bundle.ErrNewer) {
		return nil, errNewer
	} else if err != nil {
		return nil, err
	}
	fields := unbundled(program)
	if len(fields) != len(e.Unbundled) {
		return nil, errNotEncoded
	}
	for i, field := range fields {
		err = errors.Join(err, strictjson.UnmarshalCaseSensitivePreserveInts(e.Unbundled[i], field))
	}
	catalog := kube.NewCatalog(e.Kubernetes)
	for _, spec := range e.CRDs {
		err = errors.Join(err, catalog.AddCRD(&apiextensionsv1.CustomResourceDefinition{Spec: spec}))
	}
	for _, w := range e.Workloads {
		err = errors.Join(err, catalog.AddWorkload(w.Group, w.Version, w.Kind, w.Template))
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errNotEncoded, err)
	}
	return New(program, catalog)
}

var (
	errNewer      = errors.New("the rules were compiled by a newer admitc")
	errNotEncoded = errors.New("these are not rules as admitc generate writes them")
)
