// Package rego translates the Rego of a Gatekeeper ConstraintTemplate to CEL.
//
// The translator runs the policy as OPA would, but on an unknown request. What depends only on the parameters is
// computed on the spot. Each test of the request is recorded instead, in a plan: a tree of guards and loops with the
// results at its leaves. Rendering the plan gives the CEL. Every operation first guards for what it needs, so an
// undefined value is a failed guard, and the CEL raises no error.
package rego

import (
	"errors"
	"fmt"
	"slices"

	"github.com/open-policy-agent/opa/v1/ast"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/internal/frontend/rego/expr"
)

// A Module is one Rego source: a template's policy or one of its libs.
type Module struct{ Name, Source string }

// A Template is a parsed and compiled policy, ready to be translated for any parameters.
type Template struct {
	compiler *ast.Compiler
	main     *ast.Package
}

// A Target describes the policy that a Translation will be part of.
type Target struct {
	// Minor is 30 for Kubernetes 1.30.
	Minor int
	// Deletes is set if the policy judges DELETE requests.
	Deletes bool
	// Stored returns the kinds that a reference into data.inventory can mean. An argument is
	// empty where the Rego computes it. Without Stored, such a reference is refused.
	Stored func(apiVersion, kind string) ([]StoredKind, error)
	// ListsNamespaces reads even the request's own Namespace from the inventory.
	ListsNamespaces bool
}

// A Variable is a named CEL expression, which later expressions read as variables.NAME.
type Variable = expr.Variable

// A Translation is the CEL form of a template under one constraint's parameters.
type Translation struct {
	// Variables are in dependency order, and are meant to be evaluated lazily and once.
	Variables []Variable
	// Violations is a list of strings: one message for each member of the violation set.
	Violations *celast.Node
	// Inventory has the kind of each list that is read as inventory.NAME.
	Inventory map[string]StoredKind
}

// An Error is a fault in the Rego, or a construct that has no exact CEL form. It is returned as *Error.
type Error struct {
	Module       string
	Line, Column int
	Reason       string
	// Unsupported is set when the Rego is valid but cannot be translated.
	Unsupported bool
}

func (e *Error) Error() string {
	return fmt.Sprintf("%s:%d:%d: %s", e.Module, e.Line, e.Column, e.Reason)
}

func errorAt(at *ast.Location, reason string) *Error {
	return &Error{Module: at.File, Line: at.Row, Column: at.Col, Reason: reason}
}

// Compile parses and checks a template's policy and libs. Each may be in Rego v0 or v1.
func Compile(main Module, libs []Module) (*Template, error) {
	modules := map[string]*ast.Module{}
	for i, source := range slices.Concat([]Module{main}, libs) {
		module, err := parse(source)
		if err != nil {
			return nil, err
		}
		// As in Gatekeeper, the policy's own package name has no meaning, and so cannot stand in for data.inventory.
		if i == 0 {
			module.Package.Path = ast.MustParseRef("data.template")
		} else if !module.Package.Path.HasPrefix(ast.MustParseRef("data.lib")) {
			return nil, errorAt(module.Package.Location, "the package of a lib must be under lib, as in package lib.helpers")
		}
		modules[fmt.Sprint(i)] = module
	}
	compiler := ast.NewCompiler().WithCapabilities(capabilities()).WithSkipStages(ast.StageBuildRuleIndices)
	if compiler.Compile(modules); compiler.Failed() {
		return nil, located(main, compiler.Errors)
	}
	template := &Template{compiler: compiler, main: modules["0"].Package}
	rules := inSourceOrder(compiler.GetRulesWithPrefix(template.violation()))
	if len(rules) == 0 {
		return nil, errorAt(template.main.Location, "the policy has no rule named violation")
	}
	// Gatekeeper type-checks a template together with the query that reads it.
	query, err := ast.ParseBody(template.violation().String() + `[r]; r.msg; object.get(r, "details", {})`)
	if err == nil {
		_, err = compiler.QueryCompiler().Compile(query)
	}
	if err != nil {
		return nil, errorAt(rules[0].Location, `violation must be a set of objects with a msg, as in violation[{"msg": "…"}]`)
	}
	return template, nil
}

func (t *Template) violation() ast.Ref { return t.main.Path.Append(ast.StringTerm("violation")) }

// Translate folds the parameters into the template, and returns CEL that the target accepts.
func (t *Template) Translate(parameters any, target Target) (Translation, error) {
	known, err := ast.InterfaceToValue(parameters)
	if err != nil {
		return Translation{}, errorAt(t.main.Location, "the parameters are not JSON: "+err.Error())
	}
	if _, absent := known.(ast.Null); absent {
		known = ast.NewObject()
	}
	how := strategy{unrollLimit: 64, exact: map[site]bool{}, listsNamespaces: target.ListsNamespaces}
	for {
		translation, err := newTranslator(t, known, target, &how).run()
		if refusal, ok := errors.AsType[*Error](err); ok && refusal.Unsupported && how.tookOwnNamespace && !how.listsNamespaces {
			how.listsNamespaces = true // namespaceObject may lack what the Rego reads
			continue
		}
		if !errors.Is(err, errRevised) {
			return translation, err
		}
	}
}
