package eval

import (
	"context"

	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/authorization/authorizer"

	"admitc.dev/admitc/compiler/runtime/ir"
)

// Request is one admission request.
type Request struct {
	Operation ir.Operation
	// Kind is that of Object. On the scale subresource it is Scale, and Resource
	// tells what is scaled.
	Kind        metav1.GroupVersionKind
	Resource    metav1.GroupVersionResource
	Subresource string
	// RequestKind and RequestResource are set where the server converted the request.
	RequestKind     *metav1.GroupVersionKind
	RequestResource *metav1.GroupVersionResource
	Name            string
	// Namespace is empty for a cluster-scoped object. A Namespace may have its own name here.
	Namespace string
	User      authenticationv1.UserInfo
	DryRun    bool
	Options   map[string]any
	// Object and OldObject are JSON, with int64 for whole numbers. They must not
	// share any part, nor Object hold one part twice.
	Object, OldObject map[string]any

	// NamespaceObject is called at most once in an evaluation, and only if a rule
	// asks. Without it the Namespace has a name, and the label that repeats it.
	NamespaceObject func(context.Context) (map[string]any, error)
	// Resolve answers external data lookups. Without it they all fail.
	Resolve Resolver
	// Inventory must have been made for the program's sources. Without it they are all empty.
	Inventory *Inventory
	// Authorize answers the authorizer's checks. Without it each has ErrNoAuthorizer.
	Authorize authorizer.AuthorizerFunc
	// Unrecorded leaves ir.RecordAnnotation as it is, for a CREATE that only stands in for a stored object.
	Unrecorded bool
	// Reserve, if set, is asked before the evaluation takes memory, and gets a negative
	// number once some is free again. Its error fails the rule at hand.
	Reserve func(bytes int) error
	// Trace, if set, is told what happens.
	Trace func(Event)
}

// subject returns what a policy's match is judged on.
func (r *Request) subject() subject {
	switch r.Operation {
	case ir.Delete:
		return subjectOf(r.OldObject)
	case ir.Connect: // The options have no metadata, so the Pod's name stands in.
		return subject{metadata: map[string]any{"name": r.Name}}
	default:
		return subjectOf(r.Object)
	}
}

func (r *Request) isNamespace() bool { return r.Kind.Kind == "Namespace" && r.Kind.Group == "" }

func (r *Request) neverAdmitted() bool { return ir.NeverAdmitted(r.Kind.Group, r.Kind.Kind) }

func (r *Request) namespaced() bool { return r.Namespace != "" && !r.isNamespace() }

func (r *Request) scope() ir.Scope {
	if r.namespaced() {
		return ir.Namespaced
	}
	return ir.Cluster
}

// isOf reports whether the request is for an object of that kind, or for its scale.
func (r *Request) isOf(kind ir.Kind) bool {
	if kind.Kind == ir.Any && kind.Scope != "" && kind.Scope != r.scope() {
		return false
	}
	if r.Subresource == ir.Scale {
		return kind.Covers(r.Resource.Group, kind.Kind) && (kind.Kind == ir.Any || kind.Resource == r.Resource.Resource)
	}
	return kind.Covers(r.Kind.Group, r.Kind.Kind)
}

// variable returns CEL's request, which lacks the fields that are empty, as it
// does in a ValidatingAdmissionPolicy.
func (r *Request) variable() map[string]any {
	requestKind, requestResource := r.Kind, r.Resource
	if r.RequestKind != nil {
		requestKind = *r.RequestKind
	}
	if r.RequestResource != nil {
		requestResource = *r.RequestResource
	}
	fields := map[string]any{
		"operation":       string(r.Operation),
		"kind":            kindVariable(r.Kind),
		"resource":        resourceVariable(r.Resource),
		"requestKind":     kindVariable(requestKind),
		"requestResource": resourceVariable(requestResource),
		"userInfo":        userVariable(r.User),
		"dryRun":          r.DryRun,
		"options":         r.options(),
	}
	setUnlessEmpty(fields, "name", r.Name)
	setUnlessEmpty(fields, "namespace", r.Namespace)
	setUnlessEmpty(fields, "subResource", r.Subresource)
	setUnlessEmpty(fields, "requestSubResource", r.Subresource)
	return fields
}

var optionsKinds = map[ir.Operation]string{ir.Create: "CreateOptions", ir.Update: "UpdateOptions", ir.Delete: "DeleteOptions"}

func (r *Request) options() any {
	if r.Operation == ir.Connect {
		return nil
	}
	if r.Options != nil {
		return r.Options
	}
	return map[string]any{"apiVersion": "meta.k8s.io/v1", "kind": optionsKinds[r.Operation]}
}

func kindVariable(kind metav1.GroupVersionKind) map[string]any {
	return map[string]any{"group": kind.Group, "version": kind.Version, "kind": kind.Kind}
}

func resourceVariable(resource metav1.GroupVersionResource) map[string]any {
	return map[string]any{"group": resource.Group, "version": resource.Version, "resource": resource.Resource}
}

func userVariable(user authenticationv1.UserInfo) map[string]any {
	fields := map[string]any{}
	setUnlessEmpty(fields, "username", user.Username)
	setUnlessEmpty(fields, "uid", user.UID)
	if len(user.Groups) > 0 {
		fields["groups"] = jsonStrings(user.Groups)
	}
	if len(user.Extra) > 0 {
		extra := make(map[string]any, len(user.Extra))
		for key, values := range user.Extra {
			extra[key] = jsonStrings(values)
		}
		fields["extra"] = extra
	}
	return fields
}

func setUnlessEmpty(fields map[string]any, name, value string) {
	if value != "" {
		fields[name] = value
	}
}

func jsonStrings(texts []string) []any {
	list := make([]any, len(texts))
	for i, text := range texts {
		list[i] = text
	}
	return list
}
