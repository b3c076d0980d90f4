package gatekeeper

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/runtime/ir"
	"admitc.dev/admitc/compiler/spec"
)

// match is the same for mutators and constraints. An empty field matches all.
type match struct {
	Source             spec.Text             `spec:"source" enum:"All,Original,Generated"`
	Kinds              []kindsEntry          `spec:"kinds"`
	Scope              spec.Text             `spec:"scope" enum:"*,Namespaced,Cluster"`
	Name               spec.Text             `spec:"name"`
	Namespaces         []spec.Text           `spec:"namespaces"`
	ExcludedNamespaces []spec.Text           `spec:"excludedNamespaces"`
	LabelSelector      *metav1.LabelSelector `spec:"labelSelector"`
	NamespaceSelector  *metav1.LabelSelector `spec:"namespaceSelector"`
}

// match translates all but the operations. The process is the one of Gatekeeper's
// whose excluded namespaces apply.
func (t *translator) match(doc document, source match, kinds []kind, process string) spec.Match {
	translated := spec.Match{
		Pos:               doc.Name().Pos,
		Kinds:             kindTexts(kinds),
		Namespaces:        distinct(source.Namespaces),
		ExcludeNamespaces: distinct(source.ExcludedNamespaces, t.excluded[process], t.excluded[ir.Any]),
		LabelSelector:     source.LabelSelector,
		NamespaceSelector: source.NamespaceSelector,
	}
	if source.Scope.Value != ir.Any {
		translated.Scope = source.Scope
	}
	if source.Name.Value != "" {
		translated.Names = []spec.Text{source.Name}
	}
	return translated
}

// distinct joins lists, and gives nil rather than an empty one.
func distinct(lists ...[]spec.Text) []spec.Text {
	var joined []spec.Text
	for _, text := range slices.Concat(lists...) {
		if !slices.ContainsFunc(joined, func(earlier spec.Text) bool { return earlier.Value == text.Value }) {
			joined = append(joined, text)
		}
	}
	return joined
}

// onlyGenerated reports, and says, that a document is left out because it is for
// nothing but the copies that Gatekeeper expands from workloads.
func (t *translator) onlyGenerated(doc document, source match) bool {
	switch isPolicy := doc.specKind() == "Policy"; {
	case source.Source.Value != generated, isPolicy && len(t.expansions) > 0:
		return false
	case !isPolicy:
		t.mutatesGenerated = &doc
	}
	t.diags.Warnf(diag.Ineffective, source.Source.Pos, "%s is left out: it applies only to expanded objects, which are never stored", doc)
	return true
}

// The processes of Gatekeeper's that a Config can exclude namespaces from.
const (
	mutationProcess   = "mutation-webhook"
	validationProcess = "webhook"
	auditProcess      = "audit"
)

type configSpec struct {
	Match []struct {
		ExcludedNamespaces []spec.Text `spec:"excludedNamespaces"`
		Processes          []spec.Text `spec:"processes" enum:"*,webhook,mutation-webhook,audit,sync"`
	} `spec:"match"`
	Sync struct {
		SyncOnly []syncedKind `spec:"syncOnly"`
	} `spec:"sync"`
	// These tune Gatekeeper itself.
	Validation any `spec:"validation"`
	Readiness  any `spec:"readiness"`
}

func (t *translator) config(doc document) {
	var source configSpec
	if !t.decode(doc, &source) {
		return
	}
	t.sync(source.Sync.SyncOnly)
	for _, entry := range source.Match {
		for _, process := range entry.Processes {
			t.excluded[process.Value] = append(t.excluded[process.Value], entry.ExcludedNamespaces...)
		}
	}
}
