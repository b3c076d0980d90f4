package lint

import (
	"slices"

	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/effects"
	"admitc.dev/admitc/compiler/internal/prove/enumerate"
	"admitc.dev/admitc/compiler/internal/prove/model"
	"admitc.dev/admitc/compiler/internal/prove/place"
	"admitc.dev/admitc/compiler/internal/prove/sample"
	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// warnOfMutatedChildren looks for a mutation that fails on a child, or changes a label by which its owner may select it.
func (l *linter) warnOfMutatedChildren() {
	for _, ks := range l.model.Scopes {
		isChild := slices.ContainsFunc([]ir.Kind{podKind, replicaSetKind}, ks.Name.Overlaps)
		if !isChild || ks.Subresource != ir.MainResource {
			continue
		}
		for _, s := range ks.Create.Steps {
			relabels := slices.ContainsFunc(s.AllWrites, func(w *model.Write) bool { return w.Verb != effects.Fills && w.Path.Overlaps(place.LabelsPath) })
			if relabels || slices.ContainsFunc(s.Exprs(), func(expr *ir.Expr) bool { return !expr.Total }) {
				l.findMutatedChild(s)
			}
		}
	}
}

func (l *linter) findMutatedChild(s *model.Step) {
	admitter := l.admitter([]ir.Mutation{s.Owner().Mutation.Mutation})
	v := &enumerate.Survey{KindScope: l.model.NewScope(podKind, ir.MainResource, nil), Guessing: true}
	v.AddStep(s)
	for r := range v.Space().Fitting(s.Rule.Match) {
		// The keys may be computed, so those that the step adds are given another value first.
		pod := ir.Clone(r.Written)
		for key := range (ir.Value{Const: ask(admitter, r, r.Written).Object}).Part("metadata", "labels").Fields() {
			if (ir.Value{Const: pod}).Part("metadata", "labels", key).IsAbsent() {
				sample.With(pod, []string{"metadata", "labels", key}, "own")
			}
		}
		labels, _ := ir.Value{Const: pod}.Part("metadata", "labels").Const.(sample.Object)
		delete(labels, kube.TemplateHashLabel) // the controller's to set
		workload := l.workloadOf(deploymentKind, pod, true)
		children := ask(admitter, r, workload).Children
		if len(children) == 0 {
			continue
		}
		var d *diag.Diagnostic
		if child := children[0]; child.LeavesSelector {
			d = l.warnOnce(diag.ControllerFight, s.Position(), s.Name(),
				"%s can take a %s out of its owner's selector, and the owner then makes %[2]ss without end", s.Name(), child.Kind)
			d.Fix = "use default, which leaves the owner's own label alone; or match only " + child.Kind +
				"s without an owner, with when: '!has(object.metadata.ownerReferences)'"
		} else {
			if len(ask(l.mutator(), r, workload).Children) == 0 {
				return // another mutation gives this one what it needs
			}
			d = l.warnOnce(diag.ControllerFight, s.Owner().Pos, s.Name(), "a Deployment can be admitted, and %s", child)
			d.Fix = "add a when that leaves such objects alone, or read the field as in object.metadata.?name.orValue(\"\")"
		}
		attach(d, r, workload)
		return
	}
}
