package ir

// PodRequest is a kind that is sent to a subresource of a Pod, and never stored.
// A match sees the Pod's name and namespace.
type PodRequest struct {
	Kind        Kind
	Subresource string
	Operation   Operation
}

// PodRequests lists them all. A Binding can also be sent to a resource of its own.
var PodRequests = []PodRequest{
	{Kind{Kind: "PodAttachOptions", Version: "v1", Scope: Namespaced}, Attach, Connect},
	{Kind{Kind: "Binding", Version: "v1", Resource: "bindings", Scope: Namespaced}, Binding, Create},
	{Kind{Group: "policy", Kind: "Eviction", Version: "v1", Scope: Namespaced}, Eviction, Create},
	{Kind{Kind: "PodExecOptions", Version: "v1", Scope: Namespaced}, Exec, Connect},
	{Kind{Kind: "PodPortForwardOptions", Version: "v1", Scope: Namespaced}, PortForward, Connect},
}

// PodRequestOf returns the request that has objects of that kind, or nil.
func PodRequestOf(group, kind string) *PodRequest {
	for i := range PodRequests {
		if PodRequests[i].Kind.Group == group && PodRequests[i].Kind.Kind == kind {
			return &PodRequests[i]
		}
	}
	return nil
}

// PodRequestOn returns the request that goes to that subresource, or nil.
func PodRequestOn(subresource string) *PodRequest {
	for i := range PodRequests {
		if PodRequests[i].Subresource == subresource {
			return &PodRequests[i]
		}
	}
	return nil
}

// HasResource reports whether objects of the kind are sent to a main resource.
func (k Kind) HasResource() bool {
	request := PodRequestOf(k.Group, k.Kind)
	return request == nil || request.Kind.Resource != ""
}
