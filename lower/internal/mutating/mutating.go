package mutating

import (
	"fmt"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/runtime/ir"
	"admitc.dev/admitc/lower/internal/admission"
	"admitc.dev/admitc/lower/internal/celgen"
	"admitc.dev/admitc/lower/internal/render"
)

type policySpec = admissionv1.MutatingAdmissionPolicySpec

// Lower returns the policies, each with its binding, for mutations in their proved
// order, or else refusals. version is that of the API: v1beta1 has the fields of v1.
// With record, a CREATE gets an annotation that names the mutations which changed it.
func Lower(mutations []ir.Mutation, catalog *kube.Catalog, version string, record bool) ([]render.Group, []Refusal) {
	if refused := refusals(mutations, catalog); len(refused) > 0 {
		return nil, refused
	}
	var policies []*policy
	bySpec := map[string]*policy{}
	for _, target := range targetsOf(mutations, catalog, record) {
		spec, err := target.lower()
		if err != nil {
			return nil, []Refusal{target.refusal(err)}
		}
		if spec == nil {
			continue
		}
		key := admission.Key(target.subresource, spec)
		if len(key) > admission.MaxObjectSize {
			return nil, []Refusal{target.refusal(fmt.Errorf("it needs a policy of %d bytes, which is more than etcd stores", len(key)))}
		}
		if bySpec[key] == nil {
			bySpec[key] = &policy{spec: *spec}
			policies = append(policies, bySpec[key])
		}
		bySpec[key].targets = append(bySpec[key].targets, target)
	}
	groups := make([]render.Group, len(policies))
	taken := map[string]bool{}
	for i, policy := range policies {
		name := policy.name()
		if taken[name] { // kinds of one name, in two groups
			name += "-" + admission.Digest(admission.Key(policy.rules()))
		}
		taken[name] = true
		groups[i] = render.Group{Name: name, Component: render.Mutation, Objects: policy.objects("admitc-mutate."+name, version)}
		for _, target := range policy.targets {
			for _, rule := range target.rules {
				groups[i].Rules = append(groups[i].Rules, rule.mutations...)
			}
		}
	}
	return groups, nil
}

func (t *target) refusal(err error) Refusal {
	if owner := celgen.OwnerOf(err); owner != "" {
		return Refusal{[]string{owner}, -1, err.Error()}
	}
	refusal := Refusal{Step: -1, Reason: "with the other mutations of " + t.kinds[0].String() + ", " + err.Error()}
	for _, rule := range t.rules {
		refusal.Mutations = append(refusal.Mutations, rule.mutations...)
	}
	return refusal
}

// lower returns all of a policy's spec but its rules, or nil if it would do nothing.
func (t *target) lower() (*policySpec, error) {
	variables := newDefinitions(t)
	rules := t.withTotalConditions(t.tabulate(variables))
	p := pass{target: t, definitions: variables, gates: &gates{target: t, rules: rules, variables: variables, templates: map[string]*node{}}}
	p.run(withRechecks(rules))
	if t.records {
		p.record()
	}
	patch := p.patch()
	if patch == nil {
		return nil, nil
	}
	namespaces, reached := t.constraints()
	spec := &policySpec{
		MatchConstraints: admission.Match(nil, namespaces),
		FailurePolicy:    new(admissionv1.Fail),
		// A second pass sees to what webhooks add, and is proved to change nothing else.
		ReinvocationPolicy: admissionv1.IfNeededReinvocationPolicy,
	}
	var err error
	if spec.Variables, err = variables.Emit(patch); err != nil {
		return nil, err
	}
	text, err := celgen.Text("", patch)
	if err != nil {
		return nil, err
	}
	spec.Mutations = []admissionv1.Mutation{{PatchType: admissionv1.PatchTypeJSONPatch, JSONPatch: &admissionv1.JSONPatch{Expression: text}}}
	if !reached.IsBool(true) {
		text, err = celgen.Text("", celgen.AsBool(reached))
		spec.MatchConditions = []admissionv1.MatchCondition{{Name: "kind-and-namespace", Expression: text}}
	}
	return spec, err
}

// constraints narrows the requests that the rules let through, by what no
// mutation can change: a policy that is skipped once is not reinvoked.
func (t *target) constraints() ([]metav1.LabelSelectorRequirement, *node) {
	subject := celgen.Subject{Object: celgen.Object, Kinds: t.kinds}
	names, globs := admission.ByName(t.excluded)
	if subject.MayBeNamespace() { // its name label is the user's to write, until it has a name
		names, globs = nil, t.excluded
	}
	kind := celast.Not(subject.IsOneOf(t.others))
	if admission.NeedsKindTest(t.kinds) {
		kind = celast.And(celgen.AnySubject.IsOneOf(t.kinds), kind)
	}
	return admission.Named(metav1.LabelSelectorOpNotIn, names), celast.And(kind, subject.OutsideOf(globs))
}

// policy serves all the targets whose passes come out the same.
type policy struct {
	spec    policySpec
	targets []*target
}

func (p *policy) kindsOn(operation ir.Operation) []ir.Kind {
	var kinds []ir.Kind
	for _, target := range p.targets {
		if target.operation == operation {
			kinds = append(kinds, target.kinds...)
		}
	}
	return kinds
}

func (p *policy) name() string {
	created, updated := p.kindsOn(ir.Create), p.kindsOn(ir.Update)
	parts := []string{admission.KindsName(slices.Concat(created, updated))}
	switch {
	case p.targets[0].subresource != ir.MainResource:
		parts = append(parts, p.targets[0].subresource)
	case len(updated) == 0:
		parts = append(parts, "create")
	case len(created) == 0:
		parts = append(parts, "update")
	}
	return admission.Name(strings.Join(parts, "."))
}

func (p *policy) rules() []admissionv1.NamedRuleWithOperations {
	created, updated, subresource := p.kindsOn(ir.Create), p.kindsOn(ir.Update), p.targets[0].subresource
	if slices.Equal(created, updated) {
		return admission.Rules(created, subresource, ir.Create, ir.Update)
	}
	return append(admission.Rules(created, subresource, ir.Create), admission.Rules(updated, subresource, ir.Update)...)
}

func (p *policy) objects(name, version string) []runtime.Object {
	apiVersion := admissionv1.GroupName + "/" + version
	p.spec.MatchConstraints.ResourceRules = p.rules()
	return []runtime.Object{
		&admissionv1.MutatingAdmissionPolicy{
			TypeMeta:   metav1.TypeMeta{APIVersion: apiVersion, Kind: "MutatingAdmissionPolicy"},
			ObjectMeta: metav1.ObjectMeta{Name: name},
			Spec:       p.spec,
		},
		&admissionv1.MutatingAdmissionPolicyBinding{
			TypeMeta:   metav1.TypeMeta{APIVersion: apiVersion, Kind: "MutatingAdmissionPolicyBinding"},
			ObjectMeta: metav1.ObjectMeta{Name: name},
			Spec:       admissionv1.MutatingAdmissionPolicyBindingSpec{PolicyName: name},
		},
	}
}
