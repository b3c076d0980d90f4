package ir

import "strings"

// ReviewGroups hold the token and access reviews. Those are questions, which the
// server answers and does not store, and it refuses one that has any metadata.
var ReviewGroups = []string{"authentication.k8s.io", "authorization.k8s.io"}

// NeverAdmitted reports whether no rule ever sees that kind, on any back end: it
// is a review, or an admission policy or binding, which the server keeps from
// admission so that a bad one can always be removed.
func NeverAdmitted(group, kind string) bool {
	switch group {
	case ReviewGroups[0], ReviewGroups[1]:
		return true
	case "admissionregistration.k8s.io":
		return strings.Contains(kind, "AdmissionPolicy")
	}
	return false
}
