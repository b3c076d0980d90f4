package check

import (
	"slices"
	"strings"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/runtime/ir"
)

var anyKind = []kind{newKind(kube.Schemaless(ir.Any, "", ir.Any), diag.Pos{})}

// holderOf gives the part of an object of one of the kinds that carries the
// annotation: a workload's pod template, or else the object itself.
func (c *checker) holderOf(object *celast.Node, kinds []kind) *celast.Node {
	var paths []string
	workloads := map[string][]string{}
	for _, k := range c.workloadsAmong(kinds) {
		path := strings.Join(k.PodPath, ".")
		if workloads[path] == nil {
			paths = append(paths, path)
		}
		workloads[path] = append(workloads[path], k.Group+"/"+k.Kind)
	}
	holder := celast.Dyn(object)
	for i, path := range paths {
		template := celast.Dyn(object).FindOr(strings.Split(path, "."), celast.Dyn(emptyMap))
		if i == 0 && !slices.ContainsFunc(kinds, func(k kind) bool { return len(k.facts.PodPath) == 0 }) {
			holder = template
			continue
		}
		holder = celast.If(isKindAmong(workloads[path]), template, holder)
	}
	return holder
}

// workloadsAmong returns the known kinds that have a pod template, and that one of the kinds covers.
func (c *checker) workloadsAmong(kinds []kind) []*kube.Kind {
	var found []*kube.Kind
	if slices.ContainsFunc(kinds, kind.isWildcard) {
		for _, name := range c.Catalog.GroupKinds() {
			if covers(kinds, name) {
				found = append(found, c.Catalog.Lookup(name.Group, "", name.Kind))
			}
		}
	} else {
		found = mapped(kinds, func(k kind) *kube.Kind { return k.facts })
	}
	return slices.DeleteFunc(found, func(k *kube.Kind) bool { return k == nil || len(k.PodPath) == 0 })
}

func isKindAmong(names []string) *celast.Node {
	return oneOf(celast.Snippet(`request.kind.group + "/" + request.kind.kind`), names)
}

// reasonIn gives the annotation's value, as an optional.
func reasonIn(holder *celast.Node) *celast.Node {
	return holder.Find("metadata", "annotations", ir.BreakGlassAnnotation)
}

// guardedParts are the parts of a resource on which the annotation cannot be forged.
// A Scale or an Eviction has metadata of its own, which nobody checks.
var guardedParts = []string{ir.MainResource, ir.EphemeralContainers, ir.Resize}

// brokenGlass returns the Exception for annotated objects, if the Environment has one.
func (c *checker) brokenGlass(kinds []kind, subject *celast.Node, on []string) []ir.Exception {
	if c.Settings.Environment.BreakGlass == nil {
		return nil
	}
	broken := reasonIn(c.holderOf(subject, kinds)).Call("hasValue")
	if slices.ContainsFunc(on, func(part string) bool { return !slices.Contains(guardedParts, part) }) {
		broken = celast.And(broken, oneOf(celast.Snippet(`request.?subResource.orValue("")`), guardedParts))
	}
	return []ir.Exception{{Name: "break-glass", Match: ir.Match{When: totalExpr(broken)}}}
}

// judgeOnceUnannotated keeps existing: Allow from passing the UPDATE that removes the annotation.
// The stored object was never judged, and a workload's new Pods would be.
func (c *checker) judgeOnceUnannotated(compiled *ir.Policy, kinds []kind) {
	wasJudged := celast.Not(reasonIn(c.holderOf(celast.Ident(ir.VarOldObject), kinds)).Call("hasValue"))
	for _, condition := range []**ir.Expr{&compiled.Unchanged, &compiled.FastPath.Untouched} {
		if *condition != nil {
			*condition = totalExpr(celast.And((*condition).Tree(), wasJudged), (*condition).Reads...)
		}
	}
}

// guardBreakGlass adds the two policies that the annotation needs: one says who may
// use it, and the other puts each use into the audit log.
func (c *checker) guardBreakGlass() {
	settings := c.Settings.Environment.BreakGlass
	if settings == nil {
		return
	}
	groups := make([]string, len(settings.Groups))
	for i, group := range settings.Groups {
		groups[i] = group.Value
	}
	holder := ir.Variable{Name: "holder", Expr: *totalExpr(c.holderOf(celast.Ident(ir.VarObject), anyKind))}
	oldHolder := ir.Variable{Name: "oldHolder", Expr: *totalExpr(c.holderOf(celast.Ident(ir.VarOldObject), anyKind))}
	reason := reasonIn(celast.Snippet("variables.holder"))
	policy := func(name string, action ir.Action, require *ir.Expr, message ir.Value, variables ...ir.Variable) ir.Policy {
		return ir.Policy{
			Name: name, Action: action, Kinds: irKinds(anyKind), On: guardedParts, Operations: []ir.Operation{ir.Create, ir.Update},
			Match:     ir.Match{ExcludeNamespaces: c.Settings.ExcludeNamespaces, When: totalExpr(reason.Call("hasValue"))},
			FastPath:  ir.FastPath{Compliant: totalExpr(celast.Not(reason.Call("hasValue")))},
			Variables: variables, Checks: []ir.Check{{On: guardedParts, Require: require, Message: message}},
		}
	}
	c.addGenerated(policy(ir.BreakGlassAudit, ir.Audit, totalExpr(celast.Literal(false)),
		ir.Value{Expr: totalExpr(celast.Snippet(`"break-glass: " + string(_0.orValue(""))`, reason))}, holder), settings.Pos)
	c.addGenerated(policy(ir.BreakGlassGuard, ir.Deny,
		totalExpr(c.mayUseBrokenGlass(groups), ir.Read{Root: ir.VarRequest, Path: ir.Fields("userInfo")}),
		ir.Value{Const: "only members of " + strings.Join(groups, ", ") + " may set the annotation " + ir.BreakGlassAnnotation +
			", or change what an object with it runs or holds; anyone may remove it"}, holder, oldHolder), settings.Pos)
}

// mayUseBrokenGlass is the condition on a request for an annotated object.
func (c *checker) mayUseBrokenGlass(groups []string) *celast.Node {
	object, holder, oldHolder := celast.Ident(ir.VarObject), celast.Snippet("variables.holder"), celast.Snippet("variables.oldHolder")
	// A ControllerRevision gets the annotations of its StatefulSet or DaemonSet.
	children := []string{"/Pod", "apps/ControllerRevision", "apps/ReplicaSet", "batch/Job"}
	makesChild := celast.And(isKindAmong(children), kube.HasOwner(object, nil), kube.ByWorkloadController())
	workloads := mapped(c.workloadsAmong(anyKind), func(k *kube.Kind) string { return k.Group + "/" + k.Kind })
	sameContent := celast.If(isKindAmong(workloads), celast.Equals(holder, oldHolder), sameExcept("metadata", "status"))
	return celast.Or(
		celast.Snippet("request.userInfo.?groups.orValue([]).exists(group, group in _0)", celast.Literal(groups)),
		makesChild,
		celast.And(celast.Snippet(`request.operation == "UPDATE"`), celast.Equals(reasonIn(holder), reasonIn(oldHolder)),
			celast.Or(sameContent, kube.ByController())))
}
