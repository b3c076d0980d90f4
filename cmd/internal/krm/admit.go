package krm

import (
	"context"
	"errors"
	"fmt"
	"maps"

	authenticationv1 "k8s.io/api/authentication/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/kustomize/kyaml/yaml"

	"admitc.dev/admitc/cmd/internal/build"
	"admitc.dev/admitc/cmd/internal/manifest"
	"admitc.dev/admitc/compiler/admit"
	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/runtime/ir"
	"admitc.dev/admitc/compiler/spec"
)

// admit passes each item through admission, as a CREATE.
func (f *function) admit(ctx context.Context, compiled *build.Result) ([]*yaml.RNode, error) {
	if len(f.items) == 0 {
		return nil, errors.New("mode Admit got no resources to judge; list the Compile under transformers, not generators")
	}
	admitter, err := compiled.Admitter()
	if err != nil {
		return nil, err
	}
	inventory, err := admit.NewInventory(admitter)
	if err != nil {
		return nil, err
	}
	namespaces := manifest.Namespaces{}
	for _, item := range f.items {
		if inventory != nil && !item.isLocal() {
			_ = inventory.Add(admit.Request{Object: item.Object()}) // an item that does not fit is reported when it is judged
		}
		if item.Kind == "Namespace" {
			namespaces.Add(item.Object())
		}
	}
	var output []*yaml.RNode
	var failure error
	for _, item := range f.items {
		switch {
		case item.isLocal():
			output = append(output, item.node)
		case item.Group() != spec.Group: // Gatekeeper's kinds are resources of a cluster too
			admitted, err := f.admitItem(ctx, admitter, item, namespaces, inventory)
			if output = append(output, admitted); err != nil {
				failure = err
			}
		}
	}
	return output, failure
}

func (f *function) admitItem(
	ctx context.Context, admitter *admit.Admitter, item item, namespaces manifest.Namespaces, inventory *admit.Inventory,
) (*yaml.RNode, error) {
	object := item.Object()
	bookkeeping := takeHostAnnotations(object)
	ref := manifest.RefOf(object)
	request := admit.Request{Object: object, Namespace: namespaces[ref.Namespace], Inventory: inventory}
	if request.Namespace == nil {
		request.NamespaceLabels = f.config.NamespaceLabels
	}
	if f.config.User != "" {
		request.User = &authenticationv1.UserInfo{Username: f.config.User, Groups: f.config.Groups}
	}
	say := func(severity diag.Severity, message string) {
		id := identify(item.node)
		f.add(result{Severity: severity, Message: fmt.Sprintf("%s: %s", ref, message), ResourceRef: &id, File: file{item.file()}})
	}

	verdict, err := admitter.Admit(ctx, request)
	if errors.Is(err, admit.ErrNoUser) {
		err = fmt.Errorf("%w; set user in the Compile's spec", err)
	}
	if err != nil {
		say(diag.Error, err.Error())
		return nil, errReported
	}
	if verdict.Error != "" {
		say(diag.Error, verdict.Error)
	}
	for _, violation := range verdict.Violations {
		text := fmt.Sprintf("%s: %s", violation.Policy, violation.Message)
		if violation.Severity != "" {
			text = fmt.Sprintf("[%s] %s", violation.Severity, text)
		}
		switch violation.Action {
		case ir.Deny:
			say(diag.Error, text)
		case ir.Warn:
			say(diag.Warning, text)
		}
	}
	switch {
	case !verdict.Allowed:
		return nil, errReported
	case len(verdict.Mutations) == 0:
		return item.node, nil
	}
	// The item's Node has its comments, but no aliases through which an edit could spread.
	patched, err := patch(expand(item.Node), item.Object(), withAnnotations(verdict.Object, bookkeeping))
	if err != nil {
		say(diag.Error, err.Error())
		return nil, errReported
	}
	return yaml.NewRNode(patched), nil
}

// takeHostAnnotations moves the host's annotations out of an object.
func takeHostAnnotations(object map[string]any) map[string]any {
	field, _, _ := unstructured.NestedFieldNoCopy(object, "metadata", "annotations")
	annotations, _ := field.(map[string]any)
	taken := map[string]any{}
	for key, value := range annotations {
		if isHostAnnotation(key) {
			taken[key] = value
			delete(annotations, key)
		}
	}
	if len(taken) > 0 && len(annotations) == 0 {
		unstructured.RemoveNestedField(object, "metadata", "annotations")
	}
	return taken
}

func withAnnotations(object, annotations map[string]any) map[string]any {
	if metadata, ok := object["metadata"].(map[string]any); ok && len(annotations) > 0 {
		own, _ := metadata["annotations"].(map[string]any)
		maps.Copy(annotations, own)
		metadata["annotations"] = annotations
	}
	return object
}
