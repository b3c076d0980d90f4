// Package kyverno is the front end for Kyverno's policies. Kyverno's source defines what
// they mean, and the translation follows its engine case by case, on symbolic values.
package kyverno

import (
	"cmp"
	"regexp"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/document"
	"admitc.dev/admitc/compiler/internal/frontend"
	"admitc.dev/admitc/compiler/internal/frontend/dialect"
	"admitc.dev/admitc/compiler/spec"
)

const (
	classicGroup = "kyverno.io"
	celGroup     = "policies.kyverno.io"
)

// Frontend reads Kyverno's policies and PolicyExceptions.
type Frontend struct {
	// Made, if set, is told the name of the spec for each rule. The rule's name is empty for a policy that has none.
	Made func(policy, rule, name string)
	// ForTests makes a check run only where Kyverno would not report a skip, which admission has no need to know.
	ForTests bool
}

// policyKinds are the kinds that hold rules. Kyverno's reports and settings are of no concern.
var policyKinds = regexp.MustCompile(`Policy$|^PolicyException$`)

// Claims takes every kind of policy, so that those that cannot be compiled are reported.
func (Frontend) Claims(d spec.Document) (claimed, isTest bool) {
	return (d.Group() == classicGroup || d.Group() == celGroup) && policyKinds.MatchString(d.Kind), false
}

type translator struct {
	*dialect.Translation
	Frontend
	exceptions    []exception
	celExceptions []celException
}

// Translate makes one spec for each rule. It covers the controllers that Kyverno would generate rules for.
func (f Frontend) Translate(in frontend.Input) diag.List {
	t := &translator{Translation: &dialect.Translation{Input: in}, Frontend: f}
	for _, d := range in.Documents {
		if d.Kind == "PolicyException" {
			t.exception(d)
		}
	}
	for _, d := range in.Documents {
		switch kind := d.Group() + "/" + strings.TrimPrefix(d.Kind, "Namespaced"); {
		case d.Kind == "PolicyException":
		case kind == classicGroup+"/ClusterPolicy", kind == classicGroup+"/Policy":
			t.classicPolicy(d)
		case kind == celGroup+"/ValidatingPolicy", kind == celGroup+"/MutatingPolicy":
			t.celPolicy(d)
		default:
			r := t.newRule(d, false, spec.Text{}, false)
			r.Refuse(d.Pos, "a %s needs Kyverno's controllers, since it does more than judge or change a request", d.Kind)
			r.AddPolicy(spec.Policy{}, "audit")
		}
	}
	return t.Problems
}

// namespaceOf returns the namespace that a policy is limited to, or "".
func namespaceOf(d spec.Document) string {
	if d.Kind != "Policy" && !strings.HasPrefix(d.Kind, "Namespaced") {
		return ""
	}
	return cmp.Or(document.Text(d.Node, "metadata", "namespace"), metav1.NamespaceDefault)
}

func (t *translator) newRule(d spec.Document, mutates bool, name spec.Text, oneOfSeveral bool) *dialect.Rule {
	at, suffix := d.Name().Pos, ""
	if oneOfSeveral {
		at, suffix = name.Pos, name.Value
	}
	r := t.NewRule(d, mutates, at, namespaceOf(d), d.Name().Value, suffix)
	if t.Made != nil {
		t.Made(d.Name().Value, name.Value, r.Name.Value)
	}
	return r
}

// limitToNamespace keeps a namespaced policy to its own namespace.
func limitToNamespace(d spec.Document, match *spec.Match) {
	if namespace := namespaceOf(d); namespace != "" {
		match.Namespaces = []spec.Text{{Value: namespace, Pos: d.Pos}}
		match.Scope = spec.Text{Value: "Namespaced", Pos: d.Pos}
	}
}

func description(d spec.Document) spec.Text {
	text := d.Annotation("policies.kyverno.io/description")
	return spec.Text{Value: strings.Join(strings.Fields(text.Value), " "), Pos: text.Pos}
}
