package webhook

import (
	"maps"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/effects"
	"admitc.dev/admitc/compiler/runtime/ir"
	"admitc.dev/admitc/lower/internal/admission"
	"admitc.dev/admitc/lower/internal/celgen"
)

// filter keeps requests from the runtime that no rule would change, so that they
// neither wait for it nor fail with it. It may let more through.
//
// The first rule to change anything sees the object as it was sent. So it is
// enough that some rule matches that, whatever labels the mutations go on to write.
type filter struct {
	Namespaces, Objects []requirement
	Conditions          []admissionv1.MatchCondition
}

type requirement = metav1.LabelSelectorRequirement

// Past these, the API server would spend more on a condition than on the call.
const (
	maxAlternatives = 16
	maxUnionValues  = 256
)

func (t *target) filter(ownNamespace string, all []*target, unsent []ir.Kind) (filter, error) {
	subject := celgen.Subject{Object: celgen.Object, Kinds: []ir.Kind{t.kind}}
	matches := make([]ir.Match, len(t.rules))
	var namespaces, objects [][]requirement
	for i, rule := range t.rules {
		matches[i] = rule.Match
		// An objectSelector holds if the new or the stored object meets it, as needed.
		objects = append(objects, effects.Requirements(rule.Match.LabelSelector))
		namespaces = append(namespaces, namespaceRequirements(rule, subject))
	}
	excluded := admission.CommonExclusions(matches)
	names, patterns := admission.ByName(append([]ir.Glob{ir.Glob(ownNamespace)}, excluded...))
	f := filter{
		Namespaces: slices.Concat(admission.Named(metav1.LabelSelectorOpNotIn, sortedSet(names)), weakest(namespaces)),
		Objects:    weakest(objects),
	}
	for _, condition := range []struct {
		name string
		test *celgen.Node
	}{
		{"kind-has-mutations", t.kindTest(all, unsent)},
		{"namespace-not-excluded", subject.OutsideOf(patterns)},
		{"some-mutation-matches", t.matchTest(subject, excluded)},
	} {
		if condition.test.IsBool(true) {
			continue
		}
		text, err := celgen.Text(baseName, celgen.AsBool(condition.test))
		if err != nil {
			return f, err
		}
		f.Conditions = append(f.Conditions, admissionv1.MatchCondition{Name: condition.name, Expression: text})
	}
	return f, nil
}

func namespaceRequirements(rule *ir.Rule, subject celgen.Subject) []requirement {
	var requirements []requirement
	if names, patterns := admission.ByName(rule.Match.Namespaces); len(patterns) == 0 {
		requirements = admission.Named(metav1.LabelSelectorOpIn, names)
	}
	// For a Namespace, the server looks at the new labels only.
	if subject.MayBeNamespace() && actsOnStoredMatch(rule) {
		return requirements
	}
	return append(requirements, effects.Requirements(rule.Match.NamespaceSelector)...)
}

func actsOnStoredMatch(rule *ir.Rule) bool {
	return slices.ContainsFunc(rule.Update, func(step ir.Step) bool {
		return step.Needs == ir.StoredMatches || step.Needs == ir.EitherMatches
	})
}

// weakest returns the requirements that hold wherever one of the selectors does.
func weakest(selectors [][]requirement) []requirement {
	var common []requirement
	for _, candidate := range selectors[0] {
		values, impliedByAll := slices.Clone(candidate.Values), true
		for _, selector := range selectors[1:] {
			at := slices.IndexFunc(selector, func(other requirement) bool {
				return other.Key == candidate.Key && other.Operator == candidate.Operator &&
					(other.Operator == metav1.LabelSelectorOpIn || slices.Equal(other.Values, candidate.Values))
			})
			if impliedByAll = at >= 0; !impliedByAll {
				break
			}
			values = append(values, selector[at].Values...)
		}
		if candidate.Values = sortedSet(values); impliedByAll && len(candidate.Values) <= maxUnionValues {
			common = append(common, candidate)
		}
	}
	return common
}

func sortedSet(values []string) []string { return slices.Compact(slices.Sorted(slices.Values(values))) }

// kindTest leaves a kind that has a target of its own to that target, which asks
// for the right version, so that the runtime is called once. The unsent kinds are left out too.
func (t *target) kindTest(all []*target, unsent []ir.Kind) *celgen.Node {
	sent := t.kind
	if admission.NeedsKindTest([]ir.Kind{sent}) {
		sent.Kind = ir.Any
	}
	narrower := slices.DeleteFunc(slices.Clone(unsent), func(kind ir.Kind) bool { return !t.kind.Overlaps(kind) })
	for _, other := range all {
		if other.subresource == t.subresource && t.strictlyCovers(other.kind) {
			narrower = append(narrower, other.kind)
		}
	}
	subject := celgen.Subject{Object: celgen.Object, Kinds: []ir.Kind{sent}}
	return celast.And(subject.IsOneOf([]ir.Kind{t.kind}), celast.Not(subject.IsOneOf(narrower)))
}

// matchTest judges what the selectors cannot. It leaves out a match's When, whose
// failure must name the mutation, and its NamespaceSelector, since a match
// condition does not see the namespace.
func (t *target) matchTest(subject celgen.Subject, excluded []ir.Glob) *celgen.Node {
	first := t.rules[0].Match
	_, patterns := admission.ByName(first.Namespaces)
	sameNamespaces, sameLabels := len(patterns) == 0, true
	for _, rule := range t.rules {
		sameNamespaces = sameNamespaces && slices.Equal(rule.Match.Namespaces, first.Namespaces)
		sameLabels = sameLabels && slices.EqualFunc(effects.Requirements(rule.Match.LabelSelector),
			effects.Requirements(first.LabelSelector), func(a, b requirement) bool { return a.String() == b.String() })
	}
	alternatives := map[string]*celgen.Node{}
	for _, rule := range t.rules {
		match := rule.Match
		match.NamespaceSelector, match.ExcludeNamespaces = nil, admission.Without(match.ExcludeNamespaces, excluded)
		if sameNamespaces {
			match.Namespaces = nil
		}
		if sameLabels {
			match.LabelSelector = nil
		}
		match.OldLabelsToo = match.OldLabelsToo || actsOnStoredMatch(rule)
		test := subject.Selects(match)
		if alternatives[celast.Print(test)] = test; test.IsBool(true) || len(alternatives) > maxAlternatives {
			return celgen.True
		}
	}
	var terms []*celgen.Node
	for _, text := range slices.Sorted(maps.Keys(alternatives)) {
		terms = append(terms, alternatives[text])
	}
	return celast.Or(terms...)
}
