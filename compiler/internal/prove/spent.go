package prove

import (
	"slices"

	"admitc.dev/admitc/compiler/runtime/ir"
)

// findSpent marks the steps that act at most once, because their mutation then
// makes one of their conditions false for good: it sets a marker, or removes the
// label that it has just copied.
func findSpent(in *pass) {
	for _, s := range in.steps {
		for _, f := range s.certainFacts() {
			if f.root != ir.VarObject || len(in.world.server.overlapping(f.path)) > 0 && !isMapEntry(in.world, f.path) {
				continue
			}
			if writes := in.writes.overlapping(f.path); len(writes) == 1 && writes[0].falsifies(f, s) && writes[0].step.follows(s) {
				s.spentBy = writes[0].step
			}
		}
	}
}

// isMapEntry reports whether the server leaves an entry alone as long as it is there.
func isMapEntry(w *world, path ir.Path) bool {
	return sameLists(parentOf(path), labelsPath) && !w.name.IsNamespace()
}

func (w *write) falsifies(f fact, s *step) bool {
	shared := 0
	if f.local && covers(w.step.Each, s.Each, 0) && len(w.step.Each) == len(s.Each) {
		shared = len(s.Each)
	}
	if len(w.step.Each) > shared || len(w.path) != len(f.path) || !covers(w.path, f.path, shared) || w.restores() {
		return false
	}
	if w.erases() {
		return w.verb == removes && !f.holds(nil) && !w.isUndone()
	}
	if f.values == nil { // a test of presence
		return w.creates() && !f.holds(true)
	}
	return w.verb == sets && w.value.IsConst() && !f.holds(w.value.Const)
}

// follows reports whether s, a step of the same mutation, is sure to run if other has.
func (s *step) follows(other *step) bool {
	if s == other {
		return true
	}
	sameState := s.Stored == nil || other.Stored != nil && s.Stored.Source == other.Stored.Source
	sameGate := s.isUngated() || s.Gate == ir.TemplateChanged && other.Gate == s.Gate
	if !other.precedes(s) || s.rule != other.rule || s.Needs != other.Needs || !sameState || !sameGate || len(s.Excuses) > 0 {
		return false
	}
	return len(s.When) == 0 || sameLists(s.Each, other.Each) && !slices.ContainsFunc(s.When, func(when ir.Expr) bool {
		return !slices.ContainsFunc(other.When, func(known ir.Expr) bool { return known.Source == when.Source })
	}) && !slices.ContainsFunc(s.reads, func(r *read) bool {
		return r.use == forCondition && slices.ContainsFunc(r.writers(), func(w *write) bool { return w.step != s })
	})
}

// isOverBefore reports whether no second pass makes the read once the writer has run.
func (r *read) isOverBefore(writer *step) bool {
	spentBy := r.step.spentBy
	if spentBy == nil {
		return false
	}
	return r.use == forValue || r.use == forKey || writer == spentBy && (r.Local || len(r.step.Each) == 0) ||
		writer.rule == spentBy.rule && len(spentBy.Each) == 0 && len(spentBy.When) == 0 && spentBy.isUngated() &&
			spentBy.Stored == nil && writer.Needs == spentBy.Needs
}
