package celgen

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/effects"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// Subject is what a match is judged on.
type Subject struct {
	Object *Node
	// Kinds bounds what the object can be. The more they tell, the less is tested.
	Kinds []ir.Kind
	// Scaled says that the object is the Scale of one of Kinds.
	Scaled bool
	// Connects says that the request may be a CONNECT, whose object has no metadata.
	Connects bool
}

// Selects judges all of a match but its When. It cannot fail.
func (s Subject) Selects(match ir.Match) *Node {
	terms := []*Node{s.hasScope(match.Scope)}
	if len(match.Names) > 0 {
		terms = append(terms, matchesGlobs(s.name(), match.Names))
	}
	terms = append(terms, s.OutsideOf(match.ExcludeNamespaces))
	if len(match.Namespaces) > 0 || match.NamespaceSelector != nil {
		terms = append(terms, s.inNamespace(match))
	}
	labelled := selects(s.Object, match.LabelSelector)
	if match.OldLabelsToo && !labelled.IsBool(true) {
		labelled = celast.Or(labelled, celast.And(Present(OldObject), selects(OldObject, match.LabelSelector)))
	}
	return celast.And(append(terms, labelled)...)
}

// OutsideOf tests that the object is in none of the namespaces.
func (s Subject) OutsideOf(namespaces []ir.Glob) *Node {
	if len(namespaces) == 0 {
		return True
	}
	return celast.Not(celast.And(s.hasNamespace(), matchesGlobs(s.namespaceName(), namespaces)))
}

func (s Subject) inNamespace(match ir.Match) *Node {
	holds := selects(celast.If(s.isNamespace(), s.Object, namespaceObject), match.NamespaceSelector)
	if len(match.Namespaces) > 0 {
		holds = celast.And(matchesGlobs(s.namespaceName(), match.Namespaces), holds)
	}
	if match.ClusterScopedToo {
		return celast.Or(celast.Not(s.hasNamespace()), holds)
	}
	return celast.And(s.hasNamespace(), holds)
}

// Covers judges all of an Exception but its match's When. It cannot fail.
func (s Subject) Covers(exception ir.Exception) *Node {
	kind, operation := True, True
	if len(exception.Kinds) > 0 {
		kind = s.IsOneOf(exception.Kinds)
	}
	if len(exception.Operations) > 0 {
		operation = OneOf(Request.Select("operation"), exception.Operations...)
	}
	return celast.And(kind, operation, s.Selects(exception.Match))
}

// IsOneOf tests the object's kind.
func (s Subject) IsOneOf(kinds []ir.Kind) *Node {
	uncovered := func(own ir.Kind) bool {
		return !slices.ContainsFunc(kinds, func(kind ir.Kind) bool {
			return kind.Covers(own.Group, own.Kind) && (scopeOf(kind) == "" || kind.Scope == own.Scope)
		})
	}
	if !slices.ContainsFunc(s.Kinds, uncovered) {
		return True
	}
	var terms []*Node
	for _, kind := range kinds {
		if slices.ContainsFunc(s.Kinds, kind.Overlaps) {
			terms = append(terms, celast.And(s.isKind(kind), s.hasScope(scopeOf(kind))))
		}
	}
	return celast.Or(terms...)
}

// scopeOf returns the scope where it narrows a wildcard, and is no mere fact about a kind.
func scopeOf(kind ir.Kind) ir.Scope {
	if kind.Kind == ir.Any {
		return kind.Scope
	}
	return ""
}

func (s Subject) isKind(kind ir.Kind) *Node {
	if !s.Scaled {
		return celast.And(is(Request.Select("kind", "group"), kind.Group), is(Request.Select("kind", "kind"), kind.Kind))
	}
	resource := Request.Select("resource")
	return celast.And(is(resource.Select("group"), kind.Group), is(resource.Select("resource"), cmp.Or(kind.Resource, kind.Kind)))
}

func (s Subject) hasScope(scope ir.Scope) *Node {
	switch scope {
	case ir.Namespaced:
		return s.namespaced()
	case ir.Cluster:
		return celast.Not(s.namespaced())
	default:
		return True
	}
}

// AnySubject is an object of which nothing is known.
var AnySubject = Subject{Object: Object, Kinds: []ir.Kind{{Group: ir.Any, Kind: ir.Any}}}

func is(field *Node, value string) *Node {
	if value == ir.Any {
		return True
	}
	return OneOf(field, value)
}

// namespaceKind is the one kind whose objects are judged by their own name and labels.
var namespaceKind = ir.Kind{Kind: "Namespace", Scope: ir.Cluster}

// MayBeNamespace reports whether the object can be a Namespace.
func (s Subject) MayBeNamespace() bool { return slices.ContainsFunc(s.Kinds, namespaceKind.Overlaps) }

// AlwaysHas reports whether all of the kinds are known to have that scope.
func (s Subject) AlwaysHas(scope ir.Scope) bool {
	return !slices.ContainsFunc(s.Kinds, func(kind ir.Kind) bool { return kind.Scope != scope })
}

func (s Subject) isNamespace() *Node {
	if s.Scaled || !s.MayBeNamespace() {
		return False
	}
	return s.IsOneOf([]ir.Kind{namespaceKind})
}

// requestNamespace is absent for a cluster-scoped object, but not always for a Namespace.
func (s Subject) requestNamespace() *Node {
	if s.AlwaysHas(ir.Namespaced) {
		return Request.Select("namespace")
	}
	return Request.FindOr([]string{"namespace"}, celast.Literal(""))
}

func (s Subject) requestHasNamespace() *Node {
	if s.AlwaysHas(ir.Namespaced) || s.AlwaysHas(ir.Cluster) {
		return celast.Literal(s.AlwaysHas(ir.Namespaced))
	}
	return Differ(s.requestNamespace(), celast.Literal(""))
}

func (s Subject) namespaced() *Node {
	return celast.And(s.requestHasNamespace(), celast.Not(s.isNamespace()))
}

func (s Subject) hasNamespace() *Node { return celast.Or(s.requestHasNamespace(), s.isNamespace()) }

func (s Subject) namespaceName() *Node {
	return celast.If(s.isNamespace(), s.name(), s.requestNamespace())
}

func (s Subject) name() *Node {
	name := celast.Snippet(`_0.?metadata.?name.orValue(_0.?metadata.?generateName.orValue(""))`, s.Object)
	if s.Connects {
		return celast.If(OneOf(Request.Select("operation"), ir.Connect), Request.Select("name"), name)
	}
	return name
}

func matchesGlobs(name *Node, globs []ir.Glob) *Node {
	var exact []string
	var terms []*Node
	for _, glob := range globs {
		switch text, anyPrefix, anySuffix := glob.Split(); {
		case anyPrefix && anySuffix:
			terms = append(terms, name.Call("contains", celast.Literal(text)))
		case anyPrefix:
			terms = append(terms, name.Call("endsWith", celast.Literal(text)))
		case anySuffix:
			terms = append(terms, name.Call("startsWith", celast.Literal(text)))
		default:
			exact = append(exact, text)
		}
	}
	if len(exact) > 0 {
		terms = append(terms, OneOf(name, exact...))
	}
	return celast.Or(terms...)
}

func selects(object *Node, selector *metav1.LabelSelector) *Node {
	var terms []*Node
	for _, requirement := range effects.Requirements(selector) {
		label := Get(object, "metadata", "labels", requirement.Key)
		switch requirement.Operator {
		case metav1.LabelSelectorOpIn:
			terms = append(terms, OneOf(label, requirement.Values...))
		case metav1.LabelSelectorOpNotIn:
			terms = append(terms, celast.Not(OneOf(label, requirement.Values...)))
		case metav1.LabelSelectorOpExists:
			terms = append(terms, Present(label))
		case metav1.LabelSelectorOpDoesNotExist:
			terms = append(terms, Absent(label))
		}
	}
	return celast.And(terms...)
}
