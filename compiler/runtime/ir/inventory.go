package ir

import (
	"cmp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Source is one field of VarInventory: the stored objects of a kind for which all
// given fields hold, sorted by namespace and name, and without the object being
// admitted. It is the same throughout a request, and no mutation changes it.
type Source struct {
	Name string `json:"name"`
	// Kind has no wildcard. Without a Version, the server's preferred one is meant.
	Kind Kind `json:"kind"`
	// SameNamespace asks for the request's namespace, so a cluster-scoped object finds none.
	SameNamespace bool                  `json:"sameNamespace,omitempty"`
	Namespaces    []Glob                `json:"namespaces,omitempty"`
	Names         []Glob                `json:"names,omitempty"`
	LabelSelector *metav1.LabelSelector `json:"labelSelector,omitempty"`
	// SelfToo keeps the stored version of the object being admitted, as Gatekeeper does.
	SelfToo bool `json:"selfToo,omitempty"`
	// Optional makes the list empty where the cluster does not serve the kind.
	// Otherwise reading it fails there.
	Optional bool `json:"optional,omitempty"`
	// WithoutRecord passes each object through that function.
	WithoutRecord bool `json:"withoutRecord,omitempty"`

	// Fields are the parts of an object that the rule reads whole, and Tested those
	// of which it reads only the presence, or the number of items. No other is kept.
	Fields []Path `json:"fields,omitempty"`
	Tested []Path `json:"tested,omitempty"`
	// Indexes are the paths that FuncHaving can ask for, by their place in this list.
	Indexes []Path `json:"indexes,omitempty"`
}

// Sources returns the inventory of all mutations and policies.
func (p *Program) Sources() []Source {
	var sources []Source
	for i := range p.Mutations {
		sources = append(sources, p.Mutations[i].Inventory...)
	}
	for i := range p.Policies {
		sources = append(sources, p.Policies[i].Inventory...)
	}
	return sources
}

// Watch is the objects that one watch of the API server gives: those of a kind, in
// one namespace or all, with one name or any.
type Watch struct {
	Kind            Kind
	Namespace, Name string
}

// Covers reports whether the watch gives the object of its kind with that namespace and name.
func (w Watch) Covers(namespace, name string) bool {
	return (w.Namespace == "" || w.Namespace == namespace) && (w.Name == "" || w.Name == name)
}

// Watches returns the narrowest watches that give all objects of the sources, and
// none twice. The runtime's rights are those that they need.
func Watches(sources []Source) []Watch {
	var all []Watch
	for _, source := range sources {
		namespaces := exactOrAll(source.Namespaces)
		if source.Kind.Scope != Namespaced {
			namespaces = []string{""}
		}
		for _, namespace := range namespaces {
			for _, name := range exactOrAll(source.Names) {
				all = append(all, Watch{source.Kind, namespace, name})
			}
		}
	}
	// Watches that overlap in part, one by its name and one by its namespace, become one for everything.
	for _, a := range all {
		if a.Namespace == "" && a.Name != "" && slices.ContainsFunc(all, func(b Watch) bool { return b.Kind == a.Kind && b.Name == "" }) {
			all = append(all, Watch{Kind: a.Kind})
		}
	}
	var narrowest []Watch
	for _, w := range all {
		wider := func(other Watch) bool { return other != w && other.Kind == w.Kind && other.Covers(w.Namespace, w.Name) }
		if !slices.ContainsFunc(all, wider) && !slices.Contains(narrowest, w) {
			narrowest = append(narrowest, w)
		}
	}
	slices.SortFunc(narrowest, func(a, b Watch) int {
		return cmp.Or(cmp.Compare(a.Kind.Group, b.Kind.Group), cmp.Compare(a.Kind.Kind, b.Kind.Kind),
			cmp.Compare(a.Kind.Version, b.Kind.Version), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	return narrowest
}

// exactOrAll returns the names, or just "" if there is none or one is a pattern.
func exactOrAll(globs []Glob) []string {
	names := make([]string, len(globs))
	for i, glob := range globs {
		names[i] = string(glob)
	}
	if len(names) == 0 || slices.ContainsFunc(names, func(name string) bool { return strings.Contains(name, Any) }) {
		return []string{""}
	}
	return names
}
