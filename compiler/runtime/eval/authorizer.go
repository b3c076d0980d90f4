package eval

import (
	"context"
	"errors"

	"github.com/google/cel-go/common/types/ref"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	"k8s.io/apiserver/pkg/cel/library"
)

// ErrNoAuthorizer is the error of each decision in a request that has no Authorize.
var ErrNoAuthorizer = errors.New("there is no authorizer to ask")

// authorizer returns CEL's authorizer, or with forRequest its requestResource.
func (r *run) authorizer(forRequest bool) ref.Val {
	given := r.request.User
	asking := &user.DefaultInfo{Name: given.Username, UID: given.UID, Groups: given.Groups, Extra: map[string][]string{}}
	for key, values := range given.Extra {
		asking.Extra[key] = values
	}
	// The library passes no context of the request on.
	ask := authorizer.AuthorizerFunc(func(_ context.Context, question authorizer.Attributes) (authorizer.Decision, string, error) {
		if r.request.Authorize == nil {
			return authorizer.DecisionNoOpinion, "", ErrNoAuthorizer
		}
		return r.request.Authorize(r.ctx, question)
	})
	if forRequest {
		return library.NewResourceAuthorizerVal(asking, ask, requestResource{r.request})
	}
	return library.NewAuthorizerVal(asking, ask)
}

// requestResource shows a request to the library.
type requestResource struct{ request *Request }

func (r requestResource) GetName() string        { return r.request.Name }
func (r requestResource) GetNamespace() string   { return r.request.Namespace }
func (r requestResource) GetSubresource() string { return r.request.Subresource }
func (r requestResource) GetResource() schema.GroupVersionResource {
	return schema.GroupVersionResource(r.request.Resource)
}
