package mutating

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// A Refusal says why mutations cannot run inside the API server.
type Refusal struct {
	// Mutations is one, unless it is their number that is too much.
	Mutations []string
	// Step is the index of the step at fault, or -1.
	Step   int
	Reason string
}

// refusals returns, for each mutation that has one, the first part that CEL cannot do faithfully.
func refusals(mutations []ir.Mutation, catalog *kube.Catalog) []Refusal {
	var refused []Refusal
	versions := map[string]string{}
	for _, mutation := range mutations {
		for i := range mutation.Rules {
			if step, reason := obstacle(&mutation.Rules[i], catalog, versions); reason != "" {
				refused = append(refused, Refusal{[]string{mutation.Name}, step, reason})
				break
			}
		}
	}
	return refused
}

func obstacle(r *ir.Rule, catalog *kube.Catalog, versions map[string]string) (step int, reason string) {
	if r.Kind.Version != "" && stableVersions(r.Kind, catalog) > 1 {
		return -1, fmt.Sprintf("%s is served in several versions, and the API server denies a request that it must convert for a mutating policy", r.Kind)
	}
	if r.Kind.Kind == "Event" && (r.Kind.Group == "" || r.Kind.Group == "events.k8s.io") {
		return -1, "an Event can be sent in two groups, and the API server denies a request that it must convert for a mutating policy"
	}
	if version, kind := r.Kind.Version, r.Kind.String(); versions[kind] == "" {
		versions[kind] = version
	} else if version != "" && version != versions[kind] {
		return -1, fmt.Sprintf("it wants %s as %s and another mutation as %s, and one policy sees one version", kind, version, versions[kind])
	}
	for _, exception := range r.Exceptions {
		if !total(exception.Match.When, exception.Match.WhenStored) {
			return -1, fallibleException(exception)
		}
	}
	for _, step := range slices.Concat(r.Create, r.Update) {
		for _, excuse := range step.Excuses {
			if !excuse.Items.Total {
				return step.Index, fallibleException(r.Exceptions[excuse.Exception])
			}
		}
		for _, unit := range unitsOf(&step) {
			if len(unit.outer) == 0 {
				return step.Index, "it writes to the object as a whole"
			}
			// The server quotes a patch's path as Go does, and then reads that as JSON.
			if !json.Valid([]byte(strconv.Quote(strings.Join(unit.path().Pattern(), "/")))) {
				return step.Index, fmt.Sprintf("the API server cannot patch %s, for the control character in it", unit.path())
			}
		}
		for _, edit := range step.Edits {
			if reason := unwritable(edit.Value); reason != "" {
				return step.Index, reason
			}
		}
	}
	return -1, ""
}

// stableVersions counts those of a built-in kind.
func stableVersions(kind ir.Kind, catalog *kube.Catalog) (count int) {
	for _, served := range catalog.Versions(kind.Group, kind.Kind) {
		if served.Builtin && !strings.ContainsAny(served.Version, "ab") { // alpha, beta
			count++
		}
	}
	return count
}

func fallibleException(exception ir.Exception) string {
	return "an expression of its Exception " + exception.Name + " may fail, which must excuse nothing, and CEL cannot catch a failure"
}

// maxExact is the largest integer that a patch can carry. A larger one turns into a string.
const maxExact = 1<<53 - 1

func unwritable(value ir.Value) string {
	if value.Lookup != nil {
		return "it asks the Provider " + value.Lookup.Provider + ", and the API server calls no service from CEL"
	}
	parts := slices.Clone(value.List)
	for _, key := range slices.Sorted(maps.Keys(value.Map)) {
		parts = append(parts, value.Map[key])
	}
	switch constant := value.Const.(type) {
	case int64:
		if constant > maxExact || constant < -maxExact {
			return fmt.Sprintf("the API server would turn the integer %d, which is beyond 2^53, into a string", constant)
		}
	case []any:
		for _, item := range constant {
			parts = append(parts, ir.Value{Const: item})
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(constant)) {
			parts = append(parts, ir.Value{Const: constant[key]})
		}
	}
	for _, part := range parts {
		if reason := unwritable(part); reason != "" {
			return reason
		}
	}
	return ""
}
