package check

import (
	"slices"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/internal/celflow"
	"admitc.dev/admitc/compiler/runtime/ir"
	"admitc.dev/admitc/compiler/spec"
)

// fastPath works out ir.FastPath, at the context that the policy's checks were compiled in.
func (p *policy) fastPath(compiled *ir.Policy, at *exprContext) (fast ir.FastPath) {
	if p.matches(ir.Delete) || p.matches(ir.Connect) || len(p.Inventory) > 0 {
		return fast
	}
	if compiled.Unchanged != nil {
		fast.Untouched = totalExpr(untouched(at))
	}
	// Only a built-in kind is sure to be as its schema says, and so to have a pod that can be read.
	var scopes []celflow.Scope
	isBuiltin := !slices.ContainsFunc(at.envs, func(v *kindEnv) bool { return !v.kind.facts.Builtin })
	if isBuiltin {
		scopes = mapped(at.envs, func(v *kindEnv) celflow.Scope { return v.scope })
	}
	usable := func(condition *celast.Node) (*celast.Node, bool) {
		inlined, fits := p.inlinedIfSmall(condition)
		return inlined, fits && isSeenWhenMatching(inlined) && (isBuiltin || !inlined.Uses(namePod, nameContainers))
	}
	complies := celast.And(mapped(p.Checks, func(check spec.Check) *celast.Node {
		if condition, ok := usable(p.asCondition(check, at)); ok {
			return condition
		}
		return celast.Literal(false)
	})...)
	if p.Match.When.Given() {
		when, ok := usable(p.parse(p.Match.When))
		if !ok {
			return fast
		}
		complies = celast.If(when, complies, celast.Literal(true))
	}
	if surely := celflow.Surely(complies, ir.MaxFastText, scopes...); !surely.IsBool(false) {
		fast.Compliant = totalExpr(celast.Substitute(surely, at.bindings))
	}
	return fast
}

// asCondition gives a condition under which a check finds no offender in the main resource.
func (p *policy) asCondition(check spec.Check, at *exprContext) *celast.Node {
	if !check.Require.Given() {
		return celast.Literal(false)
	}
	condition := p.parse(check.Require)
	if check.When.Given() {
		condition = celast.If(p.parse(check.When), condition, celast.Literal(true))
	}
	if !check.ForEach.Given() {
		return condition
	}
	reported := len(p.List)
	loops, _ := p.loops(check, at)
	p.List = p.List[:reported]
	item, key := celast.Ident(ir.VarItem), celast.Ident(nameKey)
	for _, loop := range slices.Backward(loops) {
		if loop.overMap {
			condition = loop.whole.Call("all", key, celast.Substitute(condition, map[string]*celast.Node{ir.VarItem: loop.whole.Index(key)}))
			continue
		}
		selected := celast.Substitute(loop.filter, map[string]*celast.Node{"c": item})
		condition = loop.whole.Call("all", celast.Ident(ir.VarItem), celast.Or(celast.Not(selected), condition))
	}
	return celast.Substitute(condition, map[string]*celast.Node{nameJudged: celast.Ident(nameContainers), nameSubject: celast.Ident(ir.VarObject)})
}

// isSeenWhenMatching reports whether a match condition of the API server sees all that the expression reads. It has
// no namespace, and it has the kind and resource as they were sent, which may be of another group or version.
func isSeenWhenMatching(n *celast.Node) bool {
	if n.Uses(ir.VarNamespace, ir.VarAuthorizer) {
		return false
	}
	scope := celflow.Scope{Names: map[string]celflow.Shape{ir.VarRequest: celflow.At(celflow.Request)}}
	return !slices.ContainsFunc(celflow.Analyze(n, scope).Reads, func(read ir.Read) bool {
		return len(read.Path) == 0 || within(read.Path, "resource") || within(read.Path, "kind") && !within(read.Path, "kind", "kind")
	})
}

// untouched is the condition that an UPDATE leaves alone each field at the top of the object, or of its metadata,
// in which unchanged compares something.
func untouched(at *exprContext) *celast.Node {
	var tops outline
	for _, v := range at.envs {
		paths := [][]string{}
		if v.kind.hasPod() {
			paths = append(paths, append(slices.Clone(v.kind.facts.PodPath), "spec"))
		}
		for _, read := range slices.Concat(*v.reads, *v.needed) {
			if read.Root == ir.VarObject {
				paths = append(paths, read.Path.Pattern())
			}
		}
		for _, path := range paths {
			depth := 1
			if len(path) > 0 && path[0] == "metadata" {
				depth = 2
			}
			if items := slices.Index(path, ir.Any); items >= 0 {
				depth = min(depth, items)
			}
			tops.add(ir.Read{Path: ir.Fields(path[:min(depth, len(path))]...)}, v.kind, 0)
		}
	}
	return tops.same(celast.Ident(ir.VarObject), celast.Ident(ir.VarOldObject))
}
