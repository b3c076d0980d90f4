package check

import (
	"fmt"
	"slices"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// Names that the compiler's own expressions use. No spec can spell them.
const (
	// nameSubject is the new object, or the old one on DELETE.
	nameSubject = "@subject"
	// nameJudged is containers, or on that subresource the added ephemeral ones.
	nameJudged        = "@judged"
	nameOldPod        = "@oldPod"
	nameOldContainers = "@oldContainers"
)

// variables are those of one compiled policy: the spec's, and before them the
// ones that stand for pod and the like.
type variables struct {
	declared []string
	all      []ir.Variable
}

// newVariables gives the context its bindings, and compiles the spec's variables there.
func (p *policy) newVariables(at *exprContext, onScale bool) *variables {
	vars := &variables{declared: p.declared}
	at.define = func(name string, value *celast.Node) *celast.Node {
		return vars.define(fmt.Sprint(name, len(vars.all)+1), value)
	}
	object, old := celast.Ident(ir.VarObject), celast.Ident(ir.VarOldObject)
	subject := object
	switch {
	case onScale && !p.Semantics.ScaleByKind:
		// A Scale of 0 has an empty spec.
		const scaled = `{"metadata": dyn(_0.metadata), "spec": dyn({"replicas": _0.?spec.?replicas.orValue(0)})}`
		subject = vars.define("scaled", celast.Snippet(scaled, object))
		at.bindings[ir.VarObject], at.bindings[ir.VarOldObject] = subject, vars.define("oldScaled", celast.Snippet(scaled, old))
	case p.matches(ir.Delete):
		subject = vars.define("subject", celast.Snippet(`request.operation == "DELETE" ? _1 : _0`, object, old))
	}
	at.bindings[nameSubject] = subject
	for _, v := range at.envs {
		v.scope.Names[nameSubject], v.scope.Names[nameJudged] = v.scope.Names[ir.VarObject], v.scope.Names[nameContainers]
	}
	if kinds := mapped(at.envs, func(v *kindEnv) kind { return v.kind }); slices.ContainsFunc(kinds, kind.hasPod) {
		vars.definePod(at.bindings, subject, kinds)
	}
	for _, name := range p.declared {
		if definition := p.shared[name]; definition != nil {
			// What a variable reads counts where it is used, and so does a guard.
			own := at.derive()
			own.compiled, own.envs = new([]*celast.Node), nil
			expr, _ := own.compile(definition)
			vars.all = append(vars.all, ir.Variable{Name: name, Expr: *expr})
		}
	}
	return vars
}

func (v *variables) definePod(bindings map[string]*celast.Node, subject *celast.Node, kinds []kind) {
	bindings[namePod] = v.define("pod", podOfAny(subject, kinds))
	bindings[nameOldPod] = v.define("oldPod", podOfAny(celast.Ident(ir.VarOldObject), kinds))
	bindings[nameContainers] = v.define("containers", containersOf(bindings[namePod]))
	bindings[nameOldContainers] = v.define("oldContainers", containersOf(bindings[nameOldPod]))
	bindings[nameJudged] = bindings[nameContainers]
	if slices.ContainsFunc(kinds, kind.mayBePod) {
		bindings[nameJudged] = v.define("judgedContainers", celast.Snippet(`
			request.?subResource.orValue("") == "ephemeralcontainers"
			? object.spec.?ephemeralContainers.orValue([]).filter(c,
				!oldObject.spec.?ephemeralContainers.orValue([]).exists(old, old.name == c.name))
			: _0`, bindings[nameContainers]))
	}
}

// podOfAny gives the pod of an object of any of the kinds.
func podOfAny(object *celast.Node, kinds []kind) *celast.Node {
	var choices []*celast.Node
	names := map[string][]string{}
	for _, k := range kinds {
		choice := podOf(object, k)
		if names[choice.String()] == nil {
			choices = append(choices, choice)
		}
		names[choice.String()] = append(names[choice.String()], k.Kind.Kind)
	}
	// The path of the most kinds needs no test, unless a wildcard could not be named.
	slices.SortStableFunc(choices, func(a, b *celast.Node) int {
		weight := func(choice *celast.Node) int {
			if slices.Contains(names[choice.String()], ir.Any) {
				return len(kinds) + 1
			}
			return len(names[choice.String()])
		}
		return weight(b) - weight(a)
	})
	pod := choices[0]
	for _, choice := range choices[1:] {
		pod = celast.If(celast.Snippet("request.kind.kind in _0", celast.Literal(names[choice.String()])), choice, pod)
	}
	return pod
}

// define adds a variable under a name that the spec has left free, and returns
// a reference to it.
func (v *variables) define(name string, definition *celast.Node) *celast.Node {
	if definition.Kind == celast.IdentKind {
		return definition
	}
	for slices.Contains(v.declared, name) {
		name += "_"
	}
	v.all = append(v.all, ir.Variable{Name: name, Expr: *totalExpr(definition)})
	return celast.Ident(ir.VarVariables).Select(name)
}

// used returns the variables that the expressions need, in their order.
func (v *variables) used(exprs []*celast.Node) []ir.Variable {
	needed := map[string]bool{}
	need := func(n *celast.Node) bool {
		if name, isVariable := variableName(n); isVariable {
			needed[name] = true
		}
		return true
	}
	celast.List(exprs...).Walk(need)
	for _, variable := range slices.Backward(v.all) {
		if needed[variable.Name] {
			variable.Expr.Tree().Walk(need)
		}
	}
	return slices.DeleteFunc(v.all, func(variable ir.Variable) bool { return !needed[variable.Name] })
}
