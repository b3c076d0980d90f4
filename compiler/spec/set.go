// Package spec reads YAML into specs, keeping the place of everything.
package spec

import (
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"admitc.dev/admitc/compiler/diag"
)

// Source is one input file, as it was saved.
type Source struct {
	Name    string
	Content []byte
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
}

// CRD is a CustomResourceDefinition among the inputs.
type CRD struct {
	Pos        diag.Pos
	Definition *apiextensionsv1.CustomResourceDefinition
}
