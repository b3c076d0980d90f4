package model

import (
	"slices"

	"admitc.dev/admitc/compiler/effects"
	"admitc.dev/admitc/compiler/internal/prove/place"
	"admitc.dev/admitc/compiler/internal/prove/sample"
)

// mayBeUndone reports whether the server may put back what the write removes, or replace what it sets.
func (w *Write) mayBeUndone() bool {
	return !w.Restores() && !w.Stub && slices.ContainsFunc(w.Step.KindScope().ServerWritesAt(w.Path), func(written *ServerWrite) bool {
		return w.IsUndoneBy(written) && !w.IsMirroredInSourceOf(written)
	})
}

// IsUndoneBy goes by the write and the default alone.
func (w *Write) IsUndoneBy(written *ServerWrite) bool {
	switch {
	case w.Verb != effects.Removes && !w.vanishes():
		return written.Overwrites && len(written.From) > 0 && len(written.At) <= len(w.Path)
	case written.Always:
		return len(written.At) == len(w.Path) && !sample.IsZero(written.Value)
	}
	return w.mayTrigger(written)
}

// IsMirroredInSourceOf reports whether the rule does to a default's source what w does to
// the default, so that the two agree.
func (w *Write) IsMirroredInSourceOf(written *ServerWrite) bool {
	if len(written.From) != 1 || written.Always && w.Erases() {
		return false
	}
	source, path := w.Step.KindScope().PathOf(written.From[0]), written.At
	if len(w.Path) > len(path) {
		source = source.Join(w.Path[len(path):]...)
	} else if len(w.Path) == len(path) && path[len(path)-1] == effects.AnyField {
		source = place.ParentOf(source).Join(w.Path[len(path)-1])
	}
	source = w.narrow(source)
	return slices.ContainsFunc(w.Step.Meeting(source, false), func(other *Write) bool {
		return other.Step.Rule == w.Step.Rule && other.Step.IsUnconditional() && !other.Restores() && place.Covers(other.Path, source, 0) &&
			(other.Erases() && w.Erases() || other.Verb == effects.Sets && w.Verb == effects.Sets && other.SameValue(w))
	})
}
