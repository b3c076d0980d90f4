package admit

import (
	"context"
	"fmt"
	"slices"

	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/runtime/eval"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// Child is an object that a controller would make from a workload, and that would not last.
type Child struct {
	Kind string `json:"kind"`
	// Violations are those that deny it, and Error is set if a mutation fails on it.
	Violations []eval.Violation `json:"violations,omitempty"`
	Error      string           `json:"error,omitempty"`
	// LeavesSelector says that its owner would not count it, and would make another without end.
	LeavesSelector bool `json:"leavesSelector,omitempty"`
}

func (c Child) String() string {
	switch {
	case c.Error != "":
		return fmt.Sprintf("its %s would be denied: %s", c.Kind, c.Error)
	case c.LeavesSelector:
		return fmt.Sprintf("its %s would leave its selector, and be replaced without end", c.Kind)
	}
	return fmt.Sprintf("its %s would be denied by %s: %s", c.Kind, c.Violations[0].Policy, c.Violations[0].Message)
}

// children follows an admitted workload down to its Pods, as far as they would be made.
func (ad *admission) children(ctx context.Context) []Child {
	if ad.kind.PodPath == nil || ad.kind.IsPod || ad.given.Delete || ad.given.Subresource != ir.MainResource || ad.given.NoDefaults {
		return nil
	}
	made, isWorkload := ad.kind.Child(withMetadata(ad.final, "name", generatedName(ad.final)))
	if !isWorkload {
		return nil
	}
	request := ad.given
	request.Object, request.OldObject, request.Trace, request.DefaultNamespace = made.Object, nil, nil, ad.namespace
	request.User = controller(made.User)
	request.Authorize = Answering(true) // what the controller may do is not known, and is no reason to report it
	child, err := ad.begin(request)
	if err != nil {
		return nil // it has its owner's template, which fits
	}
	report := Child{Kind: child.kind.Kind}
	if failure := child.mutate(ctx, ad.evaluator); failure != nil {
		if request.Resolve == nil && len(ad.program.Providers) > 0 {
			return nil // it may only lack a provider's answer
		}
		report.Error = failure.Error()
		return []Child{report}
	}
	if child.onChild = ad.onChild; ad.onChild != nil {
		ad.onChild(child)
	}
	report.Violations = slices.DeleteFunc(child.validate(ctx, ad.evaluator), func(v eval.Violation) bool { return v.Action != ir.Deny })
	report.LeavesSelector = len(report.Violations) == 0 && ad.kind.Selects(ad.final, made.Object) && !ad.kind.Selects(ad.final, child.final)
	if len(report.Violations) > 0 || report.LeavesSelector {
		return []Child{report}
	}
	return child.children(ctx)
}

func controller(name string) *authenticationv1.UserInfo {
	return &authenticationv1.UserInfo{Username: name, Groups: []string{"system:serviceaccounts", "system:serviceaccounts:kube-system"}}
}

// controllerOf returns who would make a stored child again, or nil for any other object.
func controllerOf(content map[string]any) *authenticationv1.UserInfo {
	object := &unstructured.Unstructured{Object: content}
	owner := metav1.GetControllerOfNoCopy(object)
	if owner == nil || object.GetUID() == "" {
		return nil
	}
	lineage, known := kube.LineageOf(kube.GroupKind(schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind).GroupKind()))
	if !known || lineage.Child != kube.GroupKind(object.GroupVersionKind().GroupKind()) {
		return nil
	}
	return controller(kube.ControllerUser(lineage.Controller))
}
