package webhook

import (
	"context"
	"encoding/json"
	"errors"

	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/authorization/authorizer"
)

// authorize puts a question of CEL's authorizer to the API server.
func (a *apiServer) authorize(ctx context.Context, question authorizer.Attributes) (authorizer.Decision, string, error) {
	review := authorizationv1.SubjectAccessReview{
		TypeMeta: metav1.TypeMeta{APIVersion: "authorization.k8s.io/v1", Kind: "SubjectAccessReview"}, Spec: accessReview(question),
	}
	body, err := json.Marshal(review)
	if err == nil {
		body, err = a.raw.Post().AbsPath("/apis/authorization.k8s.io/v1/subjectaccessreviews").
			SetHeader("Content-Type", "application/json").Body(body).DoRaw(ctx)
	}
	if err == nil {
		err = json.Unmarshal(body, &review)
	}
	switch answer := review.Status; {
	case err != nil:
		return authorizer.DecisionNoOpinion, "", err
	case answer.Allowed:
		return authorizer.DecisionAllow, answer.Reason, nil
	case answer.EvaluationError != "":
		return authorizer.DecisionNoOpinion, answer.Reason, errors.New(answer.EvaluationError)
	default:
		return authorizer.DecisionDeny, answer.Reason, nil
	}
}

// accessReview leaves out a question's selectors, without which it asks for more, and so never grants too much.
func accessReview(question authorizer.Attributes) authorizationv1.SubjectAccessReviewSpec {
	user := question.GetUser()
	review := authorizationv1.SubjectAccessReviewSpec{
		User: user.GetName(), UID: user.GetUID(), Groups: user.GetGroups(), Extra: map[string]authorizationv1.ExtraValue{},
	}
	for key, values := range user.GetExtra() {
		review.Extra[key] = values
	}
	if !question.IsResourceRequest() {
		review.NonResourceAttributes = &authorizationv1.NonResourceAttributes{Path: question.GetPath(), Verb: question.GetVerb()}
		return review
	}
	review.ResourceAttributes = &authorizationv1.ResourceAttributes{
		Verb: question.GetVerb(), Group: question.GetAPIGroup(), Version: question.GetAPIVersion(), Resource: question.GetResource(),
		Subresource: question.GetSubresource(), Namespace: question.GetNamespace(), Name: question.GetName(),
	}
	return review
}
