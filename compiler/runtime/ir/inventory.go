package ir

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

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
