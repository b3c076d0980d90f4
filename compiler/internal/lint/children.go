package lint

import (
	"context"
	"fmt"
	"iter"
	"maps"
	"slices"

	authenticationv1 "k8s.io/api/authentication/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"admitc.dev/admitc/compiler/admit"
	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/effects"
	"admitc.dev/admitc/compiler/internal/check"
	"admitc.dev/admitc/compiler/internal/lists"
	"admitc.dev/admitc/compiler/internal/prove/enumerate"
	"admitc.dev/admitc/compiler/internal/prove/model"
	"admitc.dev/admitc/compiler/internal/prove/place"
	"admitc.dev/admitc/compiler/internal/prove/sample"
	"admitc.dev/admitc/compiler/internal/prove/witness"
	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// workloadKinds are those that people create, the commonest first.
var workloadKinds = []ir.Kind{
	{Group: "apps", Kind: "Deployment"}, {Group: "batch", Kind: "CronJob"}, {Group: "apps", Kind: "StatefulSet"},
	{Group: "apps", Kind: "DaemonSet"}, {Group: "batch", Kind: "Job"},
}

// admitter runs the mutations and some policies, at the strictest level that any namespace has.
func (l *linter) admitter(mutations []ir.Mutation, policies ...ir.Policy) *admit.Admitter {
	levels := l.model.Checked.Levels
	strictness := []ir.DenyLevel{ir.DenyOff, ir.DenyLow, ir.DenyMedium, ir.DenyHigh}
	for _, override := range levels.Overrides {
		levels.Default = strictness[max(slices.Index(strictness, levels.Default), slices.Index(strictness, override.Level))]
	}
	levels.Overrides = nil
	admitter, err := admit.New(&ir.Program{Mutations: mutations, Policies: policies, Levels: levels}, l.model.Checked.Catalog)
	if err != nil {
		panic("lint: checked IR does not load: " + err.Error())
	}
	return admitter
}

// ask sends an object in the namespace, and from the user, of a sampled request. The result is empty if there is none.
func ask(admitter *admit.Admitter, r *enumerate.Request, object sample.Object) admit.Result {
	namespace, _ := ir.Value{Const: r.NamespaceObject}.Part("metadata", "name").Const.(string)
	result, err := admitter.Admit(context.Background(), admit.Request{Object: object, User: &r.User, Namespace: r.NamespaceObject, DefaultNamespace: namespace})
	if err != nil {
		return admit.Result{}
	}
	return *result
}

// warnOfDeniedChildren looks for a policy that admits an object, and denies what a controller then makes for it.
func (l *linter) warnOfDeniedChildren() {
	for _, policy := range l.writtenPolicies() {
		if !slices.Contains(policy.Operations, ir.Create) || policy.Action != "" && policy.Action != ir.Deny || len(policy.Inventory) > 0 {
			continue
		}
		if !l.findDeniedCompanion(policy) && mayTellChildren(policy) {
			l.findDeniedChild(policy)
		}
	}
}

func covers(policy check.Policy, kind ir.Kind) bool {
	return slices.ContainsFunc(policy.Kinds, kind.Overlaps)
}

// mayTellChildren reports whether the policy judges a child, and looks at anything in which that differs from its owner.
func mayTellChildren(policy check.Policy) bool {
	if !covers(policy, ir.Kind{Kind: "Pod"}) && !covers(policy, ir.Kind{Group: "apps", Kind: "ReplicaSet"}) && !covers(policy, ir.Kind{Group: "batch", Kind: "Job"}) {
		return false
	}
	var reads []ir.Read
	for _, r := range effects.MatchReads(ir.Kind{Kind: "Pod"}, policy.Match, policy.Exceptions...) {
		reads = append(reads, r.Read)
	}
	for _, c := range policy.Checks {
		reads = append(reads, effects.Reads(c.When, c.Require, c.Violations)...)
	}
	return !lists.All(workloadKinds, func(kind ir.Kind) bool { return covers(policy, kind) }) || slices.ContainsFunc(reads, func(r ir.Read) bool {
		isOwn := r.Root == ir.VarObject && (len(r.Path) == 0 || r.Path[0].Field != "spec")
		return isOwn && !r.Path.Overlaps(ir.Fields("metadata", "ownerReferences")) || r.Root == ir.VarRequest
	})
}

// requestsFor samples requests for a kind that the policy matches, with values for what it and its Exceptions read.
func (l *linter) requestsFor(policy check.Policy, kind ir.Kind) iter.Seq[*enumerate.Request] {
	v := &enumerate.Survey{KindScope: l.model.NewScope(kind, ir.MainResource, nil), Guessing: true}
	v.AddMatch(policy.Match)
	for _, exception := range lists.Filter(policy.Exceptions, func(e ir.Exception) bool { return e.Kinds == nil && e.Operations == nil }) {
		v.AddMatch(exception.Match)
	}
	for _, c := range policy.Checks {
		v.AddCheck(c)
	}
	const cases = 40
	return v.Space().FittingAmong(cases, policy.Match)
}

func (l *linter) findDeniedChild(policy check.Policy) {
	admitter := l.admitter(l.mutations, policy.Policy)
	uncovered := lists.Filter(workloadKinds, func(kind ir.Kind) bool { return !covers(policy, kind) })
	for r := range l.requestsFor(policy, ir.Kind{Kind: "Pod"}) {
		for _, kind := range append(slices.Clip(uncovered[:min(len(uncovered), 1)]), workloadKinds[:2]...) {
			for _, onTemplate := range []bool{true, false} {
				workload := l.workloadOf(kind, r.Written, onTemplate)
				children := ask(admitter, r, workload).Children
				if len(children) == 0 || len(children[0].Violations) == 0 {
					continue
				}
				d := l.warnOnce(diag.ControllerFight, policy.Pos, policy.Name, "a %s can be admitted, and %s", kind.Kind, children[0])
				d.Fix = "set children: Trust, so that what controllers make of a judged workload is not judged again"
				if !covers(policy, kind) {
					d.Fix = "match Workload and read pod or containers, so that the " + kind.Kind + " itself is denied"
				} else if match := policy.Match; match.When != nil || match.LabelSelector != nil || match.Names != nil {
					d.Fix = "judge pod.metadata, which a workload and its Pods have in common, and not the workload's own metadata or its sender"
				}
				attach(d, r, workload)
				return
			}
		}
	}
}

// workloadOf puts a Pod in a workload. Its labels and annotations go on the template, or else on the workload itself.
func (l *linter) workloadOf(kind ir.Kind, pod sample.Object, onTemplate bool) sample.Object {
	facts := l.model.Checked.Catalog.Lookup(kind.Group, "", kind.Kind)
	workload, metadata := facts.Minimal(), ir.Clone(pod["metadata"].(sample.Object))
	template := ir.Value{Const: workload}.Part(facts.PodPath...).Const.(sample.Object)
	maps.Copy(template["spec"].(sample.Object), ir.Clone(pod["spec"].(sample.Object)))
	for _, field := range []string{"labels", "annotations"} {
		if entries := metadata[field]; onTemplate && entries != nil {
			sample.With(template, []string{"metadata", field}, entries)
			delete(metadata, field)
			if field == "labels" && kind.Group == "apps" {
				sample.With(workload, []string{"spec", "selector", "matchLabels"}, ir.Clone(entries))
			}
		}
	}
	workload["metadata"] = metadata
	return workload
}

func (l *linter) findDeniedCompanion(policy check.Policy) bool {
	for _, companion := range kube.Companions() {
		made := unstructured.Unstructured{Object: companion.Object}
		if !covers(policy, ir.Kind{Group: made.GroupVersionKind().Group, Kind: made.GetKind()}) {
			continue
		}
		admitter := l.admitter(l.mutations, policy.Policy)
		v := &enumerate.Survey{KindScope: l.model.NewScope(ir.Kind{Kind: "ServiceAccount"}, ir.MainResource, nil), Guessing: true}
		v.AddMatch(ir.Match{Namespaces: policy.Match.Namespaces, NamespaceSelector: policy.Match.NamespaceSelector})
		for r := range v.Space().FittingAmong(2, policy.Match) {
			// Endpoints get their Service's labels, so a Service without any must be admitted for this to happen.
			if service := l.model.Checked.Catalog.Lookup("", "", "Service"); companion.For == service.GroupKind() && !ask(admitter, r, service.Minimal()).Allowed {
				continue
			}
			r.User = authenticationv1.UserInfo{Username: companion.User}
			for _, violation := range ask(admitter, r, companion.Object).Violations {
				if violation.Action == ir.Deny {
					d := l.warnOnce(diag.ControllerFight, policy.Pos, policy.Name, "%s denies the %s %s that Kubernetes makes for each %s: %s",
						policy.Name, made.GetKind(), made.GetName(), companion.For.Kind, violation.Message)
					d.Fix = fmt.Sprintf("name the kinds that you mean, or add an Exception with when: request.userInfo.username.startsWith(%q)", "system:")
					attach(d, r, companion.Object)
					return true
				}
			}
		}
	}
	return false
}

// warnOfLostPods looks for a mutation that changes a label of a Pod, by which its owner may select it.
func (l *linter) warnOfLostPods() {
	for _, ks := range l.model.Scopes {
		if !ks.Name.Covers("", "Pod") || ks.Subresource != ir.MainResource {
			continue
		}
		for _, s := range ks.Create.Steps {
			if slices.ContainsFunc(s.AllWrites, func(w *model.Write) bool { return w.Verb != effects.Fills && w.Path.Overlaps(place.LabelsPath) }) {
				l.findLostPod(s)
			}
		}
	}
}

func (l *linter) findLostPod(s *model.Step) {
	admitter := l.admitter([]ir.Mutation{s.Owner().Mutation.Mutation})
	v := &enumerate.Survey{KindScope: l.model.NewScope(ir.Kind{Kind: "Pod"}, ir.MainResource, nil), Guessing: true}
	v.AddStep(s)
	for r := range v.Space().Fitting(s.Rule.Match) {
		// The keys may be computed, so those that the step adds are given another value first.
		pod := ir.Clone(r.Written)
		for key := range (ir.Value{Const: ask(admitter, r, r.Written).Object}).Part("metadata", "labels").Fields() {
			if (ir.Value{Const: pod}).Part("metadata", "labels", key).IsAbsent() {
				sample.With(pod, []string{"metadata", "labels", key}, "own")
			}
		}
		workload := l.workloadOf(workloadKinds[0], pod, true)
		if children := ask(admitter, r, workload).Children; len(children) > 0 && children[0].LeavesSelector {
			d := l.warnOnce(diag.ControllerFight, s.Position(), s.Name(), "%s can take a Pod out of its owner's selector, and the owner then makes Pods without end", s.Name())
			d.Fix = "use default, which leaves the owner's own label alone; or match only Pods without an owner, with when: '!has(object.metadata.ownerReferences)'"
			attach(d, r, workload)
			return
		}
	}
}

// attach gives a warning an object as its witness, in the namespace and from the user of the request.
func attach(d *diag.Diagnostic, r *enumerate.Request, object sample.Object) {
	shown := *r
	shown.Written = object
	witness.Attach(&model.KindScope{}, d, &shown)
}
