// Package spec reads YAML into specs, keeping the position of everything.
package spec

import (
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/document"
)

// Source is one input file, as it was saved.
type Source struct {
	Name    string
	Content []byte
}

// Lines returns the function by which a diag.Printer finds the sources' lines.
func Lines(sources []Source) func(file string) []string {
	split := map[string][]string{}
	return func(file string) []string {
		index := slices.IndexFunc(sources, func(s Source) bool { return s.Name == file })
		if split[file] == nil && index >= 0 {
			split[file] = document.Lines(sources[index].Content)
		}
		return split[file]
	}
}

// Set is all the specs of one compilation, each kind sorted by name. Enum values
// have their canonical spelling.
type Set struct {
	Mutations    []Mutation
	Policies     []Policy
	Exceptions   []Exception
	Environments []Environment
	Providers    []Provider
	CRDs         []CRD
	Tests        []Test
	// Foreign are all other documents, which front ends may claim, in the order of
	// their positions. Gatekeeper's are kept apart; TakeForeign looks in both.
	Foreign, Gatekeeper []Document
	// Broken are the specs that have errors, and may have been left out.
	Broken []Ref
	// Malformed are the CRDs, and the documents of other front ends, that could not be read.
	Malformed []Malformed
}

// SortRules sorts the lists to which a front end can add.
func (s *Set) SortRules() {
	sortByName(s.Mutations, func(m Mutation) string { return m.Name.Value })
	sortByName(s.Policies, func(p Policy) string { return p.Name.Value })
	sortByName(s.Exceptions, func(e Exception) string { return e.Name.Value })
	sortByName(s.Providers, func(p Provider) string { return p.Name.Value })
}

// Ref names a spec.
type Ref struct{ Kind, Name string }

// IsBroken reports whether that spec exists but has errors, so that a reference
// to it deserves no error of its own.
func (s *Set) IsBroken(kind, name string) bool { return slices.Contains(s.Broken, Ref{kind, name}) }

// CRD is a CustomResourceDefinition among the inputs.
type CRD struct {
	Pos        diag.Pos
	Definition *apiextensionsv1.CustomResourceDefinition
}
