package validating

import (
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/runtime/ir"
	"admitc.dev/admitc/lower/internal/admission"
	"admitc.dev/admitc/lower/internal/celgen"
)

var (
	subresource = celgen.Request.FindOr([]string{"subResource"}, celast.Literal(ir.MainResource))
	isUpdate    = celgen.OneOf(celgen.Request.Select("operation"), ir.Update)
)

func subjectOf(policy *ir.Policy) celgen.Subject {
	subject := celgen.Subject{
		Object: celgen.Object, Kinds: policy.Kinds,
		Scaled: slices.Contains(policy.On, ir.Scale), Connects: slices.Contains(policy.Operations, ir.Connect),
	}
	if slices.Contains(policy.Operations, ir.Delete) {
		subject.Object = celast.Snippet(`object != null ? object : oldObject`)
	}
	return subject
}

var podKind = ir.Kind{Kind: "Pod", Version: "v1", Resource: "pods", Scope: ir.Namespaced}

// Rules returns those that bring requests to a policy, and none if no request can reach it.
func Rules(policy *ir.Policy) []admissionv1.NamedRuleWithOperations {
	withResource := slices.DeleteFunc(slices.Clone(policy.Kinds), func(kind ir.Kind) bool { return !kind.HasResource() })
	writes := slices.DeleteFunc(slices.Clone(policy.Operations), func(operation ir.Operation) bool { return operation == ir.Connect })
	var rules []admissionv1.NamedRuleWithOperations
	for _, on := range policy.On {
		switch toPod := ir.PodRequestOn(on); {
		case on == ir.MainResource:
			rules = append(rules, admission.Rules(withResource, on, writes...)...)
		case toPod != nil:
			rules = append(rules, admission.Rules([]ir.Kind{podKind}, on, toPod.Operation)...)
		case !slices.Contains(policy.Operations, ir.Update):
		case on == ir.Scale, on == ir.Status:
			rules = append(rules, admission.Rules(withResource, on, ir.Update)...)
		case slices.ContainsFunc(policy.Kinds, podKind.Overlaps):
			rules = append(rules, admission.Rules([]ir.Kind{podKind}, on, ir.Update)...)
		}
	}
	return rules
}

// MaySelect returns a match condition that holds for each request which the policy
// selects. It leaves out the namespaceSelector, since such a condition sees no namespace.
func MaySelect(policy *ir.Policy) *celast.Node {
	subject, match := subjectOf(policy), policy.Match
	match.NamespaceSelector = nil
	unknown := celgen.AnySubject
	unknown.Scaled = subject.Scaled
	return celast.And(unknown.IsOneOf(policy.Kinds), subject.Selects(match))
}
