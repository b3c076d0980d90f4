package kyverno

import (
	"slices"
	"strings"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/internal/frontend/dialect"
	"admitc.dev/admitc/compiler/spec"
)

var (
	podControllers = []dialect.Kind{
		{Group: "apps", Name: "DaemonSet"}, {Group: "apps", Name: "Deployment"}, {Group: "apps", Name: "ReplicaSet"}, {Group: "apps", Name: "StatefulSet"},
		{Group: "batch", Name: "CronJob"}, {Group: "batch", Name: "Job"}, {Name: "ReplicationController"},
	}
)

func controllersWhere(wanted func(kind string) bool) (kinds []dialect.Kind) {
	for _, kind := range podControllers {
		if wanted(kind.Name) {
			kinds = append(kinds, kind)
		}
	}
	return kinds
}

// mutable leaves out the controllers that other controllers write. A Deployment
// whose ReplicaSet is changed makes another, and their Pods are mutated anyway.
func mutable(controllers []dialect.Kind) []dialect.Kind {
	return controllersWhere(func(kind string) bool {
		return kind != "ReplicaSet" && slices.ContainsFunc(controllers, func(k dialect.Kind) bool { return k.Name == kind })
	})
}

// controllers returns the kinds that the policy's rules for Pods are extended to. One rule can turn that off for all.
func (p classicPolicy) controllers(d spec.Document) []dialect.Kind {
	for _, r := range p.Rules {
		patchesByPath := func(m mutation) bool { return m.JSONPatch.Given() }
		if r.Generate != nil || r.Mutate != nil && (patchesByPath(*r.Mutate) || slices.ContainsFunc(r.Mutate.ForEach, patchesByPath)) {
			return nil
		}
		for _, f := range slices.Concat(r.Match.filters(), r.Exclude.filters()) {
			s := f.Resources
			if s.Name != "" || len(s.Names) > 0 || s.Selector != nil || s.Annotations != nil || len(s.Kinds) > 1 && f.namesPod() {
				return nil
			}
		}
	}
	named := d.Annotation("pod-policies.kyverno.io/autogen-controllers")
	return controllersWhere(func(kind string) bool {
		return !named.Given() || named.Value == "all" || slices.Contains(strings.Split(named.Value, ","), kind)
	})
}

func (f filter) namesPod() bool {
	return slices.ContainsFunc(f.Resources.Kinds, func(kind spec.Text) bool { return parseKind(kind.Value).name == "Pod" })
}

// isForPods reports whether Kyverno generates rules for controllers from this one.
func (r rule) isForPods() bool {
	excluded := r.Exclude.filters()
	return slices.ContainsFunc(r.Match.filters(), filter.namesPod) &&
		(slices.ContainsFunc(excluded, filter.namesPod) || !slices.ContainsFunc(excluded, func(f filter) bool { return len(f.Resources.Kinds) > 0 }))
}

// A shift says whether object.FIELD.NEXT is read from the pod template. NEXT may be empty.
type shift func(field, next string) bool

func shiftsAlways(field, _ string) bool { return field == "spec" || field == "metadata" }

func shiftsUnlessNamespace(field, next string) bool {
	return shiftsAlways(field, next) && next != "namespace"
}

func shiftsInMutation(field, next string) bool {
	return field == "spec" || field == "metadata" && (next == "labels" || next == "annotations")
}

// podOf is CEL for the Pod or pod template in an object. The checker's own pod is in the old object on DELETE.
func podOf(object *celast.Node, deletes bool) *celast.Node {
	if object.IsIdent("object") && !deletes {
		return celast.Ident("pod")
	}
	return celast.Snippet(`request.kind.kind == "Pod" ? _0 : request.kind.kind == "CronJob" ? _0.spec.jobTemplate.spec.template : _0.spec.template`, object)
}

// toPodTemplate rewrites CEL as Kyverno does for controllers. It replaces text there, and so leaves object.?spec alone.
func toPodTemplate(shifts shift, deletes bool) func(*celast.Node) *celast.Node {
	isPlain := func(n *celast.Node) bool { return n.Kind == celast.SelectKind && !n.Optional }
	isOfObject := func(n *celast.Node, bound celast.Bound) bool {
		return isPlain(n) && (n.Target.IsIdent("object") || n.Target.IsIdent("oldObject")) && !bound.Has(n.Target.Name)
	}
	return func(tree *celast.Node) *celast.Node {
		return celast.Rewrite(celast.Avoiding(lenientOrValue(tree), "pod", "request"), func(n *celast.Node, bound celast.Bound) *celast.Node {
			switch {
			case isPlain(n) && isOfObject(n.Target, bound):
				if !shifts(n.Target.Name, n.Name) {
					return n
				}
				return podOf(n.Target.Target, deletes).Select(n.Target.Name, n.Name)
			case isOfObject(n, bound) && shifts(n.Name, ""):
				return podOf(n.Target, deletes).Select(n.Name)
			}
			return nil
		})
	}
}
