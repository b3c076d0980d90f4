package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"admitc.dev/admitc/compiler/admit"
	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/runtime/ir"
)

const (
	pageSize       = 250
	requestTimeout = 2 * time.Minute
)

// Cluster is a source of objects. It only ever sends GET requests; a Fixer and a Publisher write.
type Cluster struct {
	// Namespace, if given, leaves out all other namespaces and cluster-scoped kinds.
	Namespace string
	// FindNamespaces fetches the Namespace of each object.
	FindNamespaces bool
	// Request holds what the requests have in common.
	Request admit.Request
	// Progress gets a line for each page, and "" at the end.
	Progress func(text string)

	client     dynamic.Interface
	resources  []resource
	faults     []string
	namespaces map[string]map[string]any
	// listed are the kinds that Items has read to the end.
	listed map[schema.GroupKind]bool
}

type resource struct {
	schema.GroupVersionResource
	scope kube.Scope
	kind  string
}

// Connect finds the resources that hold those kinds, and returns the kinds that the cluster does not serve.
func (c *Cluster) Connect(ctx context.Context, config *rest.Config, kinds []ir.Kind) (unserved []string, err error) {
	config = rest.CopyConfig(config)
	config.QPS = -1 // one request at a time needs no throttle
	config.Timeout = cmp.Or(config.Timeout, requestTimeout)
	config.WarningHandler = rest.NoWarnings{}
	if c.client, err = dynamic.NewForConfig(config); err != nil {
		return nil, err
	}
	api, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return nil, err
	}
	_, served, err := api.ServerGroupsAndResourcesWithContext(ctx)
	partial, isPartial := errors.AsType[*discovery.ErrGroupDiscoveryFailed](err)
	if err != nil && !isPartial {
		return nil, err
	}

	missing := c.choose(served, kinds)
	if isPartial {
		for version, cause := range partial.Groups {
			inGroup := func(kind ir.Kind) bool { return kind.Group == ir.Any || kind.Group == version.Group }
			if slices.ContainsFunc(kinds, inGroup) {
				c.faults = append(c.faults, fmt.Sprintf("cannot find the kinds of %s: %v", version, cause))
				missing = slices.DeleteFunc(missing, inGroup)
			}
		}
		slices.Sort(c.faults)
	}
	for _, kind := range missing {
		unserved = append(unserved, kind.String())
	}
	slices.Sort(unserved)
	return slices.Compact(unserved), nil
}

// choose takes each kind in the version that a rule asks for, or else in the
// first that is served, which is the preferred one.
func (c *Cluster) choose(served []*metav1.APIResourceList, kinds []ir.Kind) (unserved []ir.Kind) {
	unserved = slices.Clone(kinds)
	chosen := map[schema.GroupResource]resource{}
	for _, list := range served {
		version, _ := schema.ParseGroupVersion(list.GroupVersion) // discovery built it from a parsed one
		for _, api := range list.APIResources {
			covers := func(kind ir.Kind) bool { return kind.Covers(version.Group, api.Kind) }
			asksFor := func(kind ir.Kind) bool { return covers(kind) && kind.Version == version.Version }
			unserved = slices.DeleteFunc(unserved, covers)
			isStored := !strings.Contains(api.Name, "/") && slices.Contains(api.Verbs, "list") && slices.Contains(api.Verbs, "create")
			if !isStored || !slices.ContainsFunc(kinds, covers) || (c.Namespace != "" && !api.Namespaced) {
				continue
			}
			found := resource{version.WithResource(api.Name), kube.Cluster, api.Kind}
			if api.Namespaced {
				found.scope = kube.Namespaced
			}
			if _, known := chosen[found.GroupResource()]; !known || slices.ContainsFunc(kinds, asksFor) {
				chosen[found.GroupResource()] = found
			}
		}
	}
	for _, found := range chosen {
		c.resources = append(c.resources, found)
	}
	slices.SortFunc(c.resources, func(a, b resource) int {
		return cmp.Or(cmp.Compare(a.Group, b.Group), cmp.Compare(a.Resource, b.Resource))
	})
	return unserved
}

// Items yields the objects of the resources that Connect found.
func (c *Cluster) Items(ctx context.Context) iter.Seq[Item] {
	return func(yield func(Item) bool) {
		defer c.Progress("")
		c.namespaces, c.listed = map[string]map[string]any{}, map[schema.GroupKind]bool{}
		for _, fault := range c.faults {
			if !yield(Item{Fault: fault}) {
				return
			}
		}
		for _, r := range c.resources {
			if !c.itemsOf(ctx, r, yield) {
				return
			}
		}
	}
}

func (c *Cluster) itemsOf(ctx context.Context, r resource, yield func(Item) bool) bool {
	read := 0
	for object, err := range list(ctx, c.client.Resource(r.GroupVersionResource).Namespace(c.Namespace), metav1.ListOptions{}) {
		if err != nil {
			return yield(Item{Fault: fmt.Sprintf("cannot list %s: %v", r.GroupResource(), err)})
		}
		if !yield(c.item(ctx, r, object)) {
			return false
		}
		if read++; read%pageSize == 1 {
			c.Progress(fmt.Sprintf("%s: %d read", r.GroupResource(), read))
		}
	}
	c.listed[schema.GroupKind{Group: r.Group, Kind: r.kind}] = true
	return true
}

// list yields objects, which it reads by pages. An error ends it.
func list(ctx context.Context, client dynamic.ResourceInterface, options metav1.ListOptions) iter.Seq2[*unstructured.Unstructured, error] {
	return func(yield func(*unstructured.Unstructured, error) bool) {
		for options.Limit = pageSize; ; {
			page, err := client.List(ctx, options)
			if expired, ok := errors.AsType[*apierrors.StatusError](err); ok && apierrors.IsResourceExpired(err) {
				// The rest of the list is then newer than its start, which does an audit no harm.
				if token := expired.ErrStatus.Continue; token != "" && token != options.Continue {
					options.Continue = token
					continue
				}
			}
			if err != nil {
				yield(nil, err)
				return
			}
			for i := range page.Items {
				if !yield(&page.Items[i], nil) {
					return
				}
			}
			if options.Continue = page.GetContinue(); options.Continue == "" {
				return
			}
		}
	}
}

func (c *Cluster) item(ctx context.Context, r resource, object *unstructured.Unstructured) Item {
	// A request to create the object would have neither.
	object.SetManagedFields(nil)
	delete(object.Object, "status")

	request := c.Request
	request.Object, request.Scope = object.Object, r.scope
	if name := object.GetNamespace(); c.FindNamespaces && name != "" {
		if c.namespaces[name] == nil {
			namespaces := schema.GroupVersionResource{Version: "v1", Resource: "namespaces"}
			namespace, err := c.client.Resource(namespaces).Get(ctx, name, metav1.GetOptions{})
			if err != nil {
				return Item{Fault: fmt.Sprintf("%s %s/%s: cannot read its namespace: %v", object.GetKind(), name, object.GetName(), err)}
			}
			namespace.SetManagedFields(nil)
			c.namespaces[name] = namespace.Object
		}
		request.Namespace = c.namespaces[name]
	}
	return Item{Request: request}
}

// resourceOf returns the resource from which Items has read an object of that kind.
func (c *Cluster) resourceOf(kind schema.GroupVersionKind) resource {
	return c.resources[slices.IndexFunc(c.resources, func(r resource) bool { return r.Group == kind.Group && r.kind == kind.Kind })]
}
