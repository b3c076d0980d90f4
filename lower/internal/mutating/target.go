package mutating

import (
	"cmp"
	"slices"

	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/runtime/ir"
	"admitc.dev/admitc/lower/internal/admission"
)

// target is the requests that one pass is for. No request belongs to two.
type target struct {
	// kinds is one kind, or else all that rules name with a wildcard, less others.
	kinds, others []ir.Kind
	subresource   string
	operation     ir.Operation

	rules []rule
	// excluded are the namespaces that all rules exclude, and no pass need test.
	excluded []ir.Glob
	facts    *kube.Kind
	version  kube.Version
	// records says that the pass notes which mutations changed the object.
	records bool
	// skeleton is an empty object as the server decodes it.
	skeleton map[string]any
	allCells *marks
}

// written has the cells of all steps.
func (t *target) written() *marks {
	if t.allCells == nil {
		t.allCells = &marks{}
		for _, r := range t.rules {
			t.allCells.markCells(r.steps)
		}
	}
	return t.allCells
}

func isWildcard(kind ir.Kind) bool { return kind.Group == ir.Any || kind.Kind == ir.Any }

// targetsOf parts the requests by kind, subresource and operation. A rule for a
// wildcard joins each kind that has rules of its own, since they may interact.
func targetsOf(mutations []ir.Mutation, catalog *kube.Catalog, record bool) []*target {
	var targets []*target
	for _, subresource := range []string{ir.MainResource, ir.EphemeralContainers} {
		for _, operation := range []ir.Operation{ir.Create, ir.Update} {
			rules := rulesFor(mutations, subresource, operation)
			named, wildcards := kindsOf(rules)
			add := func(t *target, covers func(ir.Kind) bool) {
				t.subresource, t.operation, t.version = subresource, operation, catalog.Target()
				t.records = record && operation == ir.Create
				t.take(rules, covers)
				targets = append(targets, t)
			}
			for _, kind := range named {
				facts := cmp.Or(catalog.Lookup(kind.Group, kind.Version, kind.Kind), kube.Schemaless(kind.Group, kind.Version, kind.Kind))
				add(&target{kinds: []ir.Kind{kind}, facts: facts}, kind.Overlaps)
			}
			if len(wildcards) > 0 {
				add(&target{kinds: wildcards, others: named, facts: kube.Schemaless(ir.Any, "", ir.Any)}, isWildcard)
			}
		}
	}
	return targets
}

func rulesFor(mutations []ir.Mutation, subresource string, operation ir.Operation) []rule {
	var rules []rule
	for _, mutation := range mutations {
		for i := range mutation.Rules {
			r := rule{Rule: &mutation.Rules[i], mutations: []string{mutation.Name}}
			steps := r.Steps(operation)
			for j := range steps {
				r.steps = append(r.steps, &steps[j])
			}
			if r.Subresource == subresource && len(steps) > 0 {
				rules = append(rules, r)
			}
		}
	}
	return rules
}

// kindsOf returns each kind once, with all that any rule knows of it.
func kindsOf(rules []rule) (named, wildcards []ir.Kind) {
	for _, rule := range rules {
		kind := rule.Kind
		if isWildcard(kind) {
			if !slices.Contains(wildcards, kind) {
				wildcards = append(wildcards, kind)
			}
		} else if at := slices.IndexFunc(named, kind.Overlaps); at < 0 {
			named = append(named, kind)
		} else {
			known := &named[at]
			known.Version, known.Resource, known.Scope = cmp.Or(known.Version, kind.Version), cmp.Or(known.Resource, kind.Resource), cmp.Or(known.Scope, kind.Scope)
		}
	}
	slices.SortFunc(named, func(a, b ir.Kind) int { return cmp.Compare(a.String(), b.String()) })
	return named, wildcards
}

func (t *target) take(rules []rule, covers func(ir.Kind) bool) {
	var matches []ir.Match
	for _, rule := range rules {
		if covers(rule.Kind) {
			t.rules, matches = append(t.rules, rule), append(matches, rule.Match)
		}
	}
	t.excluded = admission.CommonExclusions(matches)
}
