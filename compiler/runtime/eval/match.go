package eval

import (
	"cmp"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"admitc.dev/admitc/compiler/runtime/ir"
)

// matcher is a Match with its selectors compiled. They are nil where not given.
type matcher struct {
	*ir.Match
	namespaceSelector, labelSelector labels.Selector
}

func newMatcher(match *ir.Match) (m matcher, err error) {
	m.Match = match
	if m.namespaceSelector, err = newSelector(match.NamespaceSelector); err != nil {
		return m, fmt.Errorf("namespaceSelector: %w", err)
	}
	if m.labelSelector, err = newSelector(match.LabelSelector); err != nil {
		return m, fmt.Errorf("labelSelector: %w", err)
	}
	return m, nil
}

func newSelector(selector *metav1.LabelSelector) (labels.Selector, error) {
	if selector == nil {
		return nil, nil
	}
	return metav1.LabelSelectorAsSelector(selector)
}

// subject is the object that a match is judged on.
type subject struct {
	metadata map[string]any
	labels   labelMap
	stored   bool
}

func subjectOf(object map[string]any) subject {
	metadata, _ := object["metadata"].(map[string]any)
	own, _ := metadata["labels"].(map[string]any)
	return subject{metadata: metadata, labels: own}
}

func (s subject) name() string {
	name, _ := s.metadata["name"].(string)
	generateName, _ := s.metadata["generateName"].(string)
	return cmp.Or(name, generateName)
}

// selects judges all of the match but When.
func (m *matcher) selects(r *run, of subject) bool {
	return (m.Scope == "" || m.Scope == r.request.scope()) &&
		(len(m.Names) == 0 || ir.MatchesAny(m.Names, of.name())) &&
		m.selectsNamespace(r, of) &&
		(m.labelSelector == nil || m.labelSelector.Matches(of.labels) || m.selectsOldLabels(r))
}

func (m *matcher) selectsOldLabels(r *run) bool {
	return m.OldLabelsToo && r.request.OldObject != nil && m.labelSelector.Matches(subjectOf(r.request.OldObject).labels)
}

func (m *matcher) selectsNamespace(r *run, of subject) bool {
	name, itself := r.request.Namespace, r.request.isNamespace()
	if itself {
		name = of.name()
	} else if name == "" {
		return m.ClusterScopedToo || (len(m.Namespaces) == 0 && m.namespaceSelector == nil)
	}
	if (len(m.Namespaces) > 0 && !ir.MatchesAny(m.Namespaces, name)) || ir.MatchesAny(m.ExcludeNamespaces, name) {
		return false
	}
	if m.namespaceSelector == nil {
		return true
	}
	if !itself {
		of = subjectOf(r.namespaceObject())
	}
	return m.namespaceSelector.Matches(of.labels)
}

func (m *matcher) when(s *scope, of subject) (bool, error) {
	when := m.When
	if of.stored && m.WhenStored != nil {
		when = m.WhenStored
	}
	if when == nil {
		return true, nil
	}
	return s.test(when)
}

type exception struct {
	*ir.Exception
	matcher matcher
}

type exceptions []exception

func newExceptions(given []ir.Exception) (exceptions, error) {
	prepared := make(exceptions, len(given))
	for i := range given {
		match, err := newMatcher(&given[i].Match)
		if err != nil {
			return nil, fmt.Errorf("exception %s: %w", given[i].Name, err)
		}
		prepared[i] = exception{&given[i], match}
	}
	return prepared, nil
}

func (e *exception) matches(s *scope, of subject) bool {
	if (len(e.Kinds) > 0 && !slices.ContainsFunc(e.Kinds, s.request.isOf)) ||
		(len(e.Operations) > 0 && !slices.Contains(e.Operations, s.request.Operation)) ||
		!e.matcher.selects(s.run, of) {
		return false
	}
	holds, err := e.matcher.when(s, of)
	return holds && err == nil
}

// coverWhole reports whether one of the Exceptions excuses the whole object.
func (all exceptions) coverWhole(s *scope, of subject) bool {
	for i := range all {
		if !all[i].ItemsOnly && all[i].matches(s, of) {
			return true
		}
	}
	return false
}

// matching tells, for each Exception, whether its Excuses are in force.
func (all exceptions) matching(s *scope, of subject) []bool {
	matching := make([]bool, len(all))
	for i := range all {
		matching[i] = all[i].matches(s, of)
	}
	return matching
}

func (all exceptions) checkReferences(excuses []ir.Excuse) error {
	for _, excuse := range excuses {
		if excuse.Exception < 0 || excuse.Exception >= len(all) {
			return fmt.Errorf("there is no exception %d", excuse.Exception)
		}
	}
	return nil
}

// excused reports whether the scope's item is to be skipped.
func (s *scope) excused(excuses []ir.Excuse, inForce []bool) bool {
	for i := range excuses {
		if !inForce[excuses[i].Exception] {
			continue
		}
		if holds, err := s.test(&excuses[i].Items); holds && err == nil {
			return true
		}
	}
	return false
}

// labelMap shows an object's labels to a selector, without copying them.
type labelMap map[string]any

func (l labelMap) Lookup(key string) (string, bool) {
	value, ok := l[key].(string)
	return value, ok
}

func (l labelMap) Has(key string) bool {
	_, ok := l.Lookup(key)
	return ok
}

func (l labelMap) Get(key string) string {
	value, _ := l.Lookup(key)
	return value
}
