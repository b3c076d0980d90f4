package lower

import (
	"maps"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	"admitc.dev/admitc/compiler"
	"admitc.dev/admitc/compiler/runtime/ir"
	"admitc.dev/admitc/lower/internal/admission"
	"admitc.dev/admitc/lower/internal/render"
)

// instanceLabel tells the objects of several repositories apart. Argo CD writes
// app.kubernetes.io/instance itself.
const instanceLabel = "admitc.dev/instance"

// skipUnmutated keeps the requests that no mutation may touch from the native policies.
func skipUnmutated(groups []render.Group, unmutated []ir.Exception) error {
	for _, group := range groups {
		for _, object := range group.Objects {
			policy, isPolicy := object.(*admissionv1.MutatingAdmissionPolicy)
			if !isPolicy {
				continue
			}
			var rules []admissionv1.RuleWithOperations
			for _, rule := range policy.Spec.MatchConstraints.ResourceRules {
				rules = append(rules, rule.RuleWithOperations)
			}
			conditions, err := admission.Unless(unmutated, rules)
			if err != nil {
				return err
			}
			policy.Spec.MatchConditions = slices.Concat(policy.Spec.MatchConditions, conditions)
		}
	}
	return nil
}

// markInstance labels every object, and renames the admission policies and their
// bindings. The runtime's objects refer to each other in many ways, so they are
// made with their final names.
func markInstance(groups []render.Group, settings compiler.Settings) error {
	if settings.Instance == "" {
		return nil
	}
	for _, group := range groups {
		for _, object := range group.Objects {
			switch typed := object.(type) {
			case *admissionv1.ValidatingAdmissionPolicy:
				typed.Name = settings.Named(typed.Name)
			case *admissionv1.MutatingAdmissionPolicy:
				typed.Name = settings.Named(typed.Name)
			case *admissionv1.ValidatingAdmissionPolicyBinding:
				typed.Name, typed.Spec.PolicyName = settings.Named(typed.Name), settings.Named(typed.Spec.PolicyName)
			case *admissionv1.MutatingAdmissionPolicyBinding:
				typed.Name, typed.Spec.PolicyName = settings.Named(typed.Name), settings.Named(typed.Spec.PolicyName)
			}
			metadata, err := meta.Accessor(object)
			if err != nil {
				return err
			}
			labels := map[string]string{}
			maps.Copy(labels, metadata.GetLabels())
			labels[instanceLabel] = settings.Instance
			metadata.SetLabels(labels)
		}
	}
	return nil
}
