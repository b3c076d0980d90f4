package webhook

import (
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/runtime/ir"
	"admitc.dev/admitc/lower/internal/celgen"
)

// This file has what lets a cluster heal while the runtime is down.

// vitalKinds are those without which nodes cannot join, leaders cannot be elected, no Service
// gets an address, and nobody can see why. The two Events are one resource.
var vitalKinds = [][]ir.Kind{
	{{Kind: "Node"}},
	{{Group: "coordination.k8s.io", Kind: "Lease"}},
	{{Group: "networking.k8s.io", Kind: "IPAddress"}},
	{{Kind: "Event"}, {Group: "events.k8s.io", Kind: "Event"}},
}

// sparedKinds returns the vital kinds that none of the mutations names.
func sparedKinds(mutations []ir.Mutation) []ir.Kind {
	var spared []ir.Kind
	for _, kinds := range vitalKinds {
		isNamed := slices.ContainsFunc(mutations, func(mutation ir.Mutation) bool {
			return slices.ContainsFunc(mutation.Rules, func(rule ir.Rule) bool {
				return rule.Kind.Kind != ir.Any && slices.ContainsFunc(kinds, rule.Kind.Overlaps)
			})
		})
		if !isNamed {
			spared = append(spared, kinds...)
		}
	}
	return spared
}

// SparingVitalKinds returns the mutations as the webhook runs them: a wildcard
// leaves out the vital kinds, whose requests are never sent there.
func SparingVitalKinds(mutations []ir.Mutation) []ir.Mutation {
	spared := sparedKinds(mutations)
	mutations = slices.Clone(mutations)
	for i := range mutations {
		mutations[i].Rules = slices.Clone(mutations[i].Rules)
		for j := range mutations[i].Rules {
			rule := &mutations[i].Rules[j]
			if kinds := slices.DeleteFunc(slices.Clone(spared), func(k ir.Kind) bool { return !rule.Kind.Overlaps(k) }); len(kinds) > 0 {
				rule.Exceptions = append(slices.Clip(rule.Exceptions), ir.Exception{Name: vitalException, Kinds: kinds})
			}
		}
	}
	return mutations
}

// unsentKinds are those that a wildcard does not bring to the runtime. Before
// Kubernetes 1.37 the server would send reviews, and then refuse the changed ones.
func (d *deployment) unsentKinds() []ir.Kind {
	kinds := sparedKinds(d.program.Mutations)
	for _, group := range ir.ReviewGroups {
		kinds = append(kinds, ir.Kind{Group: group, Kind: ir.Any})
	}
	return kinds
}

// failOpen returns the condition for the requests that pass unchanged if the runtime
// does not answer, or false. They are mutated as usual while it does.
func (d *deployment) failOpen(targets []*target) *celast.Node {
	if d.FailurePolicy.Value == string(admissionv1.Ignore) {
		return celgen.False
	}
	open := celgen.False
	if slices.ContainsFunc(targets, (*target).updatedByControllers) {
		open = celast.And(celgen.OneOf(celgen.Request.Select("operation"), ir.Update), kube.ByController())
	}
	if d.settings.Instance != "" {
		open = celast.Or(open, otherRuntime())
	}
	return open
}

// updatedByControllers reports whether winding down may need a controller's UPDATE
// of the target. Of a Workload they remove only finalizers and owner references,
// and that is never sent.
func (t *target) updatedByControllers() bool {
	return t.subresource == ir.MainResource && slices.Contains(t.operations(), ir.Update) &&
		!slices.Contains(kube.Workloads(false), kube.GroupKind{Group: t.kind.Group, Kind: t.kind.Kind})
}

// otherRuntime holds for what may be part of another instance's runtime. Its image
// and namespace are unknown here, which is why this only fails open.
func otherRuntime() *celast.Node {
	return celast.Snippet(`dyn(object).?metadata.?name.orValue(dyn(object).?metadata.?generateName.orValue("")).matches(_0) &&
			(!(request.kind.kind in ["Pod", "ReplicaSet"]) || _1) ||
		request.kind.kind in ["ConfigMap", "ServiceAccount"] && dyn(request).?namespace.orValue("").endsWith("admitc-system") && _2`,
		celast.Literal(`^([a-z][a-z0-9-]*-)?admitc-(webhook|bundle|system)(-|$)`), kube.ByWorkloadController(), kube.ByController())
}

// withFailOpen parts a webhook's requests between it and a second one that fails open.
func withFailOpen(closed admissionv1.MutatingWebhook, open *celast.Node) ([]admissionv1.MutatingWebhook, error) {
	if open.IsBool(false) {
		return []admissionv1.MutatingWebhook{closed}, nil
	}
	holds, err := celgen.Text(baseName, celgen.Names{}.Expr(ir.NewExpr(open)))
	if err != nil {
		return nil, err
	}
	fails, err := celgen.Text(baseName, celgen.Names{}.Expr(ir.NewExpr(celast.Not(open))))
	if err != nil {
		return nil, err
	}
	lenient := closed
	lenient.Name, lenient.FailurePolicy = strings.Replace(closed.Name, ".", "-fail-open.", 1), new(admissionv1.Ignore)
	lenient.TimeoutSeconds = new(min(*closed.TimeoutSeconds, failOpenTimeoutSeconds))
	lenient.MatchConditions = append(slices.Clip(closed.MatchConditions), admissionv1.MatchCondition{Name: "needed-in-an-outage", Expression: holds})
	closed.MatchConditions = append(slices.Clip(closed.MatchConditions), admissionv1.MatchCondition{Name: "not-needed-in-an-outage", Expression: fails})
	return []admissionv1.MutatingWebhook{closed, lenient}, nil
}

// failOpenTimeoutSeconds bounds how long a controller waits for a runtime that hangs.
const failOpenTimeoutSeconds = 3
