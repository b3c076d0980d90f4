package webhook

import (
	"errors"
	"fmt"

	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"admitc.dev/admitc/cmd/internal/webhook/plainjson"
	"admitc.dev/admitc/compiler/runtime/eval"
	"admitc.dev/admitc/compiler/runtime/ir"
)

const reviewVersion, reviewKind = "admission.k8s.io/v1", "AdmissionReview"

// review is the request of an AdmissionReview.
type review struct {
	uid string
	eval.Request
}

func decodeReview(body string, reserve func(bytes int) error) (*review, error) {
	document, err := plainjson.Decode(body, reserve)
	if err != nil {
		return nil, fmt.Errorf("the body is not an AdmissionReview: %w", err)
	}
	envelope, _ := document.(map[string]any)
	if fields(envelope).text("apiVersion") != reviewVersion || fields(envelope).text("kind") != reviewKind {
		return nil, errors.New("the body is not an AdmissionReview of " + reviewVersion)
	}
	request := fields(envelope).object("request")
	// The rest of a request is copied for CEL, and quoted in the response and the log.
	for name, value := range request {
		if name != "object" && name != "oldObject" {
			if err := reserve(4 * plainjson.MaxLength(value)); err != nil {
				return nil, err
			}
		}
	}
	r := reviewOf(request)
	switch r.Reserve = reserve; {
	case r.uid == "":
		return nil, errors.New("the review has no request.uid")
	case r.Object == nil && (r.Operation == ir.Create || r.Operation == ir.Update):
		return nil, errors.New("the review has no request.object")
	case r.OldObject == nil && r.Operation == ir.Update:
		return nil, errors.New("the review has no request.oldObject")
	default:
		return r, nil
	}
}

func reviewOf(request fields) *review {
	r := &review{uid: request.text("uid"), Request: eval.Request{
		Operation:   ir.Operation(request.text("operation")),
		Kind:        request.object("kind").asKind(),
		Resource:    request.object("resource").asResource(),
		Subresource: request.text("subResource"),
		Name:        request.text("name"),
		Namespace:   request.text("namespace"),
		User:        request.object("userInfo").asUser(),
		DryRun:      request["dryRun"] == true,
		Options:     request.object("options"),
		Object:      request.object("object"),
		OldObject:   request.object("oldObject"),
	}}
	if kind, resource := request.object("requestKind"), request.object("requestResource"); kind != nil && resource != nil {
		r.RequestKind, r.RequestResource = new(kind.asKind()), new(resource.asResource())
	}
	return r
}

// fields is a part of a review. A field of the wrong type counts as absent.
type fields map[string]any

func (f fields) text(name string) string {
	text, _ := f[name].(string)
	return text
}

func (f fields) texts(name string) []string {
	items, _ := f[name].([]any)
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i], _ = item.(string)
	}
	return texts
}

func (f fields) object(name string) fields {
	object, _ := f[name].(map[string]any)
	return object
}

func (f fields) asKind() metav1.GroupVersionKind {
	return metav1.GroupVersionKind{Group: f.text("group"), Version: f.text("version"), Kind: f.text("kind")}
}

func (f fields) asResource() metav1.GroupVersionResource {
	return metav1.GroupVersionResource{Group: f.text("group"), Version: f.text("version"), Resource: f.text("resource")}
}

func (f fields) asUser() authenticationv1.UserInfo {
	user := authenticationv1.UserInfo{Username: f.text("username"), UID: f.text("uid"), Groups: f.texts("groups")}
	extra := f.object("extra")
	user.Extra = make(map[string]authenticationv1.ExtraValue, len(extra))
	for key := range extra {
		user.Extra[key] = extra.texts(key)
	}
	return user
}
