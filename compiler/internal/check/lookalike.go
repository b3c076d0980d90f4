package check

import (
	"slices"
	"strings"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// A Pod shows only its direct owner, so an Exception knows the Pods of a Deployment
// or CronJob by the name of their ReplicaSet or Job. This file refuses one that
// someone else creates under such a name, unless the rule judges it anyway.

// lookAlikes is what an Exception must keep others from creating.
type lookAlikes struct {
	descents []descent
	// severity is the gravest of the rules concerned, and deny is set if one always acts.
	severity ir.Severity
	deny     bool
}

// noteLookAlikes takes in that a rule's Exceptions reach Pods. judged tells the kinds
// that the rule judges as it would their Pods.
func (a *applied) noteLookAlikes(kinds []kind, severity ir.Severity, judged func(kube.GroupKind) bool) {
	severities := []ir.Severity{ir.Low, ir.Medium, ir.High}
	for _, e := range a.from {
		for _, d := range e.descents(kinds) {
			if d.root == d.Owner || judged(d.Owner) || e.picksAllNamedAsChild(d.Owner) {
				continue
			}
			if !slices.Contains(e.lookAlikes.descents, d) {
				e.lookAlikes.descents = append(e.lookAlikes.descents, d)
			}
			e.lookAlikes.deny = e.lookAlikes.deny || severity == ""
			if slices.Index(severities, severity) > slices.Index(severities, e.lookAlikes.severity) {
				e.lookAlikes.severity = severity
			}
		}
	}
}

func (e *exception) picksAllNamedAsChild(k kube.GroupKind) bool {
	return e.picks(k) && !slices.ContainsFunc(e.match.Names, func(glob ir.Glob) bool { return !strings.HasSuffix(string(glob), "*") })
}

// judgesAsPods reports whether the policy's verdict on that kind is the one that its Pods would get.
func (p *policy) judgesAsPods(envs []*kindEnv, wanted kube.GroupKind) bool {
	index := slices.IndexFunc(envs, func(v *kindEnv) bool { return v.kind.facts.GroupKind() == wanted })
	if index < 0 || !p.judgesEveryObject() {
		return false
	}
	return !slices.ContainsFunc(*envs[index].reads, func(read ir.Read) bool {
		inTemplate := read.Root == ir.VarObject && within(read.Path, envs[index].kind.facts.PodPath...)
		return !inTemplate && read.Root != ir.VarNamespace
	})
}

// refuseLookAlikes adds the policy that the Exception needs, if any.
func (e *exception) refuseLookAlikes() {
	if e.lookAlikes.descents == nil {
		return
	}
	guard := ir.Policy{
		Name: e.name + ".children.admitc.dev", Severity: e.lookAlikes.severity,
		On: []string{ir.MainResource}, Operations: []ir.Operation{ir.Create, ir.Update},
		Match: ir.Match{
			Namespaces: e.match.Namespaces, NamespaceSelector: e.match.NamespaceSelector,
			ExcludeNamespaces: slices.Concat(e.Settings.ExcludeNamespaces, e.match.ExcludeNamespaces),
		},
	}
	if e.lookAlikes.deny {
		guard.Severity, guard.Action = "", ir.Deny
	}
	var kinds []kind
	var alike []*celast.Node
	for _, d := range e.lookAlikes.descents {
		k := newKind(e.Catalog.Lookup(d.Owner.Group, "", d.Owner.Kind), e.written.Name.Pos)
		kinds, alike = append(kinds, k), append(alike, e.makesLookAlike(d, k))
	}
	guard.Kinds, guard.Exceptions = irKinds(kinds), e.brokenGlass(kinds, celast.Ident(ir.VarObject), guard.On)
	guard.Checks = []ir.Check{{
		On: guard.On, When: totalExpr(celast.Or(alike...)), Require: totalExpr(kube.ByWorkloadController()),
		Message: ir.Value{Const: "this name is that of a child of a workload which the Exception " + e.name +
			" covers, so its Pods would be excused too; choose another name, or change the workload"},
	}}
	e.addGenerated(guard, e.written.Name.Pos)
}

// makesLookAlike is the condition that a request gives Pods to an object of the kind
// which is named as a child. A Job's Pods are fixed when it is created.
func (e *exception) makesLookAlike(d descent, k kind) *celast.Node {
	object := celast.Ident(ir.VarObject)
	name, pattern := object.FindOr([]string{"metadata", "name"}, celast.Literal("")), globPattern(e.match.Names)
	alike := kube.NamedAsChild(d.root, pattern, name, podOf(object, k))
	changes := celast.Snippet(`request.operation == "CREATE"`)
	if k.facts.Scale {
		alike = celast.Or(alike, kube.NamedAsChild(d.root, pattern, name, object))
		changes = celast.Or(changes, celast.Not(celast.Equals(podOf(object, k), podOf(celast.Ident(ir.VarOldObject), k))))
	}
	if e.picks(d.Owner) {
		alike = celast.And(alike, celast.Not(fits(name, e.match.Names)))
	}
	return celast.And(celast.Snippet("request.kind.kind == _0", celast.Literal(d.Owner.Kind)), alike, changes)
}
