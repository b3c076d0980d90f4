package prove

import (
	"fmt"
	"reflect"
	"slices"

	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// warnOfIneffective finds specs that match nothing, and steps that never show in a result.
func (p *prover) warnOfIneffective() {
	rules := make([][]*rule, len(p.mutations))
	for _, w := range p.worlds {
		for _, r := range w.rules {
			rules[r.mutation.id] = append(rules[r.mutation.id], r)
		}
	}
	for _, m := range p.mutations {
		if why := forAll(rules[m.id], (*rule).whyNeverMatches); why != "" {
			p.warnOfNoMatch(m.Name, m.Pos, why)
			continue
		}
		steps := map[int][]*step{}
		for _, r := range rules[m.id] {
			for _, s := range r.steps {
				// On UPDATE alone, a step that CREATE hides is of no use either.
				if s.pass.operation == ir.Create {
					steps[s.Index] = append(steps[s.Index], s)
				}
			}
		}
		for index := range m.Parts {
			if why := forAll(steps[index], (*step).whyIneffective); why != "" {
				d := p.diagnostics.Warnf(diag.Ineffective, m.Parts[index], "step %d of %s has no effect: %s", index+1, m.Name, why)
				d.Names, d.Fix = []string{m.Name}, "remove the step, or change the matches and conditions so that it has objects of its own"
			}
		}
	}
	for _, policy := range p.checked.Policies {
		why := forAll(policy.Kinds, func(kind ir.Kind) string {
			r := &rule{Rule: &ir.Rule{Match: policy.Match}, world: p.newWorld(kind, ir.MainResource, nil)}
			p.findFacts(r)
			return r.whyNeverMatches()
		})
		if why != "" && slices.Contains(policy.On, ir.MainResource) {
			p.warnOfNoMatch(policy.Name, policy.Pos, why)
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

func (p *prover) warnOfNoMatch(name string, pos diag.Pos, why string) {
	d := p.diagnostics.Warnf(diag.Ineffective, pos, "%s matches no object: %s", name, why)
	d.Names, d.Fix = []string{name}, "correct the match, or the Environment's excludeNamespaces"
}

func (r *rule) whyNeverMatches() string {
	match, kind := r.Match, r.world.kind
	byNamespace := len(match.Namespaces) > 0 || match.NamespaceSelector != nil
	switch {
	case kind.Scope == kube.Cluster && byNamespace && !match.ClusterScopedToo && !r.world.name.IsNamespace():
		return fmt.Sprintf("a %s is in no namespace", kind.Kind)
	case kind.Scope == kube.Cluster && match.Scope == ir.Namespaced, kind.Scope == kube.Namespaced && match.Scope == ir.Cluster:
		return fmt.Sprintf("the scope of %s is not %s", kind.Kind, match.Scope)
	case len(match.Namespaces) > 0 && r.world.hasNamespace(match) &&
		!slices.ContainsFunc(match.Namespaces, func(glob ir.Glob) bool { return !anyGlobCovers(match.ExcludeNamespaces, glob) }):
		return "all of its namespaces are excluded"
	case !match.OldLabelsToo && impossible(r.facts, r.facts):
		return "its conditions cannot all hold"
	}
	return ""
}

func impossible(as, bs []fact) bool {
	return anyContradict(as, bs, func(_, _ fact) bool { return true })
}

func (s *step) whyIneffective() string {
	unchanged := filter(s.rule.facts, func(f fact) bool {
		return !slices.ContainsFunc(f.basis, func(path ir.Path) bool { return len(s.pass.writes.overlapping(path)) > 0 })
	})
	if impossible(s.facts, slices.Concat(s.facts, unchanged)) {
		return "its conditions cannot all hold"
	}
	if len(s.next) > 0 && slices.ContainsFunc(s.next, s.isReadBy) {
		return ""
	}
	return forAll(filter(s.writes, func(w *write) bool { return !w.stub }), (*write).whyShadowed)
}

func (s *step) isReadBy(other *step) bool {
	return slices.ContainsFunc(other.reads, func(r *read) bool { return r.below == 0 && s.writesAt(r.Path) })
}

func (w *write) whyShadowed() string {
	for _, other := range w.step.pass.writes.overlapping(w.path) {
		if other.step == w.step || other.stub || !other.step.isUnconditional() || !covers(other.path, w.path, 0) ||
			len(other.step.Each) > len(w.step.Each) || !other.step.rule.matchesAllOf(w.step.rule) || w.sameValue(other) {
			continue
		}
		switch samePlace := len(other.path) == len(w.path); {
		case other.resets() && w.creates() && w.step.precedes(other.step):
			return fmt.Sprintf("%s always replaces %s afterwards", other.step.ordinal(), w.path)
		case samePlace && w.verb == fills && other.verb == sets && !other.erases():
			return fmt.Sprintf("%s always sets %s", other.step.ordinal(), w.path)
		case samePlace && w.verb == fills && other.verb == fills && other.step.precedes(w.step) && !w.hasEraser():
			return fmt.Sprintf("%s has always given %s a value by then", other.step.ordinal(), w.path)
		}
	}
	return ""
}

func (w *write) hasEraser() bool {
	return slices.ContainsFunc(w.step.pass.writes.overlapping(w.path), func(other *write) bool { return other.takesAway(w) })
}

// matchesAllOf reports whether r matches wherever other does.
func (r *rule) matchesAllOf(other *rule) bool {
	if r == other {
		return true
	}
	a, b := r.Match, other.Match
	within := func(outer, inner []ir.Glob) bool {
		return !slices.ContainsFunc(inner, func(glob ir.Glob) bool { return !anyGlobCovers(outer, glob) })
	}
	narrows := func(outer, inner []ir.Glob) bool { return len(outer) == 0 || len(inner) > 0 && within(outer, inner) }
	return len(r.Exceptions) == 0 && a.When == nil && (a.Scope == "" || a.Scope == b.Scope) &&
		narrows(a.Names, b.Names) && narrows(a.Namespaces, b.Namespaces) && within(b.ExcludeNamespaces, a.ExcludeNamespaces) &&
		(a.LabelSelector == nil || reflect.DeepEqual(a.LabelSelector, b.LabelSelector)) &&
		(a.NamespaceSelector == nil || reflect.DeepEqual(a.NamespaceSelector, b.NamespaceSelector))
}
