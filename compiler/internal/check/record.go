package check

import (
	"cmp"
	"slices"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/effects"
	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// mapsBuiltSince is the first version whose CEL can make a map from another.
const mapsBuiltSince kube.Version = 33

// RecordMutations turns that setting on in the program that was proved from these specs, if the
// Environment asks for it. Expressions are rewritten so that they cannot see the annotation. On
// an object without it they mean what they did, so the proof holds, and so do their Reads.
func (c *Checked) RecordMutations(program *ir.Program) diag.List {
	if program.RecordMutations = c.Settings.Environment.RecordMutations; !program.RecordMutations {
		return nil
	}
	r := &recording{rewritten: map[*ir.Expr]*celast.Node{}}
	for i := range c.Mutations {
		m := &c.Mutations[i]
		r.hide(m.Name, m.Pos, m.Exprs(), nil, m.Inventory)
		r.refuseWrites(m)
	}
	for i := range c.Policies {
		// The guard of break-glass compares no metadata, and a Scale has no annotations.
		if p := &c.Policies[i]; p.Name != ir.BreakGlassGuard && !slices.Contains(p.On, ir.Scale) {
			r.hideFromPolicy(*p, c.Settings.Kubernetes)
		}
	}
	for expr, tree := range r.rewritten {
		if tree != expr.Tree() {
			rewritten := ir.NewExpr(tree)
			rewritten.Reads, rewritten.Total = expr.Reads, expr.Total
			*expr = *rewritten
		}
	}
	return firstAtEachPosition(r.Sorted())
}

// recording collects the new trees before any is put in place, since rules share expressions.
type recording struct {
	diag.List
	rewritten map[*ir.Expr]*celast.Node
}

func (r *recording) hideFromPolicy(p Policy, target kube.Version) {
	// Winding down lets no other change ride along, so it sees the objects as they are.
	p.Exceptions = slices.DeleteFunc(slices.Clone(p.Exceptions), func(e ir.Exception) bool { return e.Name == WindingDown })
	copied := r.hide(p.Name, p.Pos, p.Exprs(), p.Variables, p.Inventory)
	if copied != (diag.Pos{}) && len(p.Inventory) == 0 && target < mapsBuiltSince {
		refusal := r.Errorf(diag.Unsupported, copied, "%s uses an object's annotations as one value, and CEL for Kubernetes %s "+
			"cannot leave %s out of that, as recordMutations needs", p.Name, target, ir.RecordAnnotation)
		refusal.Names = []string{p.Name}
		refusal.Fix = "walk the annotations, or look up their keys; or set `kubernetes` to " + mapsBuiltSince.String() + " or later"
	}
	if fast := p.FastPath.Compliant; fast != nil {
		h := newHider()
		r.rewritten[fast] = celast.Literal(false) // a copy has no bound on its cost
		if !h.follow(fast.Tree(), p.Variables) && copied == (diag.Pos{}) {
			r.rewritten[fast] = h.rewrite(fast.Tree())
		}
	}
}

// hide takes in a rule. It returns where an object must be copied to hide the annotation, if anywhere.
func (r *recording) hide(name string, pos diag.Pos, exprs []*ir.Expr, variables []ir.Variable, inventory []ir.Source) (copied diag.Pos) {
	h, isVariable := newHider(), map[*ir.Expr]bool{}
	for i := range inventory {
		inventory[i].WithoutRecord = true
	}
	for i := range variables {
		isVariable[&variables[i].Expr] = true
	}
	for _, expr := range exprs {
		at := cmp.Or(position(expr.Tree()), pos)
		// What a variable reads counts where it is used.
		if !isVariable[expr] && h.follow(expr.Tree(), variables) {
			copied = cmp.Or(copied, at)
		}
		if slices.ContainsFunc(expr.Reads, func(read ir.Read) bool { return isRecord(read.Path) }) {
			r.Warnf(diag.Ineffective, at, "under recordMutations no rule sees %s, so %s always finds it absent", ir.RecordAnnotation, name).
				Names = []string{name}
		}
	}
	for _, expr := range exprs {
		r.rewritten[expr] = h.rewrite(expr.Tree())
	}
	return copied
}

func isRecord(path ir.Path) bool { return slices.Equal(path.Pattern(), ir.RecordPath.Pattern()) }

func (r *recording) refuseWrites(m *Mutation) {
	for _, rule := range m.Rules {
		for _, step := range slices.Concat(rule.Create, rule.Update) {
			for _, write := range effects.Writes(&step) {
				holds := isRecord(write.Path.Join(ir.RecordPath[2])) && !write.Value.Fields()[ir.RecordAnnotation].IsAbsent()
				if holds || isRecord(write.Path) {
					r.Errorf(diag.Unsupported, m.PartPos(step.Index), "under recordMutations only admitc writes %s, and %s does too",
						ir.RecordAnnotation, m.Name).Names = []string{m.Name}
				}
			}
		}
	}
}
