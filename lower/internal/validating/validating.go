// Package validating lowers policies to ValidatingAdmissionPolicies and their
// bindings, for Kubernetes 1.30 and later.
package validating

import (
	"cmp"
	"fmt"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/effects"
	"admitc.dev/admitc/compiler/runtime/ir"
	"admitc.dev/admitc/lower/internal/admission"
	"admitc.dev/admitc/lower/internal/celgen"
	"admitc.dev/admitc/lower/internal/render"
)

// Lower returns the objects, in a group for each policy or, if fused, for each
// severity and scope. Each error is a *celgen.LimitError that names a policy.
func Lower(program *ir.Program, fused bool) ([]render.Group, []error) {
	var policies []*ir.Policy
	for i := range program.Policies {
		if len(Rules(&program.Policies[i])) > 0 {
			policies = append(policies, &program.Policies[i])
		}
	}
	var batches []batch
	if fused {
		batches = fuse(policies)
	} else {
		for _, policy := range policies {
			batches = append(batches, alone(policy))
		}
	}
	var groups []render.Group
	var errs []error
	for _, batch := range batches {
		objects, err := batch.lower(tiersOf(batch.policies[0], program.Levels))
		if err != nil {
			errs = append(errs, err)
		}
		group := render.Group{Name: batch.fileName(), Component: render.Validation, Objects: objects}
		for _, policy := range batch.policies {
			group.Rules = append(group.Rules, policy.Name)
		}
		groups = append(groups, group)
	}
	return groups, errs
}

// lower makes one policy object with a binding for each region. Where selectors
// cannot tell the regions apart, it makes one for each action, which asks in CEL.
func (b batch) lower(t tiers) ([]runtime.Object, error) {
	if regions := t.regions(b.subject()); regions != nil {
		var actions []ir.Action
		for _, region := range regions {
			actions = append(actions, region.action)
		}
		policy, err := b.policy(b.objectName(), t, slices.Compact(actions), false)
		if err != nil {
			return nil, err
		}
		return append([]runtime.Object{policy}, b.bindings(policy.Name, regions)...), nil
	}
	var objects []runtime.Object
	for _, action := range []ir.Action{ir.Deny, ir.Warn} {
		policy, err := b.policy(b.objectName(string(action)), t, []ir.Action{action}, true)
		if err != nil {
			return nil, err
		}
		objects = append(append(objects, policy), b.bindings(policy.Name, []region{{action: action}})...)
	}
	return objects, nil
}

// policy makes the object that bindings with those actions refer to. If it must ask whether its one action is the
// namespace's, its binding has no selector.
func (b batch) policy(name string, t tiers, actions []ir.Action, asks bool) (*admissionv1.ValidatingAdmissionPolicy, error) {
	namespaces, matches := b.selectNamespaces()
	policy := &admissionv1.ValidatingAdmissionPolicy{
		TypeMeta:   typeMeta("ValidatingAdmissionPolicy"),
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec: admissionv1.ValidatingAdmissionPolicySpec{
			MatchConstraints: admission.Match(Rules(b.widest()), namespaces),
			MatchConditions:  b.fastPath(matches),
			// A failure then leads to the binding's action, like any violation.
			FailurePolicy: new(admissionv1.Fail),
		},
	}
	if b.policies[0].IgnoreFailures {
		policy.Spec.FailurePolicy = new(admissionv1.Ignore)
	}
	var variables variables
	var roots []*celast.Node
	for _, translated := range b.validations(&variables, matches, t, actions, asks) {
		printed, err := translated.print()
		if err != nil {
			return nil, err
		}
		policy.Spec.Validations = append(policy.Spec.Validations, printed)
		roots = append(roots, translated.passes, cmp.Or(translated.text, celgen.True))
	}
	var err error
	if policy.Spec.Variables, err = variables.Emit(roots...); err != nil {
		return nil, err
	}
	if size, err := render.Size(policy); err != nil || size > admission.MaxObjectSize {
		return nil, cmp.Or[error](err, &celgen.LimitError{
			Owner: b.policies[0].Name, Reason: fmt.Sprintf("it needs an object of %d bytes, which is more than etcd stores", size),
		})
	}
	return policy, nil
}

func (b batch) validations(variables *variables, matches []ir.Match, levels tiers, actions []ir.Action, asks bool) []validation {
	action := variables.define(b.policies[0].Name, "action", levels.action(b.subject()))
	inForce, denies, limit := celgen.True, celast.Literal(slices.Contains(actions, ir.Deny)), denialLimit
	if asks {
		inForce = celgen.OneOf(action, actions[0])
	} else if len(actions) > 1 {
		denies = celgen.OneOf(action, ir.Deny)
	}
	if slices.Contains(actions, ir.Warn) {
		limit = warningLimit
	}
	var validations []validation
	for i, member := range b.policies {
		t := translator{policy: member, subject: subjectOf(member), on: b.widest().On, variables: variables, textLimit: limit}
		if b.fused {
			t.prefix = member.Name + " "
		}
		validations = append(validations, t.translate(matches[i], inForce)...)
	}
	return b.denyTogether(validations, variables, denies)
}

func (v validation) print() (printed admissionv1.Validation, err error) {
	// The server quotes an expression that fails, and so names the policy. It
	// must be one line, or the warning that quotes it is dropped.
	printed.Expression, printed.Message = v.passes.String()+" // "+label(v.policy), v.static
	if v.text != nil {
		printed.MessageExpression, err = celgen.Text(v.policy.Name, v.text)
	}
	return printed, err
}

// selectNamespaces moves what it can of the policies' matches to a selector,
// which spares the server all CEL for other namespaces, and returns what is left.
func (b batch) selectNamespaces() (selector, []ir.Match) {
	matches := make([]ir.Match, len(b.policies))
	for i, policy := range b.policies {
		matches[i] = policy.Match
	}
	common := admission.CommonExclusions(matches)
	excluded, globs := admission.ByName(common)
	for i := range matches {
		matches[i].ExcludeNamespaces = admission.Without(matches[i].ExcludeNamespaces, admission.Without(common, globs))
	}
	namespaces := admission.Named(metav1.LabelSelectorOpNotIn, excluded)
	if len(matches) > 1 || !b.subject().AlwaysHas(ir.Namespaced) {
		return namespaces, matches
	}
	only := &matches[0]
	if names, globs := admission.ByName(only.Namespaces); len(globs) == 0 {
		namespaces, only.Namespaces = append(namespaces, admission.Named(metav1.LabelSelectorOpIn, names)...), nil
	}
	namespaces, only.NamespaceSelector = append(namespaces, effects.Requirements(only.NamespaceSelector)...), nil
	return namespaces, matches
}

var validationActions = map[ir.Action][]admissionv1.ValidationAction{
	ir.Deny:  {admissionv1.Deny, admissionv1.Audit},
	ir.Warn:  {admissionv1.Warn, admissionv1.Audit},
	ir.Audit: {admissionv1.Audit},
}

func (b batch) bindings(policyName string, regions []region) []runtime.Object {
	var bindings []runtime.Object
	count := map[ir.Action]int{}
	for _, region := range regions {
		binding := &admissionv1.ValidatingAdmissionPolicyBinding{
			TypeMeta:   typeMeta("ValidatingAdmissionPolicyBinding"),
			ObjectMeta: metav1.ObjectMeta{Name: b.objectName(numbered(string(region.action), count[region.action]))},
			Spec: admissionv1.ValidatingAdmissionPolicyBindingSpec{
				PolicyName:        policyName,
				ValidationActions: validationActions[region.action],
			},
		}
		if len(region.namespaces) > 0 {
			binding.Spec.MatchResources = admission.Match(nil, region.namespaces)
		}
		count[region.action]++
		bindings = append(bindings, binding)
	}
	return bindings
}

func typeMeta(kind string) metav1.TypeMeta {
	return metav1.TypeMeta{APIVersion: admissionv1.SchemeGroupVersion.String(), Kind: kind}
}
