package lint

import (
	"context"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	authenticationv1 "k8s.io/api/authentication/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"admitc.dev/admitc/compiler/admit"
	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/effects"
	"admitc.dev/admitc/compiler/internal/check"
	"admitc.dev/admitc/compiler/internal/lists"
	"admitc.dev/admitc/compiler/internal/prove/enumerate"
	"admitc.dev/admitc/compiler/internal/prove/model"
	"admitc.dev/admitc/compiler/internal/prove/sample"
	"admitc.dev/admitc/compiler/internal/prove/witness"
	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/runtime/ir"
)

var (
	podKind        = ir.Kind{Kind: "Pod"}
	deploymentKind = ir.Kind{Group: "apps", Kind: "Deployment"}
	replicaSetKind = ir.Kind{Group: "apps", Kind: "ReplicaSet"}
	cronJobKind    = ir.Kind{Group: "batch", Kind: "CronJob"}
	jobKind        = ir.Kind{Group: "batch", Kind: "Job"}

	// workloadKinds are those that people create, the commonest first.
	workloadKinds = []ir.Kind{deploymentKind, cronJobKind, {Group: "apps", Kind: "StatefulSet"}, {Group: "apps", Kind: "DaemonSet"}, jobKind}
)

// admitter runs the mutations and some policies, at the strictest level that any namespace has.
func (l *linter) admitter(mutations []ir.Mutation, policies ...ir.Policy) *admit.Admitter {
	levels := l.model.Checked.Levels
	strictness := []ir.DenyLevel{ir.DenyOff, ir.DenyLow, ir.DenyMedium, ir.DenyHigh}
	for _, override := range levels.Overrides {
		levels.Default = strictness[max(slices.Index(strictness, levels.Default), slices.Index(strictness, override.Level))]
	}
	levels.Overrides = nil
	admitter, err := admit.New(&ir.Program{Mutations: mutations, Policies: policies, Levels: levels, Providers: l.model.Checked.Providers}, l.model.Checked.Catalog)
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
		if !l.findDeniedCompanion(policy) && l.mayTellChildren(policy) {
			l.findDeniedChild(policy)
		}
	}
}

func covers(policy check.Policy, kind ir.Kind) bool {
	return slices.ContainsFunc(policy.Kinds, kind.Overlaps)
}

// mayTellChildren reports whether the policy judges a child, and looks at anything in which that differs from its owner.
func (l *linter) mayTellChildren(policy check.Policy) bool {
	if !covers(policy, podKind) && !covers(policy, replicaSetKind) && !covers(policy, jobKind) {
		return false
	}
	return !lists.All(workloadKinds, func(kind ir.Kind) bool { return covers(policy, kind) }) || slices.ContainsFunc(readsOf(policy), mayDifferInChild) ||
		slices.ContainsFunc(l.model.Scopes, func(ks *model.KindScope) bool {
			return ks.Kind.IsPod && slices.ContainsFunc(stepsSeenBy(ks, &policy), isForPodsAlone)
		})
}

func readsOf(policy check.Policy) (reads []ir.Read) {
	for _, r := range effects.MatchReads(podKind, policy.Match, policy.Exceptions...) {
		reads = append(reads, r.Read)
	}
	return append(reads, effects.Reads(exprsOf(&policy)...)...)
}

func mayDifferInChild(r ir.Read) bool {
	if r.Root != ir.VarObject {
		return r.Root == ir.VarRequest
	}
	if len(r.Path) == 0 || r.Path[0].Field != "spec" {
		return !r.Path.Overlaps(ir.Fields("metadata", "ownerReferences"))
	}
	inSpec := r.Path[1:].Pattern()
	return slices.ContainsFunc(kube.ChildGains, func(gained kube.Path) bool {
		common := min(len(gained), len(inSpec))
		return slices.Equal(inSpec[:common], gained[:common]) && (!r.Shallow || common == len(gained))
	})
}

func isForPodsAlone(s *model.Step) bool {
	return !slices.ContainsFunc(s.Owner().Rules, func(rule ir.Rule) bool { return rule.Kind.Overlaps(deploymentKind) })
}

// requestsFor samples requests for a kind that the policy matches, with values for what it and its Exceptions read.
func (l *linter) requestsFor(policy check.Policy, kind ir.Kind) iter.Seq[*enumerate.Request] {
	v := &enumerate.Survey{KindScope: l.model.NewScope(kind, ir.MainResource, nil), Guessing: true}
	v.AddMatch(policy.Match)
	for _, exception := range lists.Filter(policy.Exceptions, isWritten) {
		v.AddMatch(exception.Match)
	}
	for _, c := range policy.Checks {
		v.AddCheck(c)
	}
	const cases = 40
	return v.Space().FittingAmong(cases, policy.Match)
}

// isWritten leaves out the Exceptions that are derived for children and for UPDATE.
func isWritten(e ir.Exception) bool {
	return e.Operations == nil && !strings.HasSuffix(e.Name, "/children")
}

// workloadsFor yields workloads whose children the policy may deny, each with the request that it is made from.
func (l *linter) workloadsFor(policy check.Policy) iter.Seq2[*enumerate.Request, sample.Object] {
	uncovered := lists.Filter(workloadKinds, func(kind ir.Kind) bool { return !covers(policy, kind) })
	kinds := lists.Filter(workloadKinds, func(kind ir.Kind) bool {
		return kind == deploymentKind || kind == cronJobKind || len(uncovered) > 0 && kind == uncovered[0] || slices.ContainsFunc(policy.Exceptions, func(e ir.Exception) bool {
			return isWritten(e) && slices.ContainsFunc(e.Kinds, kind.Overlaps)
		})
	})
	return func(yield func(*enumerate.Request, sample.Object) bool) {
		for r := range l.requestsFor(policy, podKind) {
			for _, kind := range kinds {
				if !yield(r, l.workloadOf(kind, r.Written, true)) || !yield(r, l.workloadOf(kind, r.Written, false)) {
					return
				}
			}
		}
		// A ReplicaSet or Job has fields beside its template, which it gets from its owner or as defaults.
		for _, lineage := range [][2]ir.Kind{{deploymentKind, replicaSetKind}, {cronJobKind, jobKind}} {
			child := l.model.Checked.Catalog.Lookup(lineage[1].Group, "", lineage[1].Kind)
			if !covers(policy, lineage[1]) || !slices.ContainsFunc(readsOf(policy), func(r ir.Read) bool {
				return len(r.Path) > 1 && r.Path[0].Field == "spec" && r.Path[1].Field != "template" && child.Schema.At(r.Path[:2].Pattern()) != nil
			}) {
				continue
			}
			for r := range l.requestsFor(policy, lineage[1]) {
				owner, at := l.model.Checked.Catalog.Lookup(lineage[0].Group, "", lineage[0].Kind).Minimal(), []string{"spec"}
				if lineage[0] == cronJobKind {
					at = []string{"spec", "jobTemplate", "spec"}
				}
				owner["metadata"] = r.Written["metadata"]
				if sample.With(owner, at, r.Written["spec"]); !yield(r, owner) {
					return
				}
			}
		}
	}
}

func (l *linter) findDeniedChild(policy check.Policy) {
	admitter := l.admitter(l.mutations, policy.Policy)
	for r, workload := range l.workloadsFor(policy) {
		children := ask(admitter, r, workload).Children
		if len(children) == 0 || len(children[0].Violations) == 0 {
			continue
		}
		kind := workloadKinds[slices.IndexFunc(workloadKinds, func(kind ir.Kind) bool { return kind.Kind == workload["kind"] })]
		d := l.warnOnce(diag.ControllerFight, policy.Pos, policy.Name, "a %s can be admitted, and %s", kind.Kind, children[0])
		switch match := policy.Match; {
		case !covers(policy, kind) && children[0].Kind != podKind.Kind:
			d.Fix = "match " + kind.Kind + " too, so that it is denied itself, and set children: Trust"
		case !covers(policy, kind):
			d.Fix = "match Workload and read pod or containers, so that the " + kind.Kind + " itself is denied"
		case match.When != nil || match.LabelSelector != nil || match.Names != nil:
			d.Fix = "judge pod.metadata, which a workload and its Pods have in common, and not the workload's own metadata or its sender"
		default:
			d.Fix = "set children: Trust, so that what controllers make of a judged workload is not judged again"
		}
		attach(d, r, workload)
		return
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

// attach gives a warning an object as its witness, in the namespace and from the user of the request.
func attach(d *diag.Diagnostic, r *enumerate.Request, object sample.Object) {
	shown := *r
	shown.Written = object
	witness.Attach(&model.KindScope{}, d, &shown)
}
