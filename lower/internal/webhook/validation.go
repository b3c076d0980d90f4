package webhook

import (
	"cmp"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"admitc.dev/admitc/compiler"
	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/effects"
	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/runtime/eval"
	"admitc.dev/admitc/compiler/runtime/ir"
	"admitc.dev/admitc/lower/internal/admission"
	"admitc.dev/admitc/lower/internal/celgen"
	"admitc.dev/admitc/lower/internal/validating"
	"admitc.dev/admitc/lower/internal/workload"
)

const (
	validatingHookName = "validate.admitc.dev"
	validatePath       = "/validate"
	vitalException     = "vital-kinds"
)

// Judges reports whether a policy runs in the runtime, and not in the API server.
func Judges(policy ir.Policy) bool { return len(policy.Inventory) > 0 }

// SparingRuntime returns the policies as the cluster runs them. Those of the runtime leave
// out its namespace, and under a wildcard the vital kinds, so that it can always start again.
func SparingRuntime(policies []ir.Policy, namespace string) []ir.Policy {
	policies = slices.Clone(policies)
	for i := range policies {
		policy := &policies[i]
		if !Judges(*policy) {
			continue
		}
		if !ir.MatchesAny(policy.Match.ExcludeNamespaces, namespace) {
			policy.Match.ExcludeNamespaces = append(slices.Clip(policy.Match.ExcludeNamespaces), ir.Glob(namespace))
		}
		if spared := onlyUnderWildcard(slices.Concat(vitalKinds...), policy); len(spared) > 0 {
			policy.Exceptions = append(slices.Clip(policy.Exceptions), ir.Exception{Name: vitalException, Kinds: spared})
		}
	}
	return policies
}

// onlyUnderWildcard returns those of the kinds that the policy covers and does not name.
func onlyUnderWildcard(kinds []ir.Kind, policy *ir.Policy) []ir.Kind {
	return slices.DeleteFunc(kinds, func(kind ir.Kind) bool {
		return !slices.ContainsFunc(policy.Kinds, kind.Overlaps) ||
			slices.ContainsFunc(policy.Kinds, func(own ir.Kind) bool { return own.Kind == kind.Kind && own.Kind != ir.Any })
	})
}

// requireOneVersion matters because one call runs all policies, on one version of the object.
func (d *deployment) requireOneVersion(program *compiler.Program) {
	for _, policy := range d.program.Policies {
		for _, kind := range policy.Kinds {
			if kind.Version == "" || len(program.Catalog().Versions(kind.Group, kind.Kind)) == 1 {
				continue
			}
			differs := func(other ir.Kind) bool { return other.Overlaps(kind) && other.Version != kind.Version }
			if i := slices.IndexFunc(d.program.Policies, func(p ir.Policy) bool { return slices.ContainsFunc(p.Kinds, differs) }); i >= 0 {
				other := d.program.Policies[i].Name
				problem := d.found.Errorf(diag.Unsupported, program.PolicyPos(policy.Name, eval.Whole),
					"%s judges %s as %s and %s does not, but the runtime gets an object in one version", policy.Name, kind, kind.Version, other)
				problem.Names, problem.Fix = []string{policy.Name, other}, "write both for the same version"
			}
		}
	}
}

// validation sends the runtime the requests that one of its policies may select.
func (d *deployment) validation(own *workload.Own) (*admissionv1.ValidatingWebhookConfiguration, error) {
	hook, err := d.validatingHook(own)
	if err != nil {
		return nil, err
	}
	// Controllers must be able to wind an object down while the runtime is away.
	open := celast.And(celgen.OneOf(celgen.Request.Select("operation"), ir.Update, ir.Delete), kube.ByController())
	if d.settings.Instance != "" {
		open = celast.Or(open, celast.And(celgen.Present(celgen.Object), otherRuntime()))
	}
	if *hook.FailurePolicy == admissionv1.Ignore {
		open = celgen.False
	}
	parts, err := withFailOpen(hook, open)
	configuration := &admissionv1.ValidatingWebhookConfiguration{
		TypeMeta: typeMeta("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration"), ObjectMeta: d.configurationMeta(),
	}
	for _, part := range parts {
		configuration.Webhooks = append(configuration.Webhooks, admissionv1.ValidatingWebhook{
			Name: part.Name, ClientConfig: d.clientConfig(validatePath), Rules: part.Rules,
			NamespaceSelector: part.NamespaceSelector, ObjectSelector: &metav1.LabelSelector{}, MatchConditions: part.MatchConditions,
			MatchPolicy: new(admissionv1.Equivalent), FailurePolicy: part.FailurePolicy, TimeoutSeconds: part.TimeoutSeconds,
			SideEffects: new(admissionv1.SideEffectClassNone), AdmissionReviewVersions: []string{"v1"},
		})
	}
	return configuration, err
}

// validatingHook returns the fields that withFailOpen works on, in the type that it takes.
func (d *deployment) validatingHook(own *workload.Own) (admissionv1.MutatingWebhook, error) {
	hook := admissionv1.MutatingWebhook{Name: validatingHookName, FailurePolicy: new(admissionv1.Ignore), TimeoutSeconds: new(int32(d.timeoutSeconds()))}
	var matches []ir.Match
	for _, policy := range d.program.Policies {
		matches = append(matches, policy.Match)
	}
	excluded := admission.CommonExclusions(matches)
	names, patterns := admission.ByName(excluded)

	var kinds []ir.Kind
	var namespaces [][]requirement
	var selected []*celast.Node
	for _, policy := range d.program.Policies {
		for _, rule := range validating.Rules(&policy) {
			if !slices.ContainsFunc(hook.Rules, func(known admissionv1.RuleWithOperations) bool {
				return admission.Key(known) == admission.Key(rule.RuleWithOperations)
			}) {
				hook.Rules = append(hook.Rules, rule.RuleWithOperations)
			}
		}
		if d.mayDeny(&policy) {
			hook.FailurePolicy = new(cmp.Or(admissionv1.FailurePolicyType(d.FailurePolicy.Value), admissionv1.Fail))
		}
		kinds, namespaces = append(kinds, policy.Kinds...), append(namespaces, effects.Requirements(policy.Match.NamespaceSelector))
		policy.Match.ExcludeNamespaces = slices.Concat(admission.Without(policy.Match.ExcludeNamespaces, excluded), patterns)
		unsent := slices.Concat(vitalKinds...)
		for _, group := range ir.ReviewGroups {
			unsent = append(unsent, ir.Kind{Group: group, Kind: ir.Any})
		}
		selected = append(selected, celast.And(validating.MaySelect(&policy), celast.Not(celgen.AnySubject.IsOneOf(onlyUnderWildcard(unsent, &policy)))))
	}
	hook.NamespaceSelector = &metav1.LabelSelector{
		MatchExpressions: slices.Concat(admission.Named(metav1.LabelSelectorOpNotIn, sortedSet(names)), weakest(namespaces)),
	}
	text, err := celgen.Text(baseName, celgen.AsBool(celast.Or(selected...)))
	if err != nil {
		return hook, err
	}
	skips, err := admission.Unless(own.Outside(kinds), hook.Rules)
	hook.MatchConditions = append([]admissionv1.MatchCondition{{Name: "some-policy-matches", Expression: text}}, skips...)
	return hook, err
}

// mayDeny reports whether a violation is denied in some namespace. Otherwise an outage denies nothing either.
func (d *deployment) mayDeny(policy *ir.Policy) bool {
	if policy.Action != "" {
		return policy.Action == ir.Deny
	}
	return d.program.Levels.Default.Action(policy.Severity) == ir.Deny ||
		slices.ContainsFunc(d.program.Levels.Overrides, func(o ir.Override) bool { return o.Level.Action(policy.Severity) == ir.Deny })
}
