package webhook

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	admissionv1 "k8s.io/api/admission/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	kubejson "sigs.k8s.io/json"

	"admitc.dev/admitc/compiler/runtime/eval"
	"admitc.dev/admitc/compiler/runtime/ir"
)

var reviewType = metav1.TypeMeta{APIVersion: "admission.k8s.io/v1", Kind: "AdmissionReview"}

// reviewRequest is an admissionv1.AdmissionRequest whose objects are decoded in
// the same pass as the rest.
type reviewRequest struct {
	UID             types.UID                    `json:"uid"`
	Kind            metav1.GroupVersionKind      `json:"kind"`
	Resource        metav1.GroupVersionResource  `json:"resource"`
	SubResource     string                       `json:"subResource"`
	RequestKind     *metav1.GroupVersionKind     `json:"requestKind"`
	RequestResource *metav1.GroupVersionResource `json:"requestResource"`
	Name            string                       `json:"name"`
	Namespace       string                       `json:"namespace"`
	Operation       ir.Operation                 `json:"operation"`
	UserInfo        authenticationv1.UserInfo    `json:"userInfo"`
	Object          map[string]any               `json:"object"`
	OldObject       map[string]any               `json:"oldObject"`
	DryRun          bool                         `json:"dryRun"`
	Options         map[string]any               `json:"options"`
}

// decodeReview uses the API server's own decoder, and so its limit on nesting.
func decodeReview(body []byte) (*reviewRequest, error) {
	var review struct {
		metav1.TypeMeta
		Request *reviewRequest `json:"request"`
	}
	err := kubejson.UnmarshalCaseSensitivePreserveInts(body, &review)
	switch request := review.Request; {
	case err != nil:
		return nil, fmt.Errorf("the body is not an AdmissionReview: %w", err)
	case review.TypeMeta != reviewType:
		return nil, fmt.Errorf("the body is not an AdmissionReview of %s", reviewType.APIVersion)
	case request == nil || request.UID == "":
		return nil, errors.New("the review has no request.uid")
	case request.Object == nil && (request.Operation == ir.Create || request.Operation == ir.Update):
		return nil, errors.New("the review has no request.object")
	case request.OldObject == nil && request.Operation == ir.Update:
		return nil, errors.New("the review has no request.oldObject")
	}
	return review.Request, nil
}

func (r *reviewRequest) forEvaluator() *eval.Request {
	return &eval.Request{
		Operation: r.Operation, Kind: r.Kind, Resource: r.Resource, Subresource: r.SubResource,
		RequestKind: r.RequestKind, RequestResource: r.RequestResource,
		Name: r.Name, Namespace: r.Namespace, User: r.UserInfo, DryRun: r.DryRun, Options: r.Options,
		Object: r.Object, OldObject: r.OldObject,
	}
}

func allow(uid types.UID, mutated eval.Mutated, digest string) (_ *admissionv1.AdmissionResponse, err error) {
	response := &admissionv1.AdmissionResponse{UID: uid, Allowed: true}
	if len(mutated.Patch) > 0 {
		response.PatchType = new(admissionv1.PatchTypeJSONPatch)
		response.AuditAnnotations = map[string]string{"mutations": strings.Join(mutated.Changed, ","), "bundle": digest}
		response.Patch, err = json.Marshal(mutated.Patch)
	}
	return response, err
}

func deny(uid types.UID, failure *eval.MutationError, digest string) *admissionv1.AdmissionResponse {
	return &admissionv1.AdmissionResponse{
		UID: uid,
		Result: &metav1.Status{
			Status: metav1.StatusFailure, Code: http.StatusForbidden, Reason: metav1.StatusReasonForbidden, Message: failure.Error(),
		},
		AuditAnnotations: map[string]string{"failed-mutation": failure.Mutation, "bundle": digest},
	}
}

func writeReview(w http.ResponseWriter, response *admissionv1.AdmissionResponse) {
	w.Header().Set("Content-Type", "application/json")
	// This fails only if the client has gone.
	_ = json.NewEncoder(w).Encode(admissionv1.AdmissionReview{TypeMeta: reviewType, Response: response})
}
