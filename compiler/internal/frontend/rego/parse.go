package rego

import (
	"errors"
	"regexp"
	"slices"
	"sync"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/types"
)

// capabilities are OPA's, and Gatekeeper's one added function, which must parse in order to be refused by name.
var capabilities = sync.OnceValue(func() *ast.Capabilities {
	all := ast.CapabilitiesForThisVersion()
	all.AllowNet = []string{}
	all.Builtins = append(all.Builtins, &ast.Builtin{
		Name:             "external_data",
		Decl:             types.NewFunction(types.Args(types.A), types.A),
		Nondeterministic: true,
	})
	return all
})

var usesV1Keywords = regexp.MustCompile(`(?m)^\w[^#\n]* if\b`)

// parse reads a module as Rego v0, which is Gatekeeper's default, or else as v1.
func parse(source Module) (*ast.Module, error) {
	v0, err0 := parseAs(source, ast.RegoV0)
	// In v0, `f(x) if {…}` is two rules, one of them named if.
	if err0 == nil && !slices.ContainsFunc(v0.Rules, func(r *ast.Rule) bool { return r.Head.Name == "if" }) {
		return v0, nil
	}
	v1, err1 := parseAs(source, ast.RegoV1)
	switch {
	case err1 == nil:
		return v1, nil
	case err0 == nil:
		return v0, nil
	case !usesV1Keywords.MatchString(source.Source):
		return nil, err0
	}
	return nil, err1
}

func parseAs(source Module, version ast.RegoVersion) (*ast.Module, *Error) {
	module, err := ast.ParseModuleWithOpts(source.Name, source.Source, ast.ParserOptions{RegoVersion: version})
	if err == nil && module == nil {
		err = errors.New("empty module")
	}
	if err != nil {
		return nil, located(source, err)
	}
	return module, nil
}

// located returns the first of OPA's errors.
func located(source Module, err error) *Error {
	first := &ast.Error{Message: err.Error()}
	var list ast.Errors
	if errors.As(err, &list) && len(list) > 0 {
		first = list[0]
	} else {
		errors.As(err, &first)
	}
	if first.Location == nil || first.Location.Row == 0 {
		return &Error{Module: source.Name, Line: 1, Column: 1, Reason: first.Message}
	}
	return errorAt(first.Location, first.Message)
}
