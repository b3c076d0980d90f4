package suite

import (
	"cmp"
	"strings"

	"admitc.dev/admitc/cmd/internal/build"
	"admitc.dev/admitc/compiler"
	"admitc.dev/admitc/compiler/admit"
	"admitc.dev/admitc/compiler/diag"
)

// Target is the specs as they are compiled for a case.
type Target struct {
	Program  *compiler.Program
	Admitter *admit.Admitter
}

// Targets compiles the specs once for each Environment and choice of rules that a case asks for.
type Targets struct {
	Specs *build.Specs
	// Options has the Environment for the cases that name none.
	Options compiler.Options
	// Diagnostics are those of all compilations so far.
	Diagnostics diag.List

	compiled map[targetKey]*Target
}

type targetKey struct{ environment, rules string }

// For returns nil if the specs are refused. With rules it compiles those alone,
// and unless an Environment is named too, with default settings and no Exceptions.
func (t *Targets) For(environment string, rules []string) (*Target, error) {
	specs, options := *t.Specs, t.Options
	options.Environment = cmp.Or(environment, options.Environment)
	if len(rules) > 0 {
		if specs.Set = specs.Set.Only(rules); environment == "" {
			specs.Set.Environments, specs.Set.Exceptions, options.Environment = nil, nil, ""
		}
	}
	key := targetKey{options.Environment, strings.Join(rules, ",")}
	if target, known := t.compiled[key]; known {
		return target, nil
	}
	result, err := specs.Compile(options)
	if err != nil {
		return nil, err
	}
	t.Diagnostics = append(t.Diagnostics, result.Diagnostics...)
	var target *Target
	if result.Output != nil {
		target = &Target{Program: result.Program}
		if target.Admitter, err = result.Admitter(); err != nil {
			return nil, err
		}
	}
	if t.compiled == nil {
		t.compiled = map[targetKey]*Target{}
	}
	t.compiled[key] = target
	return target, nil
}

// CoverAllRules makes Coverage know of every rule, even if each Test has chosen its own.
func (r *Runner) CoverAllRules() {
	for key := range r.Targets.compiled {
		if key.rules == "" {
			return
		}
	}
	environments := r.Targets.Specs.Environments()
	if r.Targets.Options.Environment != "" || len(environments) == 0 {
		environments = []string{""}
	}
	for _, name := range environments {
		if target, _ := r.Targets.For(name, nil); target != nil { // the names are known, and a refusal is among the Diagnostics
			r.Coverage.of(target.Program)
		}
	}
}
