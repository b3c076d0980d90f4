// Package frontend turns other tools' documents into ordinary specs, which are
// then checked and proved like any other.
package frontend

import (
	"slices"

	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/spec"
)

// A Frontend reads the kinds of one tool.
type Frontend interface {
	// Claims reports whether a document is the tool's, and whether it is only a test.
	Claims(spec.Document) (claimed, isTest bool)
	// Translate adds to the set the specs that the documents amount to, with
	// positions in those documents. Those that it has to leave out go in Broken.
	Translate(Input) diag.List
}

// Input is what a front end works on.
type Input struct {
	// Documents are those that it claims, in the order of their positions.
	Documents []spec.Document
	// Set has admitc's own specs, those of earlier front ends, and the foreign
	// documents that no front end has claimed yet. Its lists are copies.
	Set *spec.Set
	// Catalog has the target's kinds, and the CRDs among the inputs.
	Catalog *kube.Catalog
	// Environment is the chosen one, or an empty one.
	Environment *spec.Environment
}

// NewInput takes the documents that a front end claims out of the set. It
// changes only the Set itself, not what its fields refer to.
func NewInput(f Frontend, set *spec.Set, target kube.Version, environment *spec.Environment) Input {
	in := Input{Set: set, Catalog: kube.NewCatalog(target), Environment: environment}
	if environment == nil {
		in.Environment = &spec.Environment{}
	}
	for _, crd := range set.CRDs {
		_ = in.Catalog.AddCRD(crd.Definition) // reported when the specs are checked
	}
	in.Documents = set.TakeForeign(func(d spec.Document) bool { claimed, _ := f.Claims(d); return claimed })
	set.Mutations, set.Policies, set.Exceptions = slices.Clone(set.Mutations), slices.Clone(set.Policies), slices.Clone(set.Exceptions)
	set.Providers, set.Broken = slices.Clone(set.Providers), slices.Clone(set.Broken)
	return in
}

// Translate replaces the documents that the front ends claim by specs.
func Translate(set *spec.Set, target kube.Version, environment *spec.Environment, frontends ...Frontend) (all diag.List) {
	for _, f := range frontends {
		all = append(all, f.Translate(NewInput(f, set, target, environment))...)
	}
	set.SortRules()
	return all.Sorted()
}
