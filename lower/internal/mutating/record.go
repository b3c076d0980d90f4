package mutating

import (
	"slices"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/runtime/ir"
	"admitc.dev/admitc/lower/internal/celgen"
)

// evidence is a condition under which a rule has changed the object.
type evidence struct {
	rule    *rule
	changed *node
}

// isComparedWhole reports whether a change by one of the rule's steps proves nothing, since another may undo it.
func (p *pass) isComparedWhole(r *rule) bool {
	if !p.records || r.isRecheck {
		return false
	}
	var earlier []ir.Path
	for _, step := range r.steps {
		for _, path := range step.Writes() {
			if slices.ContainsFunc(earlier, path.Overlaps) {
				return true
			}
			earlier = append(earlier, path)
		}
	}
	return false
}

func (s *stage) note(a action, changed *node) {
	if s.records && !a.isGuard {
		s.evidence = append(s.evidence, evidence{a.rule, changed})
	}
}

// changers gives the names of the mutations that changed the object.
func (p *pass) changers() *node {
	var rules []*rule
	conditions := map[*rule][]*node{}
	for _, e := range p.evidence {
		if conditions[e.rule] == nil {
			rules = append(rules, e.rule)
		}
		conditions[e.rule] = append(conditions[e.rule], e.changed)
	}
	names := make([]*node, len(rules))
	for i, r := range rules {
		changed, name := celast.Or(conditions[r]...), celast.Literal(r.mutations[0])
		if p.isComparedWhole(r) {
			own := slices.DeleteFunc(slices.Clone(p.stages), func(s *stage) bool { return len(s.deltas) == 0 || s.deltas[0].actions[0].rule != r })
			changed = celast.And(changed, celgen.Differ(own[0].input, own[len(own)-1].output()))
		}
		if r.row != nil {
			name = celast.Call("string", r.row.Select(mutationColumn))
		}
		names[i] = p.defineFor(r, "changed", "whether it changed the object", celast.If(changed, celast.List(name), celgen.EmptyList))
	}
	return p.define("", "changed by", "", celast.Sum(names...))
}

// record adds the names of the mutations that changed the object to those in the annotation, where an earlier invocation left them.
func (p *pass) record() {
	if len(p.evidence) == 0 {
		return
	}
	changers, annotation := p.changers(), cell{outer: []string{"metadata", "annotations", ir.RecordAnnotation}}
	last := p.stages[len(p.stages)-1]
	// When the policy is reinvoked one mutation may override another again, which adds up to no change.
	changed := last.cells.changed(nil)
	if slices.ContainsFunc(p.stages[:len(p.stages)-1], func(s *stage) bool { return len(s.deltas) > 0 }) {
		changed = celgen.Differ(p.result(), celgen.Object)
	}
	if slices.ContainsFunc(last.deltas, func(d *delta) bool { return d.holds(annotation) }) {
		last = p.newStage(p.result())
		p.stages = append(p.stages, last)
	}
	all := celast.Snippet(`_0.split(",").filter(name, name != "") + _1`, celgen.GetOr(last.input, annotation.outer, celast.Literal("")), changers)
	set := celast.Snippet(`[_0].map(all, all.transformMapEntry(i, name, all.indexOf(name) == i, {name: true}))[0]`, all)
	text := celgen.Names{}.Expr(ir.NewExpr(celast.Snippet(`_0.map(name, string(name)).join(",")`, celast.Call(ir.FuncSortedKeys, celast.Ident(ir.VarItem)))))
	text = celast.Substitute(text, map[string]*node{ir.VarItem: set})
	d := last.deltaOf(annotation)
	d.changes = changes{writes: true, reshapes: true}
	d.variable = p.define("", "mutated by", "Record which mutations changed the object.", celast.If(changed, celast.List(text), celgen.EmptyList))
}
