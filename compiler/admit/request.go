package admit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/runtime/eval"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// admission is one request on its way through the server.
type admission struct {
	*Admitter
	given Request
	kind  *kube.Kind
	// namespace is empty for a cluster-scoped object.
	namespace string
	// request lacks its Object, which differs from stage to stage.
	request eval.Request
	events  []eval.Event
	// onChild, if set, sees each child once it is mutated.
	onChild func(*admission)

	defaulted, mutated, final map[string]any
}

// begin does what the server does before it calls any mutator.
func (a *Admitter) begin(given Request) (*admission, error) {
	object := unstructured.Unstructured{Object: given.Object}
	old := unstructured.Unstructured{Object: given.OldObject}
	gvk := object.GroupVersionKind()
	switch {
	case gvk.Kind == "" || gvk.Version == "":
		return nil, errors.New("not a Kubernetes object: it needs an apiVersion, as in apps/v1, and a kind")
	case given.OldObject != nil && given.Delete:
		return nil, errors.New("a request to delete has no other old object")
	case given.OldObject != nil && old.GroupVersionKind() != gvk:
		return nil, fmt.Errorf("the old object is a %s %s, and the new one a %s %s", old.GetAPIVersion(), old.GetKind(), object.GetAPIVersion(), gvk.Kind)
	}

	ad := &admission{Admitter: a, given: given, kind: a.kindOf(gvk)}
	scope := cmp.Or(given.Scope, ad.kind.Scope)
	if scope == kube.UnknownScope && !given.NoDefaults {
		if err := misspelling(gvk); err != nil {
			return nil, err
		}
	}
	if scope != kube.Cluster {
		ad.namespace = cmp.Or(object.GetNamespace(), old.GetNamespace(), given.DefaultNamespace, metav1.NamespaceDefault)
	}
	resource := gvk.GroupVersion().WithResource(ad.kind.Resource)
	if resource.Resource == "" {
		resource.Resource = kube.GuessResource(gvk.Kind)
	}
	ad.request = eval.Request{
		Operation: ir.Create, Kind: metav1.GroupVersionKind(gvk), Resource: metav1.GroupVersionResource(resource),
		Name: object.GetName(), Namespace: ad.namespace, User: authenticated(given.User),
		NamespaceObject: ad.namespaceObject, Resolve: given.Resolve, Authorize: given.Authorize, Trace: ad.record,
	}
	if given.Inventory != nil {
		ad.request.Inventory = given.Inventory.objects
	}
	if gvk.Group == "" && gvk.Kind == "Namespace" {
		ad.request.Namespace = ad.request.Name
	}

	var err error
	if ad.defaulted, err = ad.receive(given.Object); err != nil {
		return nil, err
	}
	if given.Delete {
		ad.request.Operation, ad.request.OldObject = ir.Delete, ad.defaulted
	} else if given.OldObject != nil {
		ad.request.Operation = ir.Update
		if ad.request.OldObject, err = ad.receive(given.OldObject); err != nil {
			return nil, fmt.Errorf("the old object: %w", err)
		}
		if ad.kind.IsPod && len(ephemeralContainers(given.Object)) > len(ephemeralContainers(given.OldObject)) {
			ad.request.Subresource = ir.EphemeralContainers // there is no other way to add one
		}
	}
	return ad, ad.route()
}

// route sends the request to the subresource that it asks for, or that its kind belongs to.
func (ad *admission) route() error {
	request := &ad.request
	switch toPod := ir.PodRequestOf(request.Kind.Group, request.Kind.Kind); {
	case toPod != nil && request.Operation != ir.Create:
		return fmt.Errorf("a %s is never stored, so it cannot be updated or deleted", request.Kind.Kind)
	case toPod != nil:
		request.Operation, request.Subresource = toPod.Operation, toPod.Subresource
		request.Resource = metav1.GroupVersionResource{Version: "v1", Resource: "pods"}
	case ad.given.Subresource == ir.MainResource:
	case ad.given.Subresource != ir.Status || request.Operation != ir.Update:
		return errors.New("the only subresource to ask for is status, and that needs an old object")
	default:
		request.Subresource = ir.Status
	}
	return nil
}

func (a *Admitter) kindOf(gvk schema.GroupVersionKind) *kube.Kind {
	if kind := a.catalog.Lookup(gvk.Group, gvk.Version, gvk.Kind); kind != nil {
		return kind
	}
	if kind := kube.PodRequestKind(gvk.Group, gvk.Kind); kind != nil {
		return kind
	}
	kind := kube.Schemaless(gvk.Group, gvk.Version, gvk.Kind)
	if preferred := a.catalog.Lookup(gvk.Group, "", gvk.Kind); preferred != nil {
		kind.Resource, kind.Scope = preferred.Resource, preferred.Scope
	}
	return kind
}

// misspelling keeps an object that no server would take from passing for a custom
// kind, which no rule would see.
func misspelling(gvk schema.GroupVersionKind) error {
	if strings.ContainsFunc(gvk.Group+gvk.Version+gvk.Kind, func(r rune) bool { return r > unicode.MaxASCII }) {
		return fmt.Errorf("no server has the kind %+q in %+q: both are always ASCII", gvk.Kind, gvk.GroupVersion().String())
	}
	builtin := kube.NewCatalog(kube.Newest)
	var inGroup []string
	for _, known := range builtin.GroupKinds() {
		if known.Group == gvk.Group {
			inGroup = append(inGroup, known.Kind)
		}
	}
	// The group of a custom kind has a dot.
	if len(inGroup) == 0 && strings.Contains(gvk.Group, ".") || slices.Contains(inGroup, gvk.Kind) {
		return nil
	}
	if elsewhere := builtin.Named(gvk.Kind); len(elsewhere) > 0 {
		return fmt.Errorf("%s has no kind %s; did you mean apiVersion: %s?", gvk.GroupVersion(), gvk.Kind, elsewhere[0].APIVersion())
	}
	if suggestion := diag.DidYouMean(gvk.Kind, inGroup); suggestion != "" {
		return fmt.Errorf("%s has no kind %s%s", gvk.GroupVersion(), gvk.Kind, suggestion)
	}
	return nil
}

// receive returns an object as the first mutator sees it.
func (ad *admission) receive(written map[string]any) (map[string]any, error) {
	if ad.given.NoDefaults {
		return written, nil
	}
	object, err := ad.store(written)
	if err != nil {
		return nil, err
	}
	return withMetadata(object, "namespace", ad.namespace), nil
}

// store returns a copy with the defaults and with what built-in admission adds,
// which the server runs again after a mutator has changed something.
func (ad *admission) store(object map[string]any) (map[string]any, error) {
	object = ir.Clone(object)
	if err := ad.kind.Default(object); err != nil {
		return nil, err
	}
	ad.kind.Admit(object)
	return object, nil
}

func (ad *admission) record(event eval.Event) {
	ad.events = append(ad.events, event)
	if ad.given.Trace != nil {
		ad.given.Trace(event)
	}
}

func (ad *admission) namespaceObject(context.Context) (map[string]any, error) {
	namespace := unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "v1", "kind": "Namespace",
		"spec": map[string]any{"finalizers": []any{"kubernetes"}}, "status": map[string]any{"phase": "Active"},
	}}
	maps.Copy(namespace.Object, ir.Clone(ad.given.Namespace))
	namespace.SetName(ad.namespace)
	if err := ad.kindOf(namespace.GroupVersionKind()).Default(namespace.Object); err != nil {
		return nil, err
	}
	labels := map[string]string{}
	maps.Copy(labels, namespace.GetLabels())
	maps.Copy(labels, ad.given.NamespaceLabels)
	labels["kubernetes.io/metadata.name"] = ad.namespace
	namespace.SetLabels(labels)
	return namespace.Object, nil
}

// authenticated adds the group that the server gives to whoever has logged in.
func authenticated(given *authenticationv1.UserInfo) authenticationv1.UserInfo {
	if given == nil {
		return authenticationv1.UserInfo{}
	}
	user, group := *given, "system:authenticated"
	if user.Username == "system:anonymous" {
		group = "system:unauthenticated"
	}
	if !slices.Contains(user.Groups, group) && !slices.Contains(user.Groups, "system:unauthenticated") {
		user.Groups = append(slices.Clip(user.Groups), group)
	}
	return user
}

func ephemeralContainers(pod map[string]any) []any {
	found, _, _ := unstructured.NestedFieldNoCopy(pod, "spec", "ephemeralContainers")
	containers, _ := found.([]any)
	return containers
}

// generatedName stands in for the name that an object gets between mutation and validation.
func generatedName(object map[string]any) string {
	const suffix, maxLength = "xxxxx", 63
	named := unstructured.Unstructured{Object: object}
	if base := named.GetGenerateName(); base != "" && named.GetName() == "" {
		return base[:min(len(base), maxLength-len(suffix))] + suffix
	}
	return cmp.Or(named.GetName(), "unnamed")
}

// withMetadata returns a shallow copy in which a field of the metadata has a
// value, or, for "", is absent. Nil stays nil.
func withMetadata(object map[string]any, field string, value any) map[string]any {
	if object == nil {
		return nil
	}
	written, _ := object["metadata"].(map[string]any)
	metadata := make(map[string]any, len(written)+1)
	maps.Copy(metadata, written)
	if metadata[field] = value; value == "" {
		delete(metadata, field)
	}
	object = maps.Clone(object)
	object["metadata"] = metadata
	return object
}
