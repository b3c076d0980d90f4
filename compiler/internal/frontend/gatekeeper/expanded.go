package gatekeeper

import (
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/internal/frontend/dialect"
	"admitc.dev/admitc/compiler/runtime/ir"
	"admitc.dev/admitc/compiler/spec"
)

// judging rewrites a constraint's policy, so that it meets the workloads and sees the objects that they expand to.
func (e expansion) judging(p spec.Policy) spec.Policy {
	at, object := p.Name.Pos, celast.Snippet("variables.expandedObject")
	standIns := map[string]*celast.Node{
		ir.VarObject: object, ir.VarOldObject: celast.Dyn(celast.Literal(nil)), ir.VarRequest: celast.Snippet("variables.expandedRequest"),
	}
	rebind := func(text spec.Text, around func(*celast.Node) *celast.Node) spec.Text {
		if !text.Given() {
			return text
		}
		parsed, _ := text.Parse() // the template's check has parsed it
		return spec.CEL(around(celast.Substitute(parsed, standIns)), text.Pos)
	}
	asItIs := func(n *celast.Node) *celast.Node { return n }
	preface := "[Implied by " + e.from.Name().Value + "] "

	variables := []spec.Variable{
		{Name: spec.Text{Value: "expandedObject", Pos: at}, Expression: spec.CEL(e.object(), at)},
		{Name: spec.Text{Value: "expandedRequest", Pos: at}, Expression: spec.CEL(e.request(), at)},
	}
	for _, variable := range p.Variables {
		variables = append(variables, spec.Variable{Name: variable.Name, Expression: rebind(variable.Expression, asItIs)})
	}
	p.Variables, p.Checks = variables, slices.Clone(p.Checks)
	for i := range p.Checks {
		c := &p.Checks[i]
		c.Require = rebind(c.Require, asItIs)
		c.Violations = rebind(c.Violations, func(n *celast.Node) *celast.Node {
			return celast.Snippet("dyn(_0).map(message, _1 + string(message))", n, celast.Literal(preface))
		})
		if c.Message != nil && c.Message.CEL != nil {
			computed := rebind(*c.Message.CEL, func(n *celast.Node) *celast.Node { return celast.Add(celast.Literal(preface), n) })
			c.Message = &spec.Value{Pos: c.Message.Pos, CEL: &computed}
		} else if c.Message != nil {
			c.Message = &spec.Value{Pos: c.Message.Pos, Scalar: preface + c.Message.Scalar.(string)}
		}
	}

	selected := celast.And(celast.Ident(ir.VarObject).Has(e.template...), selects(p.Match, object))
	if p.Match.When.Given() {
		p.Match.When = rebind(p.Match.When, func(n *celast.Node) *celast.Node { return celast.And(selected, n) })
	} else {
		p.Match.When = spec.CEL(selected, at)
	}
	p.Match.Kinds, p.Match.Names, p.Match.LabelSelector = kindTexts(e.kinds), nil, nil
	p.Match.Operations = []spec.Text{{Value: string(ir.Create), Pos: at}, {Value: string(ir.Update), Pos: at}}
	if e.action.Given() {
		p.Severity, p.Action = spec.Text{}, spec.Text{Value: strings.Replace(e.action.Value, "dryrun", string(ir.Audit), 1), Pos: e.action.Pos}
	}
	return p
}

func (e expansion) objectName() *celast.Node {
	return celast.Snippet(`object.?metadata.?name.orValue("") + _0`, celast.Literal(e.suffix))
}

// object is the template with a kind, a name and the workload's namespace.
func (e expansion) object() *celast.Node {
	return celast.Snippet(`dyn({"apiVersion": dyn(_0), "kind": dyn(_1), ?"spec": _2.?spec, "metadata": dyn({
		"name": dyn(_3), ?"namespace": object.?metadata.?namespace, ?"labels": _2.?metadata.?labels, ?"annotations": _2.?metadata.?annotations})})`,
		celast.Literal(schema.GroupVersion{Group: e.made.Group, Version: e.made.Version}.String()), celast.Literal(e.made.Kind),
		celast.Ident(ir.VarObject).Select(e.template...), e.objectName())
}

// request creates the object for nobody, since the workload's author does not send it.
func (e expansion) request() *celast.Node {
	return celast.Snippet(`dyn({"operation": dyn("CREATE"), "kind": dyn({"group": _0, "version": _1, "kind": _2}), "name": dyn(_3),
		"resource": dyn({"group": "", "version": "", "resource": ""}), "userInfo": dyn({}), ?"namespace": request.?namespace})`,
		celast.Literal(e.made.Group), celast.Literal(e.made.Version), celast.Literal(e.made.Kind), e.objectName())
}

// selects tests an object by the name and the labelSelector of a match.
func selects(match spec.Match, object *celast.Node) *celast.Node {
	var terms []*celast.Node
	for _, name := range match.Names {
		pattern := "^" + strings.ReplaceAll(regexp.QuoteMeta(name.Value), `\*`, ".*") + "$"
		terms = append(terms, object.Select("metadata", "name").Call("matches", celast.Literal(pattern)))
	}
	return celast.And(append(terms, dialect.Selects(match.LabelSelector, dialect.LabelsOf(object)))...)
}
