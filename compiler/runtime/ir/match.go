package ir

import (
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Any stands for every group or every kind.
const Any = "*"

// Scope says whether objects live in a namespace. Empty means either.
type Scope string

// The two scopes, spelt as in an admission rule.
const (
	Namespaced Scope = "Namespaced"
	Cluster    Scope = "Cluster"
)

// Kind names the objects that a rule applies to.
type Kind struct {
	Group string `json:"group,omitempty"` // or Any
	Kind  string `json:"kind"`            // or Any
	// Version is the one to ask the server for, or empty for any. It takes no
	// part in matching, since the server converts requests to it.
	Version string `json:"version,omitempty"`
	// Resource is empty where the plural is not known. A back end then takes
	// all of the group's resources and tests request.kind.
	Resource string `json:"resource,omitempty"`
	Scope    Scope  `json:"scope,omitempty"`
}

// Covers reports whether objects of that group and kind are meant.
func (k Kind) Covers(group, kind string) bool {
	return (k.Group == Any || k.Group == group) && (k.Kind == Any || k.Kind == kind)
}

// Overlaps reports whether one object can be of both kinds.
func (k Kind) Overlaps(other Kind) bool {
	return (k.Group == Any || other.Group == Any || k.Group == other.Group) &&
		(k.Kind == Any || other.Kind == Any || k.Kind == other.Kind)
}

// IsNamespace reports whether the kind is exactly Namespace.
func (k Kind) IsNamespace() bool { return k.Group == "" && k.Kind == "Namespace" }

func (k Kind) String() string {
	if k.Group == "" || (k.Group == Any && k.Kind == Any) {
		return k.Kind
	}
	return k.Group + "/" + k.Kind
}

// Match selects objects of a kind. All given fields must hold. They are judged
// in the order written here, so When cannot fail on an object that the other
// fields leave out.
//
// The subject is the new object, or the old one on DELETE. The namespace is the
// request's; for a Namespace it is the subject itself, name and labels.
type Match struct {
	// Scope counts a Namespace as cluster-scoped.
	Scope Scope `json:"scope,omitempty"`
	// Names are judged on metadata.name, or generateName where that is missing.
	Names      []Glob `json:"names,omitempty"`
	Namespaces []Glob `json:"namespaces,omitempty"`
	// ExcludeNamespaces, which include the Environment's, never exclude a
	// cluster-scoped object other than a Namespace.
	ExcludeNamespaces []Glob                `json:"excludeNamespaces,omitempty"`
	NamespaceSelector *metav1.LabelSelector `json:"namespaceSelector,omitempty"`
	// ClusterScopedToo lets cluster-scoped objects, other than a Namespace, pass
	// Namespaces and NamespaceSelector, as Gatekeeper does. Otherwise they fail.
	ClusterScopedToo bool                  `json:"clusterScopedToo,omitempty"`
	LabelSelector    *metav1.LabelSelector `json:"labelSelector,omitempty"`
	// OldLabelsToo lets the old object satisfy LabelSelector, as Gatekeeper does.
	OldLabelsToo bool  `json:"oldLabelsToo,omitempty"`
	When         *Expr `json:"when,omitempty"`
	// WhenStored replaces When where the match is judged on the stored object.
	// It reads oldObject. Only mutations have it.
	WhenStored *Expr `json:"whenStored,omitempty"`
}

// Exception excuses the objects that it matches from a policy or a mutation.
// An expression of an Exception that fails counts as false.
type Exception struct {
	Name string `json:"name"`
	// Written is nil for an Exception that the compiler adds.
	Written *WrittenException `json:"-"`
	// Kinds is empty where the Exception covers all of the rule's kinds.
	Kinds []Kind `json:"kinds,omitempty"`
	// Operations is empty for all. Only a policy's Exception has any.
	Operations []Operation `json:"operations,omitempty"`
	Match      Match       `json:"match"`
	// ItemsOnly marks an Exception that acts through Excuses alone.
	ItemsOnly bool `json:"itemsOnly,omitempty"`
}

// WrittenException is what reports say of the spec from which an Exception comes.
type WrittenException struct {
	Name   string `json:"name"`
	Reason string `json:"reason"`
	// Expires is empty, or a date as YYYY-MM-DD.
	Expires string `json:"expires,omitempty"`
}

// TrustedChildren names the Exception that children: Trust is compiled to.
const TrustedChildren = "trusted-children"

// Excuse skips the items of a step or check for which Items is true, provided
// that its Exception matches. It is judged before the item's other conditions.
type Excuse struct {
	Exception int  `json:"exception"` // index into the rule's or policy's Exceptions
	Items     Expr `json:"items"`
}

// Glob is a name, with an optional * at either end.
type Glob string

// Split returns the text between the stars, and which ends have one.
func (g Glob) Split() (text string, anyPrefix, anySuffix bool) {
	text, anyPrefix = strings.CutPrefix(string(g), "*")
	text, anySuffix = strings.CutSuffix(text, "*")
	return text, anyPrefix, anySuffix
}

// Matches reports whether the name fits.
func (g Glob) Matches(name string) bool {
	switch text, anyPrefix, anySuffix := g.Split(); {
	case anyPrefix && anySuffix:
		return strings.Contains(name, text)
	case anyPrefix:
		return strings.HasSuffix(name, text)
	case anySuffix:
		return strings.HasPrefix(name, text)
	default:
		return name == text
	}
}

// MatchesAny reports whether the name fits one of the globs.
func MatchesAny(globs []Glob, name string) bool {
	for _, glob := range globs {
		if glob.Matches(name) {
			return true
		}
	}
	return false
}
