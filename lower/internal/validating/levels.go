package validating

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/effects"
	"admitc.dev/admitc/compiler/runtime/ir"
	"admitc.dev/admitc/lower/internal/admission"
	"admitc.dev/admitc/lower/internal/celgen"
)

// tiers says what a policy's violation leads to in each namespace: the action of
// the first override that matches, else the fallback.
type tiers struct {
	overrides []override
	fallback  ir.Action
}

type override struct {
	ir.Override
	action ir.Action
}

func tiersOf(policy *ir.Policy, levels ir.Levels) tiers {
	if policy.Action != "" {
		return tiers{fallback: policy.Action}
	}
	t := tiers{fallback: levels.Default.Action(policy.Severity)}
	for _, given := range levels.Overrides {
		t.overrides = append(t.overrides, override{given, given.Level.Action(policy.Severity)})
	}
	if len(t.overrides) >= maxRegions {
		t.overrides = byAction(t.overrides)
	}
	for len(t.overrides) > 0 && t.overrides[len(t.overrides)-1].action == t.fallback {
		t.overrides = t.overrides[:len(t.overrides)-1]
	}
	return t
}

// byAction turns each run of overrides that only list names into one for each action. A name stays
// with its first override, so their order no longer matters.
func byAction(overrides []override) (merged []override) {
	run, seen := 0, map[ir.Glob]bool{}
	for _, given := range overrides {
		if _, globs := admission.ByName(given.Namespaces); len(globs) > 0 || given.NamespaceSelector != nil || len(given.Namespaces) == 0 {
			merged = append(merged, given)
			run = len(merged)
			continue
		}
		for _, name := range given.Namespaces {
			if seen[name] {
				continue
			}
			at := run + slices.IndexFunc(merged[run:], func(o override) bool { return o.action == given.action })
			if seen[name] = true; at < run {
				at, merged = len(merged), append(merged, override{action: given.action})
			}
			merged[at].Namespaces = append(merged[at].Namespaces, name)
		}
	}
	return merged
}

// selector is requirements that must all hold.
type selector = []metav1.LabelSelectorRequirement

// region is the namespaces of one binding.
type region struct {
	namespaces selector
	action     ir.Action
}

// maxRegions bounds the bindings of a policy, which can double with each override.
const maxRegions = 8

// regions parts the namespaces among bindings, each namespace going to exactly
// one. It returns nil where selectors cannot say that.
func (t tiers) regions(subject celgen.Subject) []region {
	// Every namespaceSelector matches a cluster-scoped object, so it would meet all bindings.
	unselectable := func(kind ir.Kind) bool { return kind.Scope != ir.Namespaced && !kind.IsNamespace() }
	if len(t.overrides) > 0 && slices.ContainsFunc(subject.Kinds, unselectable) {
		return nil
	}
	var regions []region
	remaining := []selector{nil}
	for _, override := range t.overrides {
		names, globs := admission.ByName(override.Namespaces)
		if len(globs) > 0 {
			return nil
		}
		wanted := slices.Concat(admission.Named(metav1.LabelSelectorOpIn, names), effects.Requirements(override.NamespaceSelector))
		var left []selector
		for _, before := range remaining {
			regions = append(regions, region{slices.Concat(before, wanted), override.action})
			for i, requirement := range wanted { // the namespaces that fail this requirement first
				left = append(left, slices.Concat(before, wanted[:i], selector{negate(requirement)}))
			}
		}
		if remaining = left; len(regions)+len(remaining) > maxRegions {
			return nil
		}
	}
	for _, namespaces := range remaining {
		regions = append(regions, region{namespaces, t.fallback})
	}
	return regions
}

var opposites = map[metav1.LabelSelectorOperator]metav1.LabelSelectorOperator{
	metav1.LabelSelectorOpIn:           metav1.LabelSelectorOpNotIn,
	metav1.LabelSelectorOpNotIn:        metav1.LabelSelectorOpIn,
	metav1.LabelSelectorOpExists:       metav1.LabelSelectorOpDoesNotExist,
	metav1.LabelSelectorOpDoesNotExist: metav1.LabelSelectorOpExists,
}

func negate(requirement metav1.LabelSelectorRequirement) metav1.LabelSelectorRequirement {
	requirement.Operator = opposites[requirement.Operator]
	return requirement
}

// action gives the action for the request's namespace, as a string.
func (t tiers) action(subject celgen.Subject) *celast.Node {
	action := celast.Literal(string(t.fallback))
	for _, override := range slices.Backward(t.overrides) {
		match := ir.Match{Namespaces: override.Namespaces, NamespaceSelector: override.NamespaceSelector}
		if match.NamespaceSelector == nil {
			match.NamespaceSelector = &metav1.LabelSelector{} // no override covers a cluster-scoped object
		}
		action = celast.If(subject.Selects(match), celast.Literal(string(override.action)), action)
	}
	return action.Commented("What a violation leads to in this namespace, by its deny level.")
}
