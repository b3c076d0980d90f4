// Package rego translates the Rego of a Gatekeeper ConstraintTemplate to CEL.
package rego

import "fmt"

// A Module is one Rego source: a template's policy or one of its libs.
type Module struct{ Name, Source string }

// A Template is a parsed and compiled policy, ready to be translated for any parameters.
type Template struct{ main Module }

// A Variable is a named CEL expression, which later expressions read as variables.NAME.
type Variable struct{ Name, Expression string }

// A Translation is the CEL form of a template under one constraint's parameters.
type Translation struct {
	// Variables are in dependency order, and are meant to be evaluated lazily and once.
	Variables []Variable
	// Violations is a list of strings: one message for each member of the violation set.
	Violations string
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

// Compile parses and checks a template's policy and libs.
func Compile(main Module, _ []Module) (*Template, error) {
	return &Template{main: main}, nil
}

// Translate folds the parameters into the template, and returns CEL that Kubernetes 1.minor accepts.
func (t *Template) Translate(_ any, _ int) (Translation, error) {
	return Translation{}, &Error{Module: t.main.Name, Line: 1, Column: 1, Reason: "Rego is not translated yet", Unsupported: true}
}
