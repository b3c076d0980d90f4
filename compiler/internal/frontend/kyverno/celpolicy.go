package kyverno

import (
	"slices"
	"strings"

	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/internal/frontend/admissionpolicy"
	"admitc.dev/admitc/compiler/internal/frontend/dialect"
	"admitc.dev/admitc/compiler/spec"
)

// celPolicy is a ValidatingPolicy or a MutatingPolicy.
type celPolicy struct {
	admissionpolicy.Body
	ValidationActions []spec.Text `spec:"validationActions" enum:"Deny,Warn,Audit"`
	Autogen           struct {
		PodControllers struct {
			Controllers []string `spec:"controllers"`
		} `spec:"podControllers"`
		// These ask Kyverno for what admitc does anyway.
		Validating any `spec:"validatingAdmissionPolicy"`
		Mutating   any `spec:"mutatingAdmissionPolicy"`
	} `spec:"autogen"`
	Evaluation struct {
		Mode           spec.Text `spec:"mode"`
		Admission      toggle    `spec:"admission"`
		Background     toggle    `spec:"background"`
		MutateExisting toggle    `spec:"mutateExisting"`
	} `spec:"evaluation"`
	Targets *spec.Value `spec:"targetMatchConstraints,literal"`
	Webhook any         `spec:"webhookConfiguration"`
}

type toggle struct {
	Pos     diag.Pos
	Enabled *bool `spec:"enabled"`
}

func is(setting *bool, value bool) bool { return setting != nil && *setting == value }

func (t *translator) celPolicy(d spec.Document) {
	var written celPolicy
	if !t.Decode(d, &written) {
		return
	}
	mutates, evaluation := strings.HasSuffix(d.Kind, "MutatingPolicy"), written.Evaluation
	c := &admissionpolicy.Compiler{Rule: t.newRule(d, mutates, spec.Text{}, false), Controllers: written.controllers()}
	switch {
	case evaluation.Mode.Value != "" && evaluation.Mode.Value != "Kubernetes":
		c.Refuse(evaluation.Mode.Pos, "the mode %s does not judge admission requests", evaluation.Mode.Value)
	case is(evaluation.MutateExisting.Enabled, true), written.Targets != nil, mutates && is(evaluation.Admission.Enabled, false):
		c.Refuse(evaluation.MutateExisting.Pos, "%s", changesStored)
	}
	c.Adapt = lenientOrValue
	c.Unless = t.celExcused(c, d)
	if mutates {
		c.Controllers = mutable(c.Controllers)
	}
	if c.Controllers != nil {
		shifts := shiftsUnlessNamespace
		if mutates {
			shifts = shiftsInMutation
		}
		deletes := slices.ContainsFunc(written.MatchConstraints.ResourceRules[0].Operations, func(o spec.Text) bool {
			return o.Value == dialect.Delete || o.Value == "*"
		})
		c.Adapt = toPodTemplate(shifts, deletes && !mutates)
	}
	if mutates {
		m := c.Mutation(written.Body, nil)
		limitToNamespace(d, &m.Match)
		m.Description = description(d)
		c.AddMutation(m)
		return
	}
	p := c.Policy(written.Body, nil)
	limitToNamespace(d, &p.Match)
	p.Description = description(d)
	action := "deny"
	if is(evaluation.Admission.Enabled, false) {
		action = "audit"
	} else if len(written.ValidationActions) > 0 {
		action = admissionpolicy.Action(written.ValidationActions)
	}
	c.AddPolicy(p, action)
}

const changesStored = "it changes stored objects, which needs Kyverno's background controller"

// controllers returns the kinds that the policy is extended to, if it matches Pods and nothing else.
func (p celPolicy) controllers() []dialect.Kind {
	m := p.MatchConstraints
	if !dialect.IsEmpty(m.ObjectSelector) || len(m.ExcludeResourceRules) > 0 || len(m.ResourceRules) != 1 {
		return nil
	}
	only := func(list []string, value string) bool { return slices.Equal(list, []string{value}) }
	if r := m.ResourceRules[0]; len(r.ResourceNames) > 0 || !only(r.APIGroups, "") || !only(r.APIVersions, "v1") || !only(r.Resources, "pods") {
		return nil
	}
	named := p.Autogen.PodControllers.Controllers
	return controllersWhere(func(kind string) bool {
		return kind != "ReplicationController" && (named == nil || slices.Contains(named, strings.ToLower(kind)+"s"))
	})
}
