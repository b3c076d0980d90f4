package admit

import (
	"context"

	"k8s.io/apiserver/pkg/authorization/authorizer"
)

// Answering returns a Request's Authorize that gives one answer to every question.
func Answering(allowed bool) authorizer.AuthorizerFunc {
	return func(context.Context, authorizer.Attributes) (authorizer.Decision, string, error) {
		if allowed {
			return authorizer.DecisionAllow, "", nil
		}
		return authorizer.DecisionDeny, "", nil
	}
}
