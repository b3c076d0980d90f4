package check

import (
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/effects"
	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// This file lets Exceptions, and children: Trust, reach what controllers make of a
// workload. Its expressions state no read of the user, since recognising a
// controller must not change what existing and onUpdate do.

var ownerReferences = ir.Fields("metadata", "ownerReferences")

// descent is one way in which an object comes from a workload that an Exception picks.
type descent struct {
	kube.Lineage
	// root is the picked workload: the owner, or the owner's owner.
	root kube.GroupKind
}

// descents returns those that end in one of the kinds. There are none unless the
// Exception picks by what a child's owner reference shows too.
func (e *exception) descents(kinds []kind) []descent {
	if e.written.Match.When.Given() || e.match.LabelSelector != nil {
		return nil
	}
	var found []descent
	for _, lineage := range kube.Lineages {
		if !covers(kinds, lineage.Child) || (e.picks(lineage.Child) && len(e.match.Names) == 0) {
			continue
		}
		if e.picks(lineage.Owner) {
			found = append(found, descent{lineage, lineage.Owner})
		}
		for _, above := range kube.Lineages {
			if above.Child == lineage.Owner && e.picks(above.Owner) {
				found = append(found, descent{lineage, above.Owner})
			}
		}
	}
	return found
}

func (e *exception) picks(k kube.GroupKind) bool { return len(e.kinds) == 0 || covers(e.kinds, k) }

func covers(kinds []kind, wanted kube.GroupKind) bool {
	return slices.ContainsFunc(kinds, func(k kind) bool { return k.Covers(wanted.Group, wanted.Kind) })
}

func (s *exprContext) kinds() []kind { return mapped(s.envs, func(v *kindEnv) kind { return v.kind }) }

// forChildren returns the Exception as it holds for the controllers' requests for children.
func (e *exception) forChildren(at *exprContext, specKind string) (ir.Exception, bool) {
	descents := e.descents(at.kinds())
	if descents == nil {
		return ir.Exception{}, false
	}
	compiled := ir.Exception{Name: e.name + "/children", Written: &e.about, Match: e.match, ItemsOnly: e.written.Items.Given()}
	compiled.Match.Names = nil
	compiled.Kinds = childKinds(at.kinds(), mapped(descents, func(d descent) kube.Lineage { return d.Lineage }))
	for _, operation := range e.written.Match.Operations {
		compiled.Operations = append(compiled.Operations, ir.Operation(operation.Value))
	}
	// Only a policy on DELETE has another subject, and many controllers delete.
	subject, sender := celast.Ident(ir.VarObject), kube.ByWorkloadController()
	if deleted := at.bindings[nameSubject]; deleted != nil && !deleted.IsIdent(ir.VarObject) {
		subject, sender = deleted, kube.ByController()
		*at.compiled = append(*at.compiled, subject)
	}
	holds := func(root string, object *celast.Node) *ir.Expr {
		// The label with the template's hash is read too. It is left out, since a
		// mutation that changed it would take the Pod from its owner anyway.
		return totalExpr(kube.HasOwner(object, celast.And(e.ownerFits(descents, object), sender)), ir.Read{Root: root, Path: ownerReferences})
	}
	compiled.Match.When = holds(ir.VarObject, subject)
	if specKind == mutationKind {
		compiled.Match.WhenStored = holds(ir.VarOldObject, celast.Ident(ir.VarOldObject))
	}
	return compiled, true
}

// childKinds returns the lineages' children, or nil if a rule has no other kinds.
func childKinds(ruleKinds []kind, lineages []kube.Lineage) []ir.Kind {
	var kinds []ir.Kind
	for _, lineage := range lineages {
		if child := (ir.Kind{Group: lineage.Child.Group, Kind: lineage.Child.Kind}); !slices.Contains(kinds, child) {
			kinds = append(kinds, child)
		}
	}
	if slices.ContainsFunc(ruleKinds, func(k kind) bool { return !slices.Contains(kinds, ir.Kind{Group: k.Group, Kind: k.Kind.Kind}) }) {
		return kinds
	}
	return nil
}

// ownerFits is the condition on the owner reference of a child, which is object.
func (e *exception) ownerFits(descents []descent, object *celast.Node) *celast.Node {
	name, pattern := celast.Snippet("owner.name"), globPattern(e.match.Names)
	var owners []string
	var terms []*celast.Node
	for _, d := range descents {
		if d.root == d.Owner {
			owners = append(owners, d.Owner.Kind)
		} else {
			terms = append(terms, celast.And(ownerIs(d.Owner.Kind), kube.NamedAsChild(d.root, pattern, name, object)))
		}
	}
	if owners != nil {
		terms = slices.Insert(terms, 0, celast.And(ownerIs(owners...), fits(name, e.match.Names)))
	}
	return celast.Or(terms...)
}

func ownerIs(kinds ...string) *celast.Node { return oneOf(celast.Snippet("owner.kind"), kinds) }

func oneOf(value *celast.Node, constants []string) *celast.Node {
	if len(constants) == 1 {
		return celast.Equals(value, celast.Literal(constants[0]))
	}
	return celast.In(value, celast.Literal(constants))
}

// fits tests a name against globs, of which none stands for any name.
func fits(name *celast.Node, globs []ir.Glob) *celast.Node {
	switch {
	case len(globs) == 0:
		return celast.Literal(true)
	case slices.ContainsFunc(globs, func(glob ir.Glob) bool { return strings.Contains(string(glob), "*") }):
		return name.Call("matches", celast.Literal("^("+globPattern(globs)+")$"))
	}
	return oneOf(name, mapped(globs, func(glob ir.Glob) string { return string(glob) }))
}

func globPattern(globs []ir.Glob) string {
	if len(globs) == 0 {
		return ".*"
	}
	return strings.Join(mapped(globs, func(glob ir.Glob) string {
		return strings.ReplaceAll(regexp.QuoteMeta(string(glob)), `\*`, ".*")
	}), "|")
}

// storedChild is the condition that the stored object is a child which one of the
// Exceptions covers as a whole when its controller asks. It is false if there is none.
func (a *applied) storedChild(k kind) *celast.Node {
	old := celast.Ident(ir.VarOldObject)
	namespace := old.FindOr([]string{"metadata", "namespace"}, celast.Literal(""))
	var terms []*celast.Node
	for i, e := range a.from {
		descents := e.descents([]kind{k})
		if descents == nil || a.compiled[i].ItemsOnly || slices.Contains(a.from[:i], e) {
			continue
		}
		term := celast.And(fits(namespace, e.match.Namespaces), namespaceMeets(e.match.NamespaceSelector))
		if len(e.match.ExcludeNamespaces) > 0 {
			term = celast.And(term, celast.Not(fits(namespace, e.match.ExcludeNamespaces)))
		}
		terms = append(terms, celast.And(kube.HasOwner(old, e.ownerFits(descents, old)), term))
	}
	return celast.Or(terms...)
}

func namespaceMeets(selector *metav1.LabelSelector) *celast.Node {
	return celast.And(mapped(effects.Requirements(selector), func(r metav1.LabelSelectorRequirement) *celast.Node {
		label := celast.Ident(ir.VarNamespace).Find("metadata", "labels", r.Key)
		holds := label.Call("hasValue")
		if len(r.Values) > 0 {
			holds = celast.And(holds, oneOf(label.Call("orValue", celast.Literal("")), r.Values))
		}
		if r.Operator == metav1.LabelSelectorOpNotIn || r.Operator == metav1.LabelSelectorOpDoesNotExist {
			return celast.Not(holds)
		}
		return holds
	})...)
}

// sparingChildren makes the steps that run on every UPDATE run as IfChanged on an
// excused child, which any edit by its user would otherwise mutate after all.
func (d *draft) sparingChildren(steps []ir.Step, isChild *celast.Node) []ir.Step {
	if isChild.IsBool(false) {
		return steps
	}
	var split []ir.Step
	for _, step := range steps {
		if step.Gate != "" || step.Needs != ir.NewMatches || slices.ContainsFunc(step.Edits, func(e ir.Edit) bool { return e.Op.Restores() }) {
			split = append(split, step)
			continue
		}
		state, reads := celast.Literal(true), append(effects.Reads(step.Stored), ir.Read{Root: ir.VarOldObject, Path: ownerReferences})
		if step.Stored != nil {
			state = step.Stored.Tree()
		}
		gated := step
		step.Stored = totalExpr(celast.And(state, celast.Not(isChild)), reads...)
		gated.Stored, gated.Gate = totalExpr(celast.And(state, isChild), reads...), ir.TargetChanged
		if (&update{draft: d, created: step}).inTemplate() {
			gated.Gate = ir.TemplateChanged
		}
		split = append(split, step, gated)
	}
	return split
}

// trustedChildren returns what children: Trust lets through: a controller's CREATE
// of a child whose owner the policy has judged.
func (p *policy) trustedChildren(kinds []kind) []ir.Exception {
	setting := p.Settings.Environment.Children
	if own := p.Settings.Environment.Policies[p.name].Children; own.Given() {
		setting = own
	} else if p.Children.Given() {
		setting = p.Children
	}
	if setting.Value != "Trust" {
		return nil
	}
	if !p.judgesEveryObject() {
		if setting.Pos != p.Settings.Environment.Children.Pos {
			p.Warnf(diag.Ineffective, setting.Pos, "children: Trust does not apply to %s: with names, a labelSelector or when, "+
				"or without both CREATE and UPDATE, a child's owner may not have been judged", p.name).Names = []string{p.name}
		}
		return nil
	}
	trusted := slices.DeleteFunc(slices.Clone(kube.Lineages), func(l kube.Lineage) bool { return !covers(kinds, l.Owner) || !covers(kinds, l.Child) })
	if len(trusted) == 0 {
		return nil
	}
	owned := kube.HasOwner(celast.Ident(ir.VarObject), ownerIs(mapped(trusted, func(l kube.Lineage) string { return l.Owner.Kind })...))
	return []ir.Exception{{
		Name: ir.TrustedChildren, Kinds: childKinds(kinds, trusted), Operations: []ir.Operation{ir.Create},
		Match: ir.Match{When: totalExpr(celast.And(owned, kube.ByWorkloadController()))},
	}}
}

// judgesEveryObject reports whether the policy sees each state of each object of
// its kinds, in the namespaces that it matches.
func (p *policy) judgesEveryObject() bool {
	return len(p.Match.Names) == 0 && p.Match.LabelSelector == nil && !p.Match.When.Given() && p.matches(ir.Create) && p.matches(ir.Update)
}
