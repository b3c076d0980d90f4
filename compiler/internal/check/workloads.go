package check

import (
	"slices"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/effects"
	"admitc.dev/admitc/compiler/runtime/ir"
	"admitc.dev/admitc/compiler/spec"
)

// addWorkloads puts the Environment's custom workloads into the catalog.
func (c *checker) addWorkloads() {
	for _, written := range c.Settings.Environment.Workloads {
		var found []kind
		var path spec.Path
		if !c.passes(func() {
			found = c.kinds([]spec.Text{written.Kind}, false, spec.Semantics{})
			path, _ = c.parsePath(written.Template)
		}) {
			continue
		}
		if len(found) != 1 || found[0].isWildcard() {
			c.Errorf(diag.Spec, written.Kind.Pos, "a workload is one custom kind, such as argoproj.io/Rollout")
			continue
		}
		if path.Root != spec.ObjectRoot || slices.ContainsFunc(path.Segments, func(s spec.Segment) bool { return s.Selector }) {
			c.Errorf(diag.Spec, written.Template.Pos, "template is the fields that lead to the one pod template, such as spec.template")
			continue
		}
		k, template := found[0], mapped(path.Segments, func(s spec.Segment) string { return s.Field })
		if err := c.Catalog.AddWorkload(k.Group, k.Version, k.Kind.Kind, template); err != nil {
			c.Errorf(diag.Spec, written.Kind.Pos, "%s cannot be a workload: %v", written.Kind.Value, err)
		}
	}
}

// A custom workload may have no template, as when a Rollout takes that of a Deployment.
// Steps then create none, and checks do not ask for one.
func (k kind) mayLackTemplate() bool { return k.hasPod() && !k.facts.Builtin }

// requireTemplate holds back a step that would write into a template that is not there.
func (d *draft) requireTemplate() {
	template := d.kind.podPath()
	if !d.kind.mayLackTemplate() || len(d.each) > 0 || len(d.whole) <= len(template) || !within(d.whole, template.Pattern()...) {
		return
	}
	// Every step inside the template has this condition, so only a write of the template as
	// a whole can change it. Those are the writes that overlap a field which templates lack.
	read := ir.Read{Root: ir.VarObject, Path: template.Join(ir.Segment{Field: "kind"}), Shallow: true}
	d.structural = append(d.structural, *totalExpr(celast.Ident(ir.VarObject).Has(template.Pattern()...), read))
}

// excuseMissingTemplates spares the checks that read the template of a workload which has none.
func excuseMissingTemplates(compiled *ir.Policy, at *exprContext) {
	for _, v := range at.envs {
		template := v.kind.podPath()
		inTemplate := func(read ir.Read) bool {
			return read.Root == ir.VarObject && len(read.Path) > len(template) && within(read.Path, template.Pattern()...)
		}
		excuse, excused := ir.Excuse{Exception: len(compiled.Exceptions), Items: *totalExpr(celast.Literal(true))}, false
		for i := range compiled.Checks {
			if check := &compiled.Checks[i]; v.kind.mayLackTemplate() && check.Loops == nil && slices.ContainsFunc(effects.CheckReads(*check), inTemplate) {
				check.Excuses, excused = append(slices.Clip(check.Excuses), excuse), true
			}
		}
		if excused {
			absent, _ := at.emit(celast.Not(celast.Ident(nameSubject).Has(template.Pattern()...)))
			absent.Total = true
			compiled.Exceptions = append(compiled.Exceptions, ir.Exception{
				Name: "no-template", Kinds: []ir.Kind{v.kind.Kind}, Match: ir.Match{When: absent}, ItemsOnly: true,
			})
		}
	}
}
