package webhook

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/go-logr/logr"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"
)

var errAPIServer = errors.New("the API server did not give it")

// namespaces is a cache of the cluster's Namespaces. It uses the dynamic client,
// since the typed one would bring every built-in kind into memory.
type namespaces struct {
	client   dynamic.ResourceInterface
	informer cache.SharedIndexInformer
}

func newNamespaces(client dynamic.Interface) (*namespaces, error) {
	n := &namespaces{client: client.Resource(schema.GroupVersionResource{Version: "v1", Resource: "namespaces"})}
	n.informer = cache.NewSharedIndexInformer(&cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			return n.client.List(ctx, options)
		},
		WatchFuncWithContext: n.client.Watch,
	}, &unstructured.Unstructured{}, 0, nil)
	return n, n.informer.SetTransform(func(object any) (any, error) {
		if namespace, ok := object.(*unstructured.Unstructured); ok {
			trim(namespace)
		}
		return object, nil
	})
}

// trim leaves what an admission policy sees in namespaceObject.
func trim(namespace *unstructured.Unstructured) map[string]any {
	for _, field := range [][]string{{"apiVersion"}, {"kind"}, {"metadata", "managedFields"}, {"metadata", "ownerReferences"}} {
		unstructured.RemoveNestedField(namespace.Object, field...)
	}
	return namespace.Object
}

func (n *namespaces) watch(ctx context.Context, log *slog.Logger) {
	n.informer.RunWithContext(klog.NewContext(ctx, logr.FromSlogHandler(log.Handler())))
}

// get asks the API server for a Namespace that is too new for the cache.
func (n *namespaces) get(ctx context.Context, name string) (map[string]any, error) {
	if cached, found, _ := n.informer.GetStore().GetByKey(name); found {
		return cached.(*unstructured.Unstructured).Object, nil
	}
	live, err := n.client.Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errAPIServer, err)
	}
	return trim(live), nil
}
