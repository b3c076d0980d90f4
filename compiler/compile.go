// Package compiler turns specs into a proved Program. It has no I/O, clock or
// network: the same sources and options give the same result.
package compiler

import (
	"slices"

	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/internal/check"
	"admitc.dev/admitc/compiler/internal/frontend"
	"admitc.dev/admitc/compiler/internal/frontend/gatekeeper"
	"admitc.dev/admitc/compiler/internal/prove"
	"admitc.dev/admitc/compiler/runtime/ir"
	"admitc.dev/admitc/compiler/spec"
)

type (
	// Program is a proved set of specs. Only the prover can make one.
	Program = prove.Program
	// Edge says why one mutation runs before another.
	Edge = prove.Edge
	// Obligation is one thing that the proof has shown, and how.
	Obligation = prove.Obligation
	// Options is what a compilation knows beside the specs.
	Options = check.Options
	// Cluster is what a real API server has said of itself.
	Cluster = check.Cluster
	// Settings is the chosen Environment, with its defaults.
	Settings = check.Settings
	// Backend is what runs the mutations.
	Backend = check.Backend
)

// The back ends.
const (
	Auto    = check.Auto
	Webhook = check.Webhook
	Native  = check.Native
)

// frontends read other tools' documents. Each sees the specs of those before it.
var frontends = []frontend.Frontend{gatekeeper.Frontend{}}

// Compile loads, checks and proves the specs. The Program is nil if there is an error.
func Compile(sources []spec.Source, options Options) (*Program, diag.List) {
	set, loading := Load(sources)
	program, compiling := CompileSet(set, options)
	all := append(loading, compiling...).Sorted()
	if all.HasErrors() {
		return nil, all
	}
	return program, all
}

// Load is the first half of Compile. With errors, the set holds the specs that have none.
func Load(sources []spec.Source) (*spec.Set, diag.List) {
	return spec.LoadWith(sources, func(d spec.Document) bool {
		return slices.ContainsFunc(slices.Concat(frontends, dialectFrontends(Dialects())), func(f frontend.Frontend) bool {
			claimed, isTest := f.Claims(d)
			return claimed && !isTest
		})
	})
}

// IsSpec reports whether a document is admitc's own, or one that a front end reads.
func IsSpec(d spec.Document) bool {
	return d.IsOwn() || slices.ContainsFunc(frontends, func(f frontend.Frontend) bool { claimed, _ := f.Claims(d); return claimed })
}

// CompileSet is the second half of Compile, and leaves the set as it is. Each
// phase goes on with the specs that are sound, so that one run finds every error.
func CompileSet(set *spec.Set, options Options) (*Program, diag.List) {
	whole := *set
	environment, _ := ChooseEnvironment(set, options.Environment) // Check reports a bad choice
	chosen := chosenDialects(environment)
	all := frontend.Translate(&whole, check.Target(environment, options.Cluster), environment, slices.Concat(frontends, dialectFrontends(chosen))...)
	all = append(all, LeftOut(set, environment)...)
	all = append(all, judgeMalformed(&whole, func(d spec.Document) bool { return IsSpec(d) || slices.Contains(chosen, DialectOf(d)) })...)
	checked, checking := check.Check(&whole, options)
	program, proving := prove.Prove(checked)
	if program != nil {
		proving = append(proving, checked.RecordMutations(program.IR())...)
	}
	all = append(append(all, checking...), proving...).Sorted()
	if all.HasErrors() || len(set.Broken) > 0 {
		return nil, all
	}
	return program, all
}

// ChooseEnvironment returns the Environment of that name or, without a name, the
// only one. If the set has none, the defaults apply.
func ChooseEnvironment(set *spec.Set, name string) (*spec.Environment, error) {
	return check.ChooseEnvironment(set, name)
}

// ParseDenyLevel reads a deny level as a spec would.
func ParseDenyLevel(text string) (ir.DenyLevel, error) { return check.ParseDenyLevel(text) }
