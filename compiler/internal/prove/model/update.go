package model

import (
	"slices"

	"admitc.dev/admitc/compiler/effects"
	"admitc.dev/admitc/compiler/internal/lists"
	"admitc.dev/admitc/compiler/internal/prove/place"
	"admitc.dev/admitc/compiler/runtime/ir"
)

func (s *Step) IsUngated() bool { return s.Gate == "" }

func (s *Step) Touches(path ir.Path) bool {
	return slices.ContainsFunc(s.AllWrites, func(w *Write) bool { return w.Path.Overlaps(path) })
}

func (s *Step) walksOnlyNew() bool {
	return slices.ContainsFunc(s.Each, func(segment ir.Segment) bool { return segment.Items != nil && segment.Items.OnlyNew })
}

// TellsNewItems reports whether the step may do to a new item what it does to none that has a stored
// counterpart: it walks new items alone, or gives back the absence of a field that stored ones have by default.
func (s *Step) TellsNewItems() bool {
	return s.walksOnlyNew() || len(s.Each) > 0 && slices.ContainsFunc(s.AllWrites, func(w *Write) bool {
		return w.Restores() && w.Erases() && len(s.KindScope().ServerWritesAt(w.Path)) > 0
	})
}

// Rerun reports whether the step may make its own edits on an UPDATE that
// changes nothing, and which steps would open its gate for that.
func (s *Step) Rerun() (openers []*Step, runs bool) {
	if !slices.ContainsFunc(s.AllWrites, func(w *Write) bool { return !w.Restores() }) || s.walksOnlyNew() {
		return nil, false
	}
	if s.Needs == ir.OnlyNewMatch {
		openers = s.writersOfEmptyParents()
		return openers, len(openers) > 0
	}
	if s.IsUngated() {
		return nil, true
	}
	for _, w := range s.Meeting(s.Watched(), false) {
		if w.Step.IsUngated() && !w.Restores() && w.Step.Needs != ir.OnlyNewMatch {
			openers = append(openers, w.Step)
		}
	}
	return openers, len(openers) > 0
}

// writersOfEmptyParents returns the steps that may create a map which the match needs, and empty it again. The server drops
// that map. So the match fails on the stored object, which counts as no match, and each UPDATE brings the object into it anew.
func (s *Step) writersOfEmptyParents() (steps []*Step) {
	if s.Rule.Match.When == nil || s.Rule.Match.When.Total {
		return nil
	}
	for _, parent := range s.NeededParents() {
		for _, w := range lists.Filter(s.Meeting(parent, false), func(w *Write) bool { return w.Creates() && !w.Restores() && w.Step.Rule != s.Rule }) {
			for _, other := range w.Meeting() {
				if other.Erases() || other == w && w.MayVanish() {
					steps = append(steps, w.Step, other.Step)
				}
			}
		}
	}
	return steps
}

// Watched returns the place that the step's gate compares.
func (s *Step) Watched() ir.Path {
	if s.Gate == ir.TemplateChanged {
		return s.Rule.Template
	}
	return s.TargetPath()
}

// SeesGateShut reports whether the read may come after a gated write that overrides an ungated one. If the first pass takes back
// the user's whole edit, the gate is shut in the second, and the read sees the ungated write.
func (r *Read) SeesGateShut(w *Write) bool {
	sharesGate := r.Step.Gate == ir.TemplateChanged && w.Step.Gate == r.Step.Gate && (r.Step.Rule == w.Step.Rule || !r.Step.MatchReadsObject())
	return !w.Step.IsUngated() && !sharesGate && !w.ComesLate(r) && slices.ContainsFunc(w.Meeting(), func(earlier *Write) bool {
		s := earlier.Step
		return s.IsUngated() && !earlier.Stub && s != r.Step && !s.IsTwinOf(w.Step) && !w.Step.Precedes(s)
	})
}

// OverridesOnUpdate reports whether each UPDATE that can bring back what first wrote also makes this write.
func (w *Write) OverridesOnUpdate(first *Write) bool {
	place := place.Deeper(first.Path, w.Path)
	if !w.Step.judgesNewObject() && w.Step.MatchReadsObject() {
		return false // not after the UPDATE that takes the object out of the match
	}
	return slices.ContainsFunc(w.Step.Twins(w.Step.KindScope().Update), func(again *Step) bool {
		if again.Needs == ir.OnlyNewMatch || again.Needs == ir.StoredMatches && len(w.Step.Invalidated) > 0 || again.IsVolatile() {
			return false
		}
		return slices.ContainsFunc(again.AllWrites, func(other *Write) bool {
			return !other.Stub && len(other.Path) <= len(place) && other.Path.Overlaps(place) && (other.Verb != effects.Fills || w.Verb == effects.Fills)
		})
	})
}

// IsVolatile reports whether the step reads what differs from one request to the next.
func (s *Step) IsVolatile() bool {
	return slices.ContainsFunc(s.Reads, func(r *Read) bool { return IsVolatile(r.Read.Read) })
}

func (s *Step) MatchReadsObject() bool { return s.Rule.readsObject }

// HiddenSource returns a step with one of the gates whose writes s reads, however indirectly.
func (s *Step) HiddenSource(gates ...ir.Gate) *Step {
	if !slices.ContainsFunc(gates, func(gate ir.Gate) bool { return s.Pass.gates[gate] }) {
		return nil
	}
	seen := map[*Step]bool{s: true}
	for queue := []*Step{s}; len(queue) > 0; queue = queue[1:] {
		for _, r := range queue[0].Reads {
			for _, w := range r.Writers() {
				if seen[w.Step] || w.FeedsOwnMatch(r) {
					continue
				}
				if slices.Contains(gates, w.Step.Gate) {
					return w.Step
				}
				seen[w.Step], queue = true, append(queue, w.Step)
			}
		}
	}
	return nil
}

// TemplateGated returns the other steps that wait for a change of the pod template.
func (s *Step) TemplateGated() []*Step {
	return lists.Filter(s.Pass.Steps, func(other *Step) bool { return other.Gate == ir.TemplateChanged && other != s && !Disjoint(other, s) })
}

// WritesMutable reports whether the step may act on an UPDATE's result that the server admits.
// One that only restores what cannot change does not.
func (s *Step) WritesMutable() bool {
	return !lists.All(s.AllWrites, func(w *Write) bool {
		// A place that is only restored if it is missing counts as a whole.
		return w.Restores() && s.KindScope().Kind.Frozen(w.Path.Pattern(), s.IsFrozen, w.Verb == effects.Sets && !w.Stub)
	})
}

func (s *Step) MovesMatchOf(other *Step) bool {
	return s.Pass == other.Pass && slices.ContainsFunc(other.Reads, func(r *Read) bool { return r.IsForMatch() && s.Touches(r.Path) })
}
