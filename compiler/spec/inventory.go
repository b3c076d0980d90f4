package spec

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"admitc.dev/admitc/compiler/diag"
)

// InventorySource declares inventory.NAME: the stored objects of a kind that a rule reads.
type InventorySource struct {
	Pos  diag.Pos
	Name Text `spec:"name,required"`
	Kind Text `spec:"kind,required"`
	// Resource is the plural, for a custom kind whose CRD is not among the inputs.
	Resource      Text                  `spec:"resource"`
	SameNamespace bool                  `spec:"sameNamespace"`
	Namespaces    []Text                `spec:"namespaces"`
	Names         []Text                `spec:"names"`
	LabelSelector *metav1.LabelSelector `spec:"labelSelector"`
	// IncludeSelf keeps the stored version of the object being admitted in the list.
	IncludeSelf bool `spec:"includeSelf"`
	// Optional makes the list empty, and no failure, where the cluster does not serve the kind.
	Optional bool `spec:"optional"`
}

// Workload is a custom kind that has a pod template.
type Workload struct {
	Pos      diag.Pos
	Kind     Text `spec:"kind,required"`
	Template Text `spec:"template,required"`
}
