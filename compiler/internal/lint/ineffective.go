package lint

import (
	"fmt"
	"reflect"
	"slices"

	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/effects"
	"admitc.dev/admitc/compiler/internal/lists"
	"admitc.dev/admitc/compiler/internal/prove/condition"
	"admitc.dev/admitc/compiler/internal/prove/model"
	"admitc.dev/admitc/compiler/internal/prove/place"
	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// warnOfIneffective finds specs that match nothing, and steps that never show in a result.
func (l *linter) warnOfIneffective() {
	rules := make([][]*model.Rule, len(l.model.Mutations))
	for _, ks := range l.model.Scopes {
		for _, r := range ks.Rules {
			rules[r.Owner.ID] = append(rules[r.Owner.ID], r)
		}
	}
	for _, m := range l.model.Mutations {
		if why := forAll(rules[m.ID], whyNeverMatches); why != "" {
			l.warnOfNoMatch(m.Name, m.Pos, why)
			continue
		}
		steps := map[int][]*model.Step{}
		for _, r := range rules[m.ID] {
			for _, s := range r.Members {
				// On UPDATE alone, a step that CREATE hides is of no use either.
				if s.Pass.Operation == ir.Create {
					steps[s.Index] = append(steps[s.Index], s)
				}
			}
		}
		for index := range m.Parts {
			if why := forAll(steps[index], whyIneffective); why != "" {
				d := l.Warnf(diag.Ineffective, m.Parts[index], "step %d of %s has no effect: %s", index+1, m.Name, why)
				d.Names, d.Fix = []string{m.Name}, "remove the step, or change the matches and conditions so that it has objects of its own"
			}
		}
	}
	for _, policy := range l.model.Checked.Policies {
		why := forAll(policy.Kinds, func(kind ir.Kind) string {
			return whyNeverMatches(l.model.NewScope(kind, ir.MainResource, nil).NewRule(&ir.Rule{Match: policy.Match}, nil))
		})
		if why != "" && slices.Contains(policy.On, ir.MainResource) {
			l.warnOfNoMatch(policy.Name, policy.Pos, why)
		}
	}
}

// forAll returns the first reason, if there is one for every element.
func forAll[T any](list []T, why func(T) string) string {
	first := ""
	for _, element := range slices.Backward(list) {
		if first = why(element); first == "" {
			break
		}
	}
	return first
}

func (l *linter) warnOfNoMatch(name string, pos diag.Pos, why string) {
	d := l.Warnf(diag.Ineffective, pos, "%s matches no object: %s", name, why)
	d.Names, d.Fix = []string{name}, "correct the match, or the Environment's excludeNamespaces"
}

func whyNeverMatches(r *model.Rule) string {
	match, kind := r.Match, r.KindScope.Kind
	byNamespace := len(match.Namespaces) > 0 || match.NamespaceSelector != nil
	switch {
	case kind.Scope == kube.Cluster && byNamespace && !match.ClusterScopedToo && !r.KindScope.Name.IsNamespace():
		return fmt.Sprintf("a %s is in no namespace", kind.Kind)
	case kind.Scope == kube.Cluster && match.Scope == ir.Namespaced, kind.Scope == kube.Namespaced && match.Scope == ir.Cluster:
		return fmt.Sprintf("the scope of %s is not %s", kind.Kind, match.Scope)
	case len(match.Namespaces) > 0 && r.KindScope.HasNamespace(match) &&
		!slices.ContainsFunc(match.Namespaces, func(glob ir.Glob) bool { return !model.AnyGlobCovers(match.ExcludeNamespaces, glob) }):
		return "all of its namespaces are excluded"
	case !match.OldLabelsToo && condition.Impossible(r.Facts, r.Facts):
		return "its conditions cannot all hold"
	}
	return ""
}

func whyIneffective(s *model.Step) string {
	unchanged := lists.Filter(s.Rule.Facts, func(f condition.Fact) bool {
		return !slices.ContainsFunc(f.Basis, func(path ir.Path) bool { return s.Pass.Writes.Overlaps(path) })
	})
	if condition.Impossible(s.Facts, slices.Concat(s.Facts, unchanged)) {
		return "its conditions cannot all hold"
	}
	if len(s.Next) > 0 && slices.ContainsFunc(s.Next, func(next *model.Step) bool { return isReadBy(s, next) }) {
		return ""
	}
	return forAll(lists.Filter(s.AllWrites, func(w *model.Write) bool { return !w.Stub }), whyShadowed)
}

func isReadBy(s *model.Step, other *model.Step) bool {
	return slices.ContainsFunc(other.Reads, func(r *model.Read) bool { return r.Item == 0 && s.Touches(r.Path) })
}

func whyShadowed(w *model.Write) string {
	for _, other := range w.Meeting() {
		if other.Step == w.Step || other.Stub || !other.Step.IsUnconditional() || !place.Covers(other.Path, w.Path, 0) ||
			len(other.Step.Each) > len(w.Step.Each) || !matchesAllOf(other.Step.Rule, w.Step.Rule) || w.SameValue(other) {
			continue
		}
		switch samePlace := len(other.Path) == len(w.Path); {
		case other.Resets() && w.Creates() && w.Step.Precedes(other.Step):
			return fmt.Sprintf("%s always replaces %s afterwards", other.Step.Ordinal(), w.Path)
		case samePlace && w.Verb == effects.Fills && other.Verb == effects.Sets && !other.Erases():
			return fmt.Sprintf("%s always sets %s", other.Step.Ordinal(), w.Path)
		case samePlace && w.Verb == effects.Fills && other.Verb == effects.Fills && other.Step.Precedes(w.Step) && !hasEraser(w):
			return fmt.Sprintf("%s has always given %s a value by then", other.Step.Ordinal(), w.Path)
		}
	}
	return ""
}

func hasEraser(w *model.Write) bool {
	return slices.ContainsFunc(w.Meeting(), func(other *model.Write) bool { return other.TakesAway(w) })
}

// matchesAllOf reports whether r matches wherever other does.
func matchesAllOf(r *model.Rule, other *model.Rule) bool {
	if r == other {
		return true
	}
	a, b := r.Match, other.Match
	within := func(outer, inner []ir.Glob) bool {
		return !slices.ContainsFunc(inner, func(glob ir.Glob) bool { return !model.AnyGlobCovers(outer, glob) })
	}
	narrows := func(outer, inner []ir.Glob) bool { return len(outer) == 0 || len(inner) > 0 && within(outer, inner) }
	return len(r.Exceptions) == 0 && a.When == nil && (a.Scope == "" || a.Scope == b.Scope) &&
		narrows(a.Names, b.Names) && narrows(a.Namespaces, b.Namespaces) && within(b.ExcludeNamespaces, a.ExcludeNamespaces) &&
		(a.LabelSelector == nil || reflect.DeepEqual(a.LabelSelector, b.LabelSelector)) &&
		(a.NamespaceSelector == nil || reflect.DeepEqual(a.NamespaceSelector, b.NamespaceSelector))
}
