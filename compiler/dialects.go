package compiler

import (
	"fmt"
	"maps"
	"slices"

	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/internal/frontend"
	"admitc.dev/admitc/compiler/internal/frontend/admissionpolicy"
	"admitc.dev/admitc/compiler/internal/frontend/kyverno"
	"admitc.dev/admitc/compiler/spec"
)

// dialects are the front ends that run only when asked for, since the first release ignored their files.
var dialects = map[string]frontend.Frontend{"AdmissionPolicy": admissionpolicy.Frontend{}, "Kyverno": kyverno.Frontend{}}

// Dialects returns the names that an Environment's dialects may have.
func Dialects() []string { return slices.Sorted(maps.Keys(dialects)) }

// DialectOf returns the dialect that a policy is written in, or "".
func DialectOf(d spec.Document) string {
	for name, f := range dialects {
		if claimed, isTest := f.Claims(d); claimed && !isTest {
			return name
		}
	}
	return ""
}

// WithDialects returns the set as if each of its Environments had these dialects too.
func WithDialects(set *spec.Set, names ...string) *spec.Set {
	if len(names) == 0 {
		return set
	}
	copied := *set
	if copied.Environments = slices.Clone(set.Environments); len(set.Environments) == 0 {
		copied.Environments = []spec.Environment{{}}
	}
	for i := range copied.Environments {
		for _, name := range names {
			copied.Environments[i].Dialects = append(slices.Clip(copied.Environments[i].Dialects), spec.Text{Value: name})
		}
	}
	return &copied
}

func chosenDialects(environment *spec.Environment) []string {
	if environment == nil {
		return nil
	}
	return spec.Strings[string](environment.Dialects)
}

func dialectFrontends(names []string) (found []frontend.Frontend) {
	for _, name := range Dialects() {
		if slices.Contains(names, name) {
			found = append(found, dialects[name])
		}
	}
	return found
}

// LeftOut says once for each dialect that the Environment lacks that its documents are not compiled. With
// nothing else among the inputs that is an error, since an empty output would prune a cluster's policies.
func LeftOut(set *spec.Set, environment *spec.Environment) (found diag.List) {
	leftOut := map[string][]spec.Document{}
	for _, d := range set.Foreign {
		if name := DialectOf(d); name != "" && !slices.Contains(chosenDialects(environment), name) {
			leftOut[name] = append(leftOut[name], d)
		}
	}
	report := found.Warnf
	if len(set.Policies)+len(set.Mutations)+len(set.Exceptions)+len(set.Environments)+len(set.Gatekeeper)+len(set.Broken) == 0 {
		report = found.Errorf
	}
	for name, documents := range leftOut {
		first, more := documents[0], ""
		if len(documents) > 1 {
			more = fmt.Sprintf(", with %d more of its dialect", len(documents)-1)
		}
		report(diag.Spec, first.Pos, "%s %s is left out%s", first.Kind, first.Name().Value, more).
			Fix = fmt.Sprintf("to compile it, set dialects: [%s] in the Environment, or pass --dialect %[1]s", name)
	}
	return found.Sorted()
}
