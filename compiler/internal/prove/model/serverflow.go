package model

import (
	"slices"

	"admitc.dev/admitc/compiler/effects"
	"admitc.dev/admitc/compiler/internal/lists"
	"admitc.dev/admitc/compiler/internal/prove/condition"
	"admitc.dev/admitc/compiler/internal/prove/place"
	"admitc.dev/admitc/compiler/internal/prove/sample"
	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// change is something that the server may do after the pass, because of a write.
type change struct {
	Path ir.Path
	// Shallow is set where only an empty map or list comes or goes.
	Shallow bool
	// Computed is set where the place holds that value, of which the server drops the zeros and respells the quantities.
	Computed *ir.Value
}

// ServerFlow is a change that a second pass can see.
type ServerFlow struct {
	change
	Cause *Write
	Read  *Read
}

// findServerFlows treats the server as one more writer, which always comes last.
// Its input is defaulted already, so it acts only where a step gave it cause.
func (in *pass) findServerFlows() {
	var reads effects.Index[[]*Read]
	defaultsAreRead := false
	for _, s := range in.Steps {
		for _, r := range lists.Filter(s.Reads, (*Read).seesServer) {
			at := reads.At(r.Path)
			*at, defaultsAreRead = append(*at, r), defaultsAreRead || in.KindScope.serverIndex.Overlaps(r.Path)
		}
	}
	for _, s := range in.Steps {
		for _, w := range lists.Filter(s.AllWrites, func(w *Write) bool { return !w.Stub && (defaultsAreRead || reads.Overlaps(w.Path)) }) {
			for _, c := range w.serverChanges() {
				for _, entry := range reads.Overlapping(c.Path) {
					for _, r := range lists.Filter(entry.Value, func(r *Read) bool { return c.reaches(r, w) && !Disjoint(s, r.Step) }) {
						in.ServerFlows = append(in.ServerFlows, ServerFlow{c, w, r})
					}
				}
			}
		}
	}
}
func (c change) reaches(r *Read, cause *Write) bool {
	switch depth := len(r.Path); {
	case len(c.Path) < depth:
		return !c.Shallow
	case len(c.Path) == depth || !r.Shallow:
		return true
	case place.FinalItems(r.Path) != nil || place.FirstItem(c.Path[depth:]) > 0:
		return false // the server adds no items
	case len(cause.Path) <= depth:
		return !cause.Path.Overlaps(r.Path) || cause.Value.IsOpaque() || !mayContain(cause.Value, r.Path[len(cause.Path):])
	}
	// What the write lies in is there already.
	return !cause.Path.Overlaps(r.Path)
}

// seesServer leaves out the keys that allow for the server's defaults themselves,
// and those that it can only make empty.
func (r *Read) seesServer() bool {
	if r.Item == 0 {
		return r.Root == ir.VarObject
	}
	return slices.ContainsFunc(r.Path[r.Item-1].Items.Where, func(key ir.Key) bool {
		return len(key.Field) > 0 && key.Default == nil && slices.Equal(key.Field, r.Path[r.Item:].Pattern()) &&
			slices.ContainsFunc(r.Step.KindScope().ServerWritesAt(r.Path), func(w *ServerWrite) bool {
				return !sample.IsZero(w.Value) || sample.IsZero(key.Value.Const)
			})
	})
}

// IsOwnCondition reports whether only the writer's own condition, or its rule's match, sees the change.
func (f ServerFlow) IsOwnCondition() bool {
	r, w := f.Read, f.Cause
	return r.Step == w.Step && r.IsOwnCondition() || r.Step.Rule == w.Step.Rule && r.Use == effects.ForMatch && w.Step.NeedsNewMatch()
}

// FindsPlaceTaken reports whether a default has no room, as the writer or the reader acts only where there is a value.
func (f ServerFlow) FindsPlaceTaken() bool {
	return f.Cause.Step.KnowsPresent(f.Path) || f.Read.Use == effects.ForValue && f.Read.Step.KnowsPresent(f.Path)
}

// AsWrite returns the change as a removal, if all that the server may do is to drop a computed scalar.
func (f ServerFlow) AsWrite() *Write {
	if kind := f.Cause.Step.KindScope().TypeAt(f.Path); f.Computed == nil || kind != kube.Bool && kind != kube.Int && kind != kube.String {
		return nil
	}
	return &Write{Write: effects.Write{Edit: &ir.Edit{Op: ir.Remove}, Verb: effects.Removes, Path: f.Path}, Step: f.Cause.Step}
}

// mayStopReader reports whether the change may keep the reader from running in a second pass.
func (f ServerFlow) mayStopReader() bool {
	if f.Computed != nil {
		return f.MayDropWhatIsRead() && (f.IsOwnCondition() || f.Read.isRequiredToExist() ||
			f.AsWrite() != nil && !f.Read.TakesAbsentForZero() && !f.AsWrite().MayEnable(f.Read))
	}
	return f.IsOwnCondition() && (f.Path.Overlaps(f.Cause.Path) || !f.FindsPlaceTaken())
}

// KnowsPresent reports whether the step acts only where the place has a value,
// which no default then replaces.
func (s *Step) KnowsPresent(path ir.Path) bool {
	if slices.ContainsFunc(s.KindScope().ServerWritesAt(path), func(w *ServerWrite) bool { return w.Overwrites }) {
		return false
	}
	return s.failsWithout(path) || slices.ContainsFunc(s.Facts, func(f condition.Fact) bool {
		return f.Root == ir.VarObject && place.SameLists(f.Path, path) && (f.Local || place.FirstItem(path) == 0) && !f.Holds(nil)
	})
}
