package webhook

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"admitc.dev/admitc/compiler/runtime/ir"
)

// apiServer is the runtime's connection to the cluster.
type apiServer struct {
	dynamic.Interface
	// raw serves discovery, whose own client would bring every built-in kind into memory.
	raw rest.Interface
}

func connect(kubeconfig string) (*apiServer, error) {
	config, err := restConfig(kubeconfig)
	if err != nil {
		return nil, err
	}
	config.UserAgent = "admitc-webhook"
	config.QPS = -1 // Most calls hold up an admission request, and those are limited already.
	config = dynamic.ConfigFor(config)
	config.GroupVersion, config.AcceptContentTypes = nil, "application/json"
	raw, err := rest.UnversionedRESTClientFor(config)
	if err != nil {
		return nil, err
	}
	return &apiServer{dynamic.New(raw), raw}, nil
}

func restConfig(kubeconfig string) (*rest.Config, error) {
	if kubeconfig != "" {
		return clientcmd.BuildConfigFromFlags("", kubeconfig)
	}
	config, err := rest.InClusterConfig()
	if errors.Is(err, rest.ErrNotInCluster) {
		return nil, errors.New("outside a cluster that needs --kubeconfig")
	}
	return config, err
}

var errUnserved = &apierrors.StatusError{ErrStatus: metav1.Status{Code: http.StatusNotFound, Reason: metav1.StatusReasonNotFound, Message: "no version has the resource"}}

// resourceOf finds the preferred version of a kind that names none.
func (a *apiServer) resourceOf(ctx context.Context, kind ir.Kind) (schema.GroupVersionResource, error) {
	resource := schema.GroupVersionResource{Group: kind.Group, Version: kind.Version, Resource: kind.Resource}
	if kind.Group == "" {
		resource.Version = "v1"
	}
	if resource.Version != "" {
		return resource, nil
	}
	var group metav1.APIGroup
	if err := a.discover(ctx, kind.Group, &group); err != nil {
		return resource, err
	}
	for _, version := range append([]metav1.GroupVersionForDiscovery{group.PreferredVersion}, group.Versions...) {
		var served metav1.APIResourceList
		if err := a.discover(ctx, version.GroupVersion, &served); err != nil {
			return resource, err
		}
		if slices.ContainsFunc(served.APIResources, func(r metav1.APIResource) bool { return r.Name == kind.Resource }) {
			resource.Version = version.Version
			return resource, nil
		}
	}
	return resource, errUnserved
}

func (a *apiServer) discover(ctx context.Context, path string, into any) error {
	body, err := a.raw.Get().AbsPath("/apis", path).DoRaw(ctx)
	if err != nil {
		return err
	}
	return json.Unmarshal(body, into)
}
