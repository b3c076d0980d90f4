// Package gator runs the test suites of Gatekeeper's gator against what admitc
// compiles. As in gator, an object is judged as it is written, without API defaults.
package gator

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"admitc.dev/admitc/compiler"
	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/gatekeeper"
	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/runtime/eval"
	"admitc.dev/admitc/compiler/runtime/ir"
	"admitc.dev/admitc/compiler/spec"
)

// Result is the outcome of one case, or of a test that has none.
type Result struct {
	Test, Case string
	Pos        diag.Pos
	Skipped    bool
	// Failures is empty if the case passed.
	Failures []string
	// Diagnostics are the errors of a template or constraint that did not compile.
	Diagnostics diag.List
	// Messages are those of the case's violations.
	Messages []string
}

// Run runs a suite, whose files it finds beside suite.Pos.File.
func Run(ctx context.Context, suite gatekeeper.Suite, target kube.Version) []Result {
	r := runner{folder: filepath.Dir(suite.Pos.File), target: target}
	var results []Result
	for _, test := range suite.Tests {
		outcome := Result{Test: test.Name, Pos: test.Pos, Skipped: suite.Skip || test.Skip}
		var evaluator *compiled
		if !outcome.Skipped {
			evaluator = r.prepare(test, &outcome)
		}
		if test.Invalid || len(test.Cases) == 0 {
			results = append(results, outcome)
			continue
		}
		for _, c := range test.Cases {
			result := outcome
			if c.Skip {
				result = Result{Test: test.Name, Skipped: true}
			} else if evaluator != nil {
				result.Messages, result.Failures = r.judge(ctx, evaluator, c)
			}
			result.Case, result.Pos = c.Name, c.Pos
			results = append(results, result)
		}
	}
	return results
}

// compiled is a test's constraint, with what it reads of the inventory.
type compiled struct {
	*eval.Evaluator
	sources []ir.Source
}

type runner struct {
	folder string
	target kube.Version
}

func (r runner) read(file spec.Text) (spec.Source, error) {
	name := filepath.Join(r.folder, filepath.FromSlash(file.Value))
	content, err := os.ReadFile(name)
	if err != nil {
		return spec.Source{}, fmt.Errorf("%s: %w", file.Pos, err)
	}
	return spec.Source{Name: name, Content: content}, nil
}

// prepare returns nil if there are no cases to judge, and notes any failure.
func (r runner) prepare(test gatekeeper.SuiteTest, outcome *Result) *compiled {
	fail := func(failure string) *compiled {
		outcome.Failures = append(outcome.Failures, failure)
		return nil
	}
	files := []spec.Text{test.Template, test.Constraint}
	if test.Expansion.Value != "" {
		files = append(files, test.Expansion)
	}
	sources := r.syncSet(test)
	for _, file := range slices.CompactFunc(files, func(a, b spec.Text) bool { return a.Value == b.Value }) {
		source, err := r.read(file)
		if err != nil {
			return fail(err.Error())
		}
		sources = append(sources, source)
	}
	program, errors := r.compile(sources)
	switch refused := slices.ContainsFunc(errors, func(d *diag.Diagnostic) bool { return d.Code == diag.Schema }); {
	case test.Invalid && refused:
		return nil
	case test.Invalid && len(errors) == 0:
		return fail("the constraint is valid, but the test says invalid: true")
	case len(errors) > 0:
		outcome.Diagnostics = errors
		return fail(errors[0].String())
	}
	evaluator, err := eval.New(program)
	if err != nil {
		return fail(err.Error())
	}
	return &compiled{evaluator, program.Sources()}
}

func (r runner) compile(sources []spec.Source) (*ir.Program, diag.List) {
	set, problems := compiler.Load(sources)
	problems = append(problems, gatekeeper.TranslateForSuite(set, r.target)...)
	var policies []ir.Policy
	if !problems.HasErrors() {
		// gator has no cluster, and so no namespace to spare.
		set.Environments = []spec.Environment{{
			Name: spec.Text{Value: "suite"}, Kubernetes: spec.Text{Value: r.target.String()}, ExcludeNamespaces: []spec.Text{},
		}}
		var program *compiler.Program
		if program, problems = compiler.CompileSet(set, compiler.Options{}); program != nil {
			policies = slices.Clone(program.IR().Policies)
		}
	}
	for i := range policies {
		policies[i].Operations = slices.Concat(policies[i].Operations, []ir.Operation{noOperation})
	}
	return &ir.Program{Policies: policies}, slices.DeleteFunc(problems, func(d *diag.Diagnostic) bool { return d.Severity != diag.Error })
}

func (r runner) judge(ctx context.Context, evaluator *compiled, c gatekeeper.SuiteCase) (messages, failures []string) {
	request, err := r.request(c, evaluator.sources)
	if err != nil {
		return nil, []string{err.Error()}
	}
	for _, violation := range evaluator.Validate(ctx, request) {
		messages = append(messages, violation.Messages...)
	}
	for _, assertion := range c.Assertions {
		if err := assertion.Check(messages); err != nil {
			failures = append(failures, err.Error())
		}
	}
	return messages, failures
}
