// Package admissionpolicy is the front end for hand-written Validating- and
// MutatingAdmissionPolicies. Kyverno's CEL policies have the same parts, and share it.
package admissionpolicy

import (
	"slices"
	"strings"

	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/document"
	"admitc.dev/admitc/compiler/internal/frontend"
	"admitc.dev/admitc/compiler/internal/frontend/dialect"
	"admitc.dev/admitc/compiler/spec"
)

const (
	group      = "admissionregistration.k8s.io"
	validating = "ValidatingAdmissionPolicy"
	mutating   = "MutatingAdmissionPolicy"
	bindingOf  = "Binding"
)

// Frontend reads Validating- and MutatingAdmissionPolicies, and their bindings.
type Frontend struct {
	// Made, if set, is told the name of each spec that a policy becomes. It has no rules, so rule is empty.
	Made func(policy, rule, name string)
}

// Claims leaves out what admitc generated.
func (Frontend) Claims(d spec.Document) (claimed, isTest bool) {
	kind := strings.TrimSuffix(d.Kind, bindingOf)
	generated := document.Text(d.Node, "metadata", "labels", "app.kubernetes.io/managed-by") == "admitc"
	return d.Group() == group && (kind == validating || kind == mutating) && !generated, false
}

type policySpec struct {
	Body
	ParamKind *ParamKind `spec:"paramKind"`
}

type binding struct {
	Name              spec.Text
	PolicyName        spec.Text       `spec:"policyName,required"`
	ParamRef          *ParamRef       `spec:"paramRef"`
	MatchResources    *MatchResources `spec:"matchResources"`
	ValidationActions []spec.Text     `spec:"validationActions" enum:"Deny,Warn,Audit"`
}

// Translate makes one spec for each binding.
func (f Frontend) Translate(in frontend.Input) diag.List {
	t := &dialect.Translation{Input: in}
	bindings, declared := map[spec.Ref][]binding{}, spec.Declared{}
	var policies []spec.Document
	for _, d := range in.Documents {
		var b binding
		switch kind, binds := strings.CutSuffix(d.Kind, bindingOf); {
		case !declared.Add(d, &t.Problems):
		case !binds:
			policies = append(policies, d)
		case t.Decode(d, &b):
			ref := spec.Ref{Kind: kind, Name: b.PolicyName.Value}
			bindings[ref] = append(bindings[ref], b)
		}
	}
	for ref, bound := range bindings {
		if _, found := declared[ref]; !found {
			t.Problems.Errorf(diag.Spec, bound[0].PolicyName.Pos, "there is no %s %q among the inputs", ref.Kind, ref.Name)
		}
	}
	for _, d := range policies {
		var written policySpec
		if t.Decode(d, &written) {
			f.translate(t, d, written, bindings[spec.Ref{Kind: d.Kind, Name: d.Name().Value}])
		}
	}
	return t.Problems
}

func (f Frontend) translate(t *dialect.Translation, d spec.Document, written policySpec, bindings []binding) {
	name, mutates := d.Name(), d.Kind == mutating
	if len(bindings) == 0 {
		outcome := "it is compiled as if one bound it everywhere, with the action Audit"
		switch {
		case written.ParamKind != nil:
			t.Problems.Warnf(diag.Ineffective, name.Pos, "%s %s is left out: it has no binding among the inputs to give it parameters", d.Kind, name.Value)
			return
		case mutates:
			outcome = "it is compiled as if one bound it everywhere"
		}
		t.Problems.Warnf(diag.Spec, name.Pos, "%s %s has no binding among the inputs; %s", d.Kind, name.Value, outcome)
		bindings = []binding{{}}
	}
	for _, b := range bindings {
		if len(bindings) > 1 {
			name = b.Name
		}
		c := Compiler{Rule: t.NewRule(d, mutates, name.Pos, name.Value)}
		if f.Made != nil {
			f.Made(d.Name().Value, "", c.Name.Value)
		}
		c.BindParams(written.ParamKind, b.ParamRef)
		if mutates {
			c.AddMutation(c.Mutation(written.Body, b.MatchResources))
		} else {
			c.AddPolicy(c.Policy(written.Body, b.MatchResources), Action(b.ValidationActions))
		}
	}
}

// Action returns the strictest of some validationActions.
func Action(actions []spec.Text) string {
	for _, action := range []string{"Deny", "Warn"} {
		if slices.Contains(spec.Strings[string](actions), action) {
			return strings.ToLower(action)
		}
	}
	return "audit"
}
