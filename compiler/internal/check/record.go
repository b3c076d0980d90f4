package check

import (
	"cmp"
	"slices"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/effects"
	"admitc.dev/admitc/compiler/internal/celflow"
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
	r := &recording{hider: newHider(), exprs: map[*ir.Expr]bool{}}
	for i := range c.Mutations {
		m := &c.Mutations[i]
		r.follow(m.Name, m.Pos, m.Exprs(), nil, m.Inventory)
		r.refuseWrites(m)
	}
	for i := range c.Policies {
		p := &c.Policies[i]
		if p.Name == ir.BreakGlassGuard || slices.Contains(p.On, ir.Scale) {
			continue // the one compares no metadata, and a Scale has no annotations
		}
		// Winding down lets no other change ride along, so it sees the objects as they are.
		own := p.Policy
		own.Exceptions = slices.DeleteFunc(slices.Clone(own.Exceptions), func(e ir.Exception) bool { return e.Name == WindingDown })
		copied := r.follow(p.Name, p.Pos, own.Exprs(), p.Variables, p.Inventory)
		if copied != (diag.Pos{}) && len(p.Inventory) == 0 && c.Settings.Kubernetes < mapsBuiltSince {
			refusal := r.Errorf(diag.Unsupported, copied, "%s uses an object's annotations as one value, and CEL for Kubernetes %s "+
				"cannot leave %s out of that, as recordMutations needs", p.Name, c.Settings.Kubernetes, ir.RecordAnnotation)
			refusal.Names = []string{p.Name}
			refusal.Fix = "walk the annotations, or look up their keys; or set `kubernetes` to " + mapsBuiltSince.String() + " or later"
		}
	}
	for expr := range r.exprs {
		if tree := r.rewrite(expr.Tree()); tree != expr.Tree() {
			rewritten := ir.NewExpr(tree)
			rewritten.Reads, rewritten.Total = expr.Reads, expr.Total
			*expr = *rewritten
		}
	}
	return firstAtEachPosition(r.Sorted())
}

// recording collects the expressions before any is rewritten, since rules share them.
type recording struct {
	*hider
	diag.List
	exprs map[*ir.Expr]bool
}

// follow takes in a rule. It returns where an object must be copied to hide the annotation, if anywhere.
func (r *recording) follow(name string, pos diag.Pos, exprs []*ir.Expr, variables []ir.Variable, inventory []ir.Source) (copied diag.Pos) {
	for i := range inventory {
		inventory[i].WithoutRecord = true
	}
	scope, unused := celflow.Scope{Names: recordHolders, Variables: map[string]*celast.Node{}}, map[*ir.Expr]bool{}
	for i := range variables {
		// What a variable reads counts where it is used.
		scope.Variables[variables[i].Name], unused[&variables[i].Expr] = variables[i].Expr.Tree(), true
	}
	for _, expr := range exprs {
		if r.exprs[expr] = true; unused[expr] {
			continue
		}
		at := cmp.Or(position(expr.Tree()), pos)
		if r.hider.follow(celflow.TraceOf(expr.Tree(), scope)) {
			copied = cmp.Or(copied, at)
		}
		if slices.ContainsFunc(expr.Reads, func(read ir.Read) bool { return isRecord(read.Path) }) {
			r.Warnf(diag.Ineffective, at, "under recordMutations no rule sees %s, so %s always finds it absent", ir.RecordAnnotation, name).
				Names = []string{name}
		}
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
