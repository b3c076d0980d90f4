package spec

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"admitc.dev/admitc/compiler/diag"
)

// Environment says where the specs run, and how strictly.
type Environment struct {
	Name Text
	// Extends names the Environment whose settings this one has inherited.
	Extends Text `spec:"extends"`
	// Ancestors are all those that it extends, directly or not.
	Ancestors []string

	Kubernetes Text       `spec:"kubernetes"`
	DenyLevel  Text       `spec:"denyLevel" enum:"OFF,LOW,MED=MEDIUM,HIGH"`
	Overrides  []Override `spec:"overrides"`
	// ExcludeNamespaces is nil where it is not given, and empty for [].
	ExcludeNamespaces  []Text                      `spec:"excludeNamespaces"`
	Policies           map[string]PolicySettings   `spec:"policies"`
	Mutations          map[string]MutationSettings `spec:"mutations"`
	Children           Text                        `spec:"children" enum:"Judge,Trust"`
	BreakGlass         *BreakGlass                 `spec:"breakGlass"`
	Instance           Text                        `spec:"instance"`
	MutationBackend    Text                        `spec:"mutationBackend" enum:"Auto,Webhook,Native"`
	ValidationLayout   Text                        `spec:"validationLayout" enum:"PerPolicy,Fused"`
	RecordMutations    bool                        `spec:"recordMutations"`
	Dialects           []Text                      `spec:"dialects" enum:"Kyverno,AdmissionPolicy"`
	SeverityAnnotation Text                        `spec:"severityAnnotation"`
	Workloads          []Workload                  `spec:"workloads"`
	Webhook            Webhook                     `spec:"webhook"`
	Alerts             *Alerts                     `spec:"alerts"`
	Audit              *Audit                      `spec:"audit"`
}

// Override gives some namespaces a deny level of their own.
type Override struct {
	Pos               diag.Pos
	Namespaces        []Text                `spec:"namespaces"`
	NamespaceSelector *metav1.LabelSelector `spec:"namespaceSelector"`
	DenyLevel         Text                  `spec:"denyLevel,required" enum:"OFF,LOW,MED=MEDIUM,HIGH"`
}

// PolicySettings adjusts one Policy. Params replace the Policy's, key by key.
type PolicySettings struct {
	Pos      diag.Pos
	Enabled  *bool  `spec:"enabled"`
	Severity Text   `spec:"severity" enum:"LOW,MED=MEDIUM,HIGH"`
	Children Text   `spec:"children" enum:"Judge,Trust"`
	Params   *Value `spec:"params,map"`
}

// MutationSettings adjusts one Mutation. Params replace the Mutation's, key by key.
type MutationSettings struct {
	Pos     diag.Pos
	Enabled *bool  `spec:"enabled"`
	Params  *Value `spec:"params,map"`
}
