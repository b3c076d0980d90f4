package build

import (
	"slices"

	"admitc.dev/admitc/compiler"
	"admitc.dev/admitc/compiler/admit"
	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/spec"
	"admitc.dev/admitc/lower"
)

// Specs are loaded sources, which may be compiled for several Environments.
type Specs struct {
	Sources     []spec.Source
	Set         *spec.Set
	Diagnostics diag.List
	// Strict, if set, picks the warnings that count as errors.
	Strict func(diag.Code) bool

	acceptances []acceptance
}

// Result is the specs compiled for one Environment.
type Result struct {
	Specs *Specs
	// Program and Output are nil if Diagnostics has an error.
	Program *compiler.Program
	Output  *lower.Output
	// Diagnostics are those of every phase, loading included, by position.
	Diagnostics diag.List
}

// Load reads the specs out of sources.
func Load(sources []spec.Source) *Specs {
	set, diagnostics := compiler.Load(sources)
	acceptances, problems := findAcceptances(sources)
	return &Specs{Sources: sources, Set: set, Diagnostics: append(diagnostics, problems...), acceptances: acceptances}
}

// Compile checks, proves and lowers the specs. Its error is an Environment that is
// unknown or had to be named; what is wrong with the specs is in the Result.
func (s *Specs) Compile(options compiler.Options) (*Result, error) {
	result := &Result{Specs: s, Diagnostics: s.judge(s.Diagnostics)}
	if _, err := compiler.ChooseEnvironment(s.Set, options.Environment); err != nil {
		if s.Diagnostics.HasErrors() { // it may be among the broken documents
			return result, nil
		}
		return nil, err
	}
	program, diagnostics := compiler.CompileSet(s.Set, options)
	if result.add(diagnostics) {
		if output, diagnostics := lower.Lower(program); result.add(diagnostics) {
			result.Program, result.Output = program, output
		}
	}
	return result, nil
}

// Admitter answers as the cluster will once the result is applied.
func (r *Result) Admitter() (*admit.Admitter, error) {
	return admit.New(r.Output.Effective(), r.Program.Catalog())
}

// add takes a phase's diagnostics, and reports whether the next phase may run.
func (r *Result) add(diagnostics diag.List) bool {
	r.Diagnostics = slices.Concat(r.Diagnostics, r.Specs.judge(diagnostics)).Sorted()
	return !r.Diagnostics.HasErrors()
}

// Environments returns the names of the specs' Environments.
func (s *Specs) Environments() []string {
	names := make([]string, len(s.Set.Environments))
	for i, environment := range s.Set.Environments {
		names[i] = environment.Name.Value
	}
	return names
}
