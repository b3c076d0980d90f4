package spec

import "admitc.dev/admitc/compiler/diag"

// Webhook describes the runtime that serves mutations.
type Webhook struct {
	Pos           diag.Pos
	Namespace     Text `spec:"namespace"`
	Image         Text `spec:"image"`
	Replicas      *int `spec:"replicas"`
	FailurePolicy Text `spec:"failurePolicy" enum:"Fail,Ignore"`
	URL           Text `spec:"url"`
	CABundle      Text `spec:"caBundle"`
}
