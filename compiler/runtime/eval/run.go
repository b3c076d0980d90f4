package eval

import (
	"context"
	"fmt"

	"github.com/google/cel-go/common/types/ref"
)

// run holds what all passes over one request share.
type run struct {
	ctx     context.Context // CEL asks for the Namespace through an interface that has none.
	request *Request
	cache   *Cache

	requestVariable map[string]any
	namespace       map[string]any
	extent          extent
	reserved        int
	queries         map[query]ref.Val
	// fault is a failure of the surroundings, not of a spec. Unlike the failure of
	// an expression, nothing absorbs it.
	fault error
}

// namespaceObject returns nil for a cluster-scoped object, and after a fault.
func (r *run) namespaceObject() map[string]any {
	if r.namespace != nil || r.fault != nil || !r.request.namespaced() {
		return r.namespace
	}
	name := r.request.Namespace
	if r.request.NamespaceObject == nil {
		r.namespace = map[string]any{"metadata": map[string]any{
			"name": name, "labels": map[string]any{"kubernetes.io/metadata.name": name},
		}}
		return r.namespace
	}
	var err error
	if r.namespace, err = r.request.NamespaceObject(r.ctx); err != nil {
		r.fault = fmt.Errorf("reading namespace %s: %w", name, err)
	}
	return r.namespace
}

// interrupted reports whether the evaluation must stop, with a fault.
func (r *run) interrupted() bool {
	if r.fault == nil && r.ctx.Err() != nil {
		r.fault = context.Cause(r.ctx)
	}
	return r.fault != nil
}
