package gator

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"

	"admitc.dev/admitc/compiler/document"

	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"admitc.dev/admitc/cmd/internal/manifest"
	"admitc.dev/admitc/compiler/gatekeeper"
	"admitc.dev/admitc/compiler/runtime/eval"
	"admitc.dev/admitc/compiler/runtime/ir"
	"admitc.dev/admitc/compiler/spec"
)

// noOperation is what gator tells a template about an object that comes without
// an AdmissionReview.
const noOperation ir.Operation = ""

func (r runner) request(c gatekeeper.SuiteCase, sources []ir.Source) (*eval.Request, error) {
	objects, err := r.objects(c.Object)
	if err != nil {
		return nil, err
	}
	if len(objects) != 1 {
		return nil, fmt.Errorf("%s: %s must hold one object, not %d", c.Object.Pos, c.Object.Value, len(objects))
	}
	given := unstructured.Unstructured{Object: objects[0].Content}
	request := &eval.Request{Operation: noOperation, Object: given.Object}
	if kind := given.GroupVersionKind(); kind.Group == admissionv1.GroupName && kind.Kind == "AdmissionReview" {
		if request, err = reviewed(given.Object); err != nil {
			return nil, fmt.Errorf("%s: %w", objects[0].Pos, err)
		}
	}
	// Gatekeeper matches on what the object says of itself, whatever the review says.
	subject := unstructured.Unstructured{Object: request.Object}
	if request.Object == nil {
		subject.Object = request.OldObject
	}
	request.Kind = metav1.GroupVersionKind(subject.GroupVersionKind())
	request.Name, request.Namespace = cmp.Or(request.Name, subject.GetName()), cmp.Or(subject.GetNamespace(), request.Namespace)

	if toPod := ir.PodRequestOf(request.Kind.Group, request.Kind.Kind); toPod != nil {
		request.Subresource = toPod.Subresource
	}

	stored, err := r.stored(c)
	if err != nil {
		return nil, err
	}
	if request.Inventory, err = inventoryOf(stored, sources); err != nil {
		return nil, err
	}
	namespaces := manifest.Namespaces{}
	for _, object := range stored {
		namespaces.Add(object.Content)
	}
	if namespace := namespaces[request.Namespace]; namespace != nil {
		request.NamespaceObject = func(context.Context) (map[string]any, error) { return namespace, nil }
	}
	return request, nil
}

// objects takes one without an apiVersion too, as gator does.
func (r runner) objects(file spec.Text) (objects []manifest.Object, err error) {
	source, err := r.read(file)
	if err != nil {
		return nil, err
	}
	for doc, problem := range document.Read(source.Name, bytes.NewReader(source.Content)) {
		switch {
		case problem != nil:
			return nil, errors.New(problem.String())
		case doc.Kind == "":
			return nil, fmt.Errorf("%s: not a Kubernetes object: it needs a kind", doc.Pos)
		}
		objects = append(objects, manifest.Object{Pos: doc.Pos, Content: doc.Object()})
	}
	return objects, nil
}

func reviewed(review map[string]any) (*eval.Request, error) {
	var typed admissionv1.AdmissionReview
	if err := runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(review, &typed, true); err != nil {
		return nil, fmt.Errorf("bad AdmissionReview: %w", err)
	}
	part := func(name string) map[string]any {
		found, _, _ := unstructured.NestedMap(review, "request", name)
		return found
	}
	given := typed.Request
	if given == nil || (part("object") == nil && part("oldObject") == nil) {
		return nil, errors.New("the AdmissionReview needs a request with an object or an oldObject")
	}
	request := &eval.Request{
		Operation: ir.Operation(given.Operation), Resource: given.Resource, Subresource: given.SubResource,
		RequestKind: given.RequestKind, RequestResource: given.RequestResource,
		Name: given.Name, Namespace: given.Namespace, User: given.UserInfo, DryRun: given.DryRun != nil && *given.DryRun,
		Options: part("options"), Object: part("object"), OldObject: part("oldObject"),
	}
	if request.Operation == ir.Delete {
		if request.Object = nil; request.OldObject == nil {
			return nil, errors.New("the AdmissionReview of a DELETE needs an oldObject")
		}
	}
	return request, nil
}
