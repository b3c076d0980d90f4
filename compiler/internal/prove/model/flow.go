package model

import (
	"slices"

	"admitc.dev/admitc/compiler/effects"
	"admitc.dev/admitc/compiler/internal/lists"
	"admitc.dev/admitc/compiler/internal/prove/place"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// Sources returns the writes that the read can see.
func (r *Read) Sources() []*Write {
	if r.Root != ir.VarObject || r.Use == effects.ForGate {
		return nil
	}
	return lists.Filter(r.Step.Meeting(r.Path, r.IsOfItem()), r.Sees)
}

// Sees takes a write that overlaps the read.
func (r *Read) Sees(w *Write) bool {
	switch {
	case len(w.Path) <= r.Item:
		return false // which items there are is a matter between writers
	case !r.Shallow:
		return true
	case len(w.Path) <= len(r.Path):
		return w.Verb != effects.Rewrites
	}
	// Of the writes further in, only one that creates the place on its way counts.
	return w.Creates() && place.FinalItems(r.Path) == nil && len(w.Step.Each) < len(r.Path)
}

// Writers returns the sources that may change what the step does.
func (r *Read) Writers() []*Write {
	return lists.Filter(r.Sources(), func(w *Write) bool { return !w.RemovesItemOf(r) && !w.MissesItemOf(r) })
}

// RemovesItemOf reports whether another step removes the very item through which the read is made.
func (w *Write) RemovesItemOf(r *Read) bool {
	return w.Verb == effects.Removes && w.Step != r.Step && len(w.Path) <= r.Shared()
}

// MissesItemOf reports whether the writer skips the item that is read, or the reader the item that is written.
func (w *Write) MissesItemOf(r *Read) bool {
	return w.Step != r.Step && (w.Step.Skips(r.Path) || r.IsOfItem() && r.Step.Skips(w.Path))
}

func (w *Write) FeedsOwnMatch(r *Read) bool { return w.Step.Rule == r.Step.Rule && r.IsForMatch() }

// ComesLate reports whether the specs put the write after the read.
func (w *Write) ComesLate(r *Read) bool {
	return w.FeedsOwnMatch(r) || w.Step == r.Step || r.Step.Precedes(w.Step)
}

// ReplacesAllOf reports whether the write, if it is made, replaces all that the reader wrote.
func (w *Write) ReplacesAllOf(r *Read) bool {
	return w.Verb == effects.Sets && !w.Restores() && len(w.Step.Each) <= r.Shared() && !w.Step.maySkipLookup() &&
		lists.All(r.Step.AllWrites, func(own *Write) bool {
			// An item that is removed comes back at the end, and not where it was.
			moves := own.Verb == effects.Removes && len(own.Path) == len(w.Path) && place.FinalItems(own.Path) != nil
			return !moves && place.Covers(w.Path, own.Path, r.Shared())
		})
}

// DownstreamReaders returns the other steps that may see what the reader writes, directly or through steps whose
// writes w replaces too. Those steps are left out, since nothing remains of what they do.
func (w *Write) DownstreamReaders(reader *Step) (readers []*Step) {
	replaced := []*Step{reader}
	for i := 0; i < len(replaced); i++ {
		for _, s := range reader.Pass.Steps {
			for _, r := range s.Reads {
				switch {
				case slices.Contains(replaced, s) || slices.Contains(readers, s) || !r.Path.Overlaps(w.Path):
				case !slices.ContainsFunc(r.Writers(), func(seen *Write) bool { return seen.Step == replaced[i] && !seen.ComesLate(r) }):
				case s.Precedes(w.Step) && w.ReplacesAllOf(r):
					replaced = append(replaced, s)
				default:
					readers = append(readers, s)
				}
			}
		}
	}
	return readers
}

// KeepsPresence reports whether the read only asks if a place has a value, and the write only replaces one that is there.
func (w *Write) KeepsPresence(r *Read) bool {
	return r.Shallow && place.FinalItems(r.Path) == nil && place.SameLists(w.Path, r.Path) &&
		w.Edit.Op == ir.Set && !w.MayVanish() && w.Step.KnowsPresent(w.Path)
}

// findInvalidated notes the reads that a second pass may answer differently.
func (in *pass) findInvalidated() {
	for _, s := range in.Steps {
		for _, r := range s.Reads {
			for _, w := range r.Writers() {
				isHarmless := func() bool {
					return !w.FeedsOwnMatch(r) && (r.FeedsOneTimeValue() || w.Step != s && w.ReplacesAllOf(r) && !r.IsOverBefore(w.Step))
				}
				if w.ComesLate(r) && !isHarmless() && !w.KeepsPresence(r) && !w.KeepsTestsOf(r) && !w.AvoidsKeys(r.Path, "") {
					r.invalidate(w.Step)
				}
			}
		}
	}
	for _, f := range in.ServerFlows {
		if f.mayStopReader() {
			f.Read.invalidate(f.Cause.Step)
			f.Read.Step.InvalidatedByServer = append(f.Read.Step.InvalidatedByServer, f.Path)
		}
	}
}

func (r *Read) invalidate(by *Step) {
	r.Step.Invalidated, r.Step.InvalidatedBy = append(r.Step.Invalidated, r), append(r.Step.InvalidatedBy, by)
}
