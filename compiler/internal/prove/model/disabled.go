package model

import (
	"slices"

	"admitc.dev/admitc/compiler/effects"
	"admitc.dev/admitc/compiler/internal/lists"
	"admitc.dev/admitc/compiler/internal/prove/condition"
	"admitc.dev/admitc/compiler/internal/prove/place"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// findDisabled marks the steps that act at most once, because their mutation then
// makes one of their conditions false for good: it sets a marker, or removes the
// label that it has just copied.
func (in *pass) findDisabled() {
	for _, s := range in.Steps {
		for i, f := range s.certainFacts() {
			if f.Root != ir.VarObject {
				continue
			}
			// The match is judged first, so any step of the rule comes after it.
			ofMatch := i < len(s.certainFacts())-len(s.Facts)
			writes := s.Meeting(f.Path, f.Local && len(f.Path) >= len(s.Each))
			if len(writes) == 1 && writes[0].falsifies(f, s) && writes[0].Step.follows(s, ofMatch) && !writes[0].mayBeUndone() {
				s.DisabledBy = writes[0].Step
			}
		}
	}
}

func (w *Write) falsifies(f condition.Fact, s *Step) bool {
	shared := 0
	if f.Local && place.Covers(w.Step.Each, s.Each, 0) && len(w.Step.Each) == len(s.Each) {
		shared = len(s.Each)
	}
	if len(w.Step.Each) > shared || len(w.Path) != len(f.Path) || !place.Covers(w.Path, f.Path, shared) || w.Restores() || w.Step.maySkipLookup() {
		return false
	}
	if w.Erases() || w.MayVanish() {
		return w.Verb == effects.Removes && !f.Holds(nil)
	}
	if f.Values == nil { // a test of presence
		return w.Creates() && !f.Holds(true)
	}
	return w.Verb == effects.Sets && w.Value.IsConst() && !f.Holds(w.Value.Const)
}

// follows reports whether s, a step of the same mutation, is sure to run if other has.
// With anyOrder, it may also have run before.
func (s *Step) follows(other *Step, anyOrder bool) bool {
	if s == other {
		return true
	}
	if s.Rule != other.Rule || !anyOrder && !other.Precedes(s) || !s.runsWith(other) {
		return false
	}
	return len(s.When) == 0 || place.SameLists(s.Each, other.Each) && lists.All(s.When, other.hasCondition) &&
		!slices.ContainsFunc(s.Reads, func(r *Read) bool {
			return r.Use == effects.ForCondition && slices.ContainsFunc(r.Writers(), func(w *Write) bool { return w.Step != s || s.Precedes(other) })
		})
}

// runsWith reports whether, but for its conditions, s runs in each request in which other, of the same rule, does.
func (s *Step) runsWith(other *Step) bool {
	sameState := s.Stored == nil || other.Stored != nil && s.Stored.Source == other.Stored.Source
	sameGate := s.IsUngated() || s.Gate == ir.TemplateChanged && other.Gate == s.Gate
	return s.Needs == other.Needs && sameState && sameGate && len(s.Excuses) == 0
}

func (s *Step) hasCondition(when ir.Expr) bool {
	return slices.ContainsFunc(s.When, func(known ir.Expr) bool { return known.Source == when.Source })
}

// IsOverBefore reports whether no second pass makes the read once the writer has run.
func (r *Read) IsOverBefore(writer *Step) bool {
	spentBy := r.Step.DisabledBy
	if spentBy == nil {
		return false
	}
	return r.Use == effects.ForValue || r.Use == effects.ForKey || writer == spentBy && (r.Local || len(r.Step.Each) == 0) ||
		writer.Rule == spentBy.Rule && len(spentBy.Each) == 0 && len(spentBy.When) == 0 && spentBy.IsUngated() &&
			spentBy.Stored == nil && writer.Needs == spentBy.Needs
}
