package rego

import (
	"fmt"
	"slices"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"

	"admitc.dev/admitc/compiler/internal/frontend/rego/expr"
)

// A StoredKind is a kind whose objects data.inventory holds.
type StoredKind struct{ APIVersion, Kind string }

// A shelf is the part of data.inventory that a reference has led to: the objects of one kind.
type shelf struct {
	objects dynamic
	// namespace is the term that picks one, or nil for cluster-scoped objects.
	namespace *ast.Term
}

// inventory follows a reference below data.inventory, which Gatekeeper lays out as
// cluster[apiVersion][kind][name] and namespace[namespace][apiVersion][kind][name].
func (t *translator) inventory(path []*ast.Term, e *env, k func(*env, value) plan) plan {
	var namespace *ast.Term
	switch {
	case len(path) >= 4 && path[0].Equal(ast.StringTerm("namespace")):
		namespace, path = path[1], path[2:]
	case len(path) >= 3 && path[0].Equal(ast.StringTerm("cluster")):
		path = path[1:]
	default:
		t.refuse("data.inventory is translated only in one reference that goes on to a kind, " +
			"as in data.inventory.namespace[_][_].Service or data.inventory.cluster.v1.Node")
	}
	apiVersion, kind, rest := path[0], path[1], path[2:]
	kinds, err := t.stored(knownText(apiVersion, e), knownText(kind, e))
	if err != nil {
		t.refuse("%v", err)
	}
	if len(kinds) > 1 && t.order == asSequence {
		t.refuse("the order of objects of several kinds is not translated")
	}
	var plans []plan
	for _, stored := range kinds {
		plans = append(plans, t.matchAll([]*ast.Term{apiVersion, kind}, []value{text(stored.APIVersion), text(stored.Kind)}, e, func(e *env) plan {
			if stored == (StoredKind{"v1", "Namespace"}) && namespace == nil && len(rest) > 0 && t.isOwnNamespace(rest[0], e) {
				return t.ownNamespace(rest[1:], e, k)
			}
			return t.onShelf(shelf{t.source(stored), namespace}, rest, e, k)
		}))
	}
	return either(plans...)
}

// knownText returns the string that a term is sure to be, or "".
func knownText(term *ast.Term, e *env) string {
	var known value = constant{term.Value}
	if name, isVar := term.Value.(ast.Var); isVar {
		known, _ = e.lookup(name)
	}
	s, _ := asText(known)
	return s
}

// source returns the list of a kind's objects, and notes that the policy needs it.
func (t *translator) source(kind StoredKind) dynamic {
	base := strings.ToLower(kind.Kind) + "Objects"
	name := base
	for n := 2; t.sources[name] != kind && t.sources[name] != (StoredKind{}); n++ {
		name = fmt.Sprint(base, n)
	}
	t.sources[name] = kind
	return dynamic{node: expr.Global("inventory").Field(name), shape: shape{kinds: expr.Array, item: &shape{kinds: expr.Object}}}
}

// onShelf follows the rest of a reference, which starts with an object's name if there is any.
func (t *translator) onShelf(s shelf, rest []*ast.Term, e *env, k func(*env, value) plan) plan {
	if len(rest) > 0 {
		return t.eachStored(s, e, func(e *env, name, object value) plan {
			return t.match(rest[0], name, e, func(e *env) plan { return t.walk(object, rest[1:], e, k) })
		})
	}
	if s.namespace != nil && e.isPattern(s.namespace) {
		t.refuse("a loop over the namespaces of data.inventory is translated only if the same reference goes on to an object")
	}
	byName := stream{kind: expr.Object, items: func() plan {
		return t.eachStored(s, e, func(_ *env, name, object value) plan { return yield(tuple{name, object}) })
	}}
	// Gatekeeper has no entry for a kind without objects.
	return t.when(t.exists(t.items(byName, asSet)), func() plan { return k(e, byName) })
}

func (t *translator) eachStored(s shelf, e *env, k func(e *env, name, object value) plan) plan {
	return t.loop(s.objects, wanted{item: "other"}, func(_, object value) plan {
		metadata := object.(dynamic).node.Field("metadata")
		name := ofKinds(metadata.Field("name"), expr.Text)
		if s.namespace == nil {
			return t.when(expr.Not(metadata.Has("namespace")), func() plan { return k(e, name, object) })
		}
		return t.when(metadata.Has("namespace"), func() plan {
			return t.match(s.namespace, ofKinds(metadata.Field("namespace"), expr.Text), e, func(e *env) plan { return k(e, name, object) })
		})
	})
}

// isOwnNamespace reports whether a term is plainly the name of the request's namespace.
func (t *translator) isOwnNamespace(term *ast.Term, e *env) bool {
	name, isVar := term.Value.(ast.Var)
	if !isVar || t.listsNamespaces {
		return false
	}
	bound, _ := e.lookup(name)
	given, isDynamic := bound.(dynamic)
	return isDynamic && slices.ContainsFunc([]string{"input.review.namespace", "input.review.object.metadata.namespace"}, func(ref string) bool {
		found := t.walk(t.input, ast.MustParseRef(ref)[1:], nil, func(_ *env, v value) plan { return yield(v) })
		return slices.ContainsFunc(results(found), func(v value) bool { own, ok := v.(dynamic); return ok && own.node.Same(given.node) })
	})
}

// ownNamespace reads namespaceObject, which keeps the policy in the API server.
func (t *translator) ownNamespace(rest []*ast.Term, e *env, k func(*env, value) plan) plan {
	t.tookOwnNamespace = true
	present := namespaceObject()[1]
	return t.when(present.present, func() plan { return t.walk(present.value, rest, e, k) })
}
