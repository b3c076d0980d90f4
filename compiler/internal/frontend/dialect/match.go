package dialect

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/effects"
	sym "admitc.dev/admitc/compiler/internal/frontend/symbolic"
	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/spec"
)

// The operations that a rule can match.
const (
	Create = "CREATE"
	Update = "UPDATE"
	Delete = "DELETE"
)

// Parts of the request, as CEL.
var (
	Object      = celast.Ident("object")
	OldObject   = celast.Ident("oldObject")
	Operation   = celast.Snippet("request.operation")
	Namespace   = celast.Snippet(`request.?namespace.orValue("")`)
	Subresource = celast.Snippet(`request.?subResource.orValue("")`)
)

// Kind is a matched kind. Group and Name may be *, and Version is empty where any will do.
type Kind struct{ Group, Version, Name string }

func (k Kind) String() string {
	switch {
	case k.Group == "*" && k.Name == "*":
		return "*"
	case k.Group == "" && k.Name != "*":
		return k.Name
	case k.Version == "" || k.Group == "*" || k.Name == "*":
		return k.Group + "/" + k.Name
	}
	return k.Group + "/" + k.Version + "/" + k.Name
}

// Test is the condition that a request is for the kind.
func (k Kind) Test() *celast.Node {
	return celast.And(IsAmong(celast.Snippet("request.kind.group"), k.Group), IsAmong(celast.Snippet("request.kind.kind"), k.Name))
}

// IsAmong tests that a text is one of some constants, of which * is any.
func IsAmong(text *celast.Node, choices ...string) *celast.Node {
	if slices.Contains(choices, "*") {
		return sym.True
	}
	return sym.OneOf(text, choices...)
}

// Target is the kinds and operations that a rule is sent.
type Target struct {
	Kinds      []Kind
	Operations []string
}

// Add widens the target.
func (t *Target) Add(kinds []Kind, operations []string) {
	for _, kind := range kinds {
		if !slices.Contains(t.Kinds, kind) {
			t.Kinds = append(t.Kinds, kind)
		}
	}
	t.Operations = slices.Compact(slices.Sorted(slices.Values(slices.Concat(t.Operations, operations))))
}

// Has reports whether the target has an operation.
func (t Target) Has(operation string) bool { return slices.Contains(t.Operations, operation) }

// OperationIn tests the request's operation, unless the target settles it.
func (t Target) OperationIn(operations []string) *celast.Node {
	shared := slices.DeleteFunc(slices.Clone(t.Operations), func(o string) bool { return !slices.Contains(operations, o) })
	if len(shared) == len(t.Operations) {
		return sym.True
	}
	return sym.OneOf(Operation, shared...)
}

// KindIn tests the request's kind, unless the target settles it.
func (t Target) KindIn(kinds []Kind) *celast.Node {
	if !slices.ContainsFunc(t.Kinds, func(k Kind) bool { return !slices.Contains(kinds, k) }) {
		return sym.True
	}
	some := sym.False
	for _, kind := range kinds {
		some = celast.Or(some, kind.Test())
	}
	return some
}

// UpdatesPods reports whether a Policy for the target is also sent a Pod's subresources.
func (t Target) UpdatesPods() bool {
	return t.Has(Update) && slices.ContainsFunc(t.Kinds, func(k Kind) bool {
		return (k.Group == "" || k.Group == "*") && (k.Name == "Pod" || k.Name == "*")
	})
}

// Fill writes the target into a match.
func (t Target) Fill(match *spec.Match, at diag.Pos) {
	match.Pos = at
	for _, kind := range t.Kinds {
		match.Kinds = append(match.Kinds, spec.Text{Value: kind.String(), Pos: at})
	}
	for _, operation := range t.Operations {
		match.Operations = append(match.Operations, spec.Text{Value: operation, Pos: at})
	}
}

// Facts returns what is known of each of the kinds, or nil if one of them is unknown.
func (t Target) Facts(catalog *kube.Catalog) (facts []*kube.Kind) {
	for _, kind := range t.Kinds {
		known := catalog.Lookup(kind.Group, kind.Version, kind.Name)
		if known == nil {
			return nil
		}
		facts = append(facts, known)
	}
	return facts
}

// IsEmpty reports whether a selector selects everything.
func IsEmpty(s *metav1.LabelSelector) bool {
	return s == nil || len(s.MatchLabels)+len(s.MatchExpressions) == 0
}

// Selects is a label selector as a condition on a map of labels.
func Selects(s *metav1.LabelSelector, labels *celast.Node) *celast.Node {
	var all []*celast.Node
	for _, e := range effects.Requirements(s) {
		key := celast.Literal(e.Key)
		test := celast.In(key, labels)
		if len(e.Values) > 0 {
			test = celast.And(test, sym.OneOf(labels.Index(key), e.Values...))
		}
		if e.Operator == metav1.LabelSelectorOpNotIn || e.Operator == metav1.LabelSelectorOpDoesNotExist {
			test = celast.Not(test)
		}
		all = append(all, test)
	}
	return celast.And(all...)
}

// LabelsOf is CEL for an object's labels.
func LabelsOf(object *celast.Node) *celast.Node {
	return celast.Snippet("_0.?metadata.?labels.orValue({})", object)
}
