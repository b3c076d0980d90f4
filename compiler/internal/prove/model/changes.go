package model

import (
	"maps"
	"slices"

	"admitc.dev/admitc/compiler/effects"
	"admitc.dev/admitc/compiler/internal/lists"
	"admitc.dev/admitc/compiler/internal/prove/condition"
	"admitc.dev/admitc/compiler/internal/prove/place"
	"admitc.dev/admitc/compiler/internal/prove/sample"
	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// serverChanges returns what the server may do after the pass because of the write.
func (w *Write) serverChanges() []change {
	var changes []change
	if w.empties() {
		changes = append(changes, change{Path: place.ParentOf(w.Path), Shallow: true})
	}
	if w.Restores() {
		for _, written := range lists.Filter(w.Step.KindScope().server, w.restoreMayTrigger) {
			changes = append(changes, change{Path: w.narrow(written.At)})
		}
		return changes
	}
	if w.vanishes() && w.Value.IsConst() {
		changes = append(changes, change{Path: w.Path, Shallow: sample.IsZero(w.Value.Const) && !sample.IsScalar(w.Value.Const)})
	}
	ks := w.Step.KindScope()
	for _, written := range ks.server {
		if w.mayTrigger(written) {
			changes = append(changes, change{Path: w.narrow(written.At)})
		}
	}
	for path, part := range w.computedParts {
		schema := ks.SchemaAt(path)
		if ks.DropsZero(path) && w.Step.MayBeZero(part) || place.TypeOf(schema) == kube.Quantity || hasUnstoredParts(schema) {
			changes = append(changes, change{Path: path, Computed: &part})
		}
	}
	return append(changes, w.observedChanges()...)
}

// mayTrigger covers the defaults that depend on more than the write, which
// observedChanges therefore cannot see.
func (w *Write) mayTrigger(written *ServerWrite) bool {
	path := written.At
	if written.Only != nil && w.Step.rulesOut(written.Only) {
		return false
	}
	if w.Path.Overlaps(path) && w.Creates() && len(path) > len(w.Path) && w.hasComputedPartOn(path) {
		return true
	}
	if written.Always && !written.Overwrites || len(written.From) == 0 {
		return false
	}
	ks, inside, touched := w.Step.KindScope(), 0, false
	for _, from := range written.From {
		source := ks.PathOf(from)
		if w.Path.Overlaps(source) && (len(source) <= len(w.Path) || mayContain(w.Value, source[len(w.Path):])) {
			touched = true
		}
		if len(source) >= len(w.Path) && w.Path.Overlaps(source) {
			inside++
		}
	}
	if w.Path.Overlaps(path) {
		if written.Overwrites && inside == 0 {
			return true
		}
		return w.leavesRoomFor(path) && (inside == 0 || touched && w.Creates() && inside < len(written.From))
	}
	isCopy := len(written.From) == 1 && written.Value == nil && !written.Overwrites
	return touched && !isCopy
}

// restoreMayTrigger is mayTrigger for a stored value. That has its defaults, but for those of a map that it empties,
// that it brings back or that the stored object lacks, and those that it separates from the fields that they depend on.
func (w *Write) restoreMayTrigger(written *ServerWrite) bool {
	ks := w.Step.KindScope()
	if len(written.At) < len(w.Path) && w.Path.Overlaps(written.At) {
		return w.empties() && w.mayTrigger(written)
	}
	if ks.Kind.Frozen(written.Path, w.Step.IsFrozen, false) {
		return false
	}
	isOfItem := place.FinalItems(place.ParentOf(w.Path)) != nil
	if len(written.At) == len(w.Path) && w.Path.Overlaps(written.At) && (isOfItem && w.Erases() || w.RestoresInOptionalMap()) {
		return true
	}
	if w.mayCreateParentOf(written) {
		return true
	}
	if len(written.From) == 0 || written.Always && !written.Overwrites {
		return false
	}
	restored := len(lists.Filter(written.From, func(from kube.Path) bool { return w.Path.Overlaps(ks.PathOf(from)) }))
	if w.Path.Overlaps(written.At) {
		return restored < len(written.From) && (w.Erases() || written.Overwrites)
	}
	return restored > 0 && w.mayTrigger(written)
}

// mayCreateParentOf reports whether the write may create, on its way, the map in which a default beside it goes.
func (w *Write) mayCreateParentOf(written *ServerWrite) bool {
	parent := place.ParentOf(written.At)
	return w.Creates() && len(parent) < len(w.Path) && w.Path.Overlaps(parent) && !w.Path.Overlaps(written.At) &&
		(len(written.From) == 0 || written.Always) && len(parent) > len(w.Step.Each) && w.Step.KindScope().MayLack(parent)
}

// RestoresInOptionalMap reports whether the write gives back a field that has a default, in a map that the stored object may lack.
func (w *Write) RestoresInOptionalMap() bool {
	ks, parent := w.Step.KindScope(), place.ParentOf(w.Path)
	return w.Restores() && w.Erases() && ks.MayLack(parent) &&
		slices.ContainsFunc(ks.ServerWritesAt(w.Path), func(written *ServerWrite) bool { return len(written.At) == len(w.Path) })
}

// rulesOut reports whether the condition is false once the step has run: the step needs that,
// or its rule sees to it, and nothing makes it true.
func (s *Step) rulesOut(only *kube.Condition) bool {
	path := s.KindScope().PathOf(only.Path)
	makesTrue := func(w *Write) bool {
		return len(w.Path) != len(path) || w.Erases() && slices.Contains(only.Values, nil) ||
			w.Creates() && (!w.Value.IsConst() || slices.Contains(only.Values, w.Value.Const))
	}
	makesFalse := func(w *Write) bool { return w.Resets() && len(w.Step.When) == 0 && w.Step.follows(s, true) }
	writes := s.Meeting(path, false)
	return place.FirstItem(path) == 0 && !slices.ContainsFunc(writes, makesTrue) &&
		(slices.ContainsFunc(writes, makesFalse) || slices.ContainsFunc(s.certainFacts(), func(f condition.Fact) bool {
			return f.Root == ir.VarObject && place.SameLists(f.Path, path) && !slices.ContainsFunc(only.Values, f.Holds)
		}))
}

// leavesRoomFor reports whether the place may be absent after the write while
// the list item that it belongs to is there.
func (w *Write) leavesRoomFor(path ir.Path) bool {
	if len(w.Path) > len(path) {
		return w.empties() && len(w.Path) == len(path)+1
	}
	rest := path[len(w.Path):]
	if w.Verb == effects.Removes {
		return place.FirstItem(rest) == 0 && (place.FinalItems(w.Path) == nil || len(rest) == 0)
	}
	return w.Creates() && (len(rest) > 0 || w.MayVanish())
}

func mayContain(value ir.Value, path ir.Path) bool {
	return slices.ContainsFunc(partsAlong(value, path), func(part ir.Value) bool { return !part.IsAbsent() })
}

// hasComputedPartOn reports whether a computed part of the value decides if a default at the path has room.
func (w *Write) hasComputedPartOn(path ir.Path) bool {
	rest := path[len(w.Path):]
	return slices.ContainsFunc(partsAlong(w.Value, place.ParentOf(rest)), ir.Value.IsOpaque) ||
		slices.ContainsFunc(partsAlong(w.Value, rest), func(part ir.Value) bool {
			return part.IsOpaque() && w.Step.KindScope().DropsZero(path) && w.Step.MayBeZero(part)
		})
}

// partsAlong returns what lies at the path in the value, or the computed parts that hide it.
func partsAlong(value ir.Value, path ir.Path) []ir.Value {
	if len(path) == 0 || value.IsOpaque() {
		return []ir.Value{value}
	}
	parts := value.Items()
	if fields := value.Fields(); fields != nil && path[0] == effects.AnyField {
		parts = slices.Collect(maps.Values(fields))
	} else if fields != nil {
		parts = []ir.Value{fields[path[0].Field]}
	}
	var found []ir.Value
	for _, part := range parts {
		found = append(found, partsAlong(part, path[1:])...)
	}
	return found
}

// narrow gives a path of the server's the write's selectors, and its last key.
func (w *Write) narrow(path ir.Path) ir.Path {
	path = slices.Clone(path)
	for i := 0; i < min(len(path), len(w.Path)) && !path[i].Excludes(w.Path[i]); i++ {
		path[i] = w.Path[i]
	}
	return path
}

// observedChanges defaults an object that holds nothing but the write, and
// returns what comes of it that would not have come without. That is exact for the
// constant parts of the value. The table and computedParts cover the others.
func (w *Write) observedChanges() []change {
	ks := w.Step.KindScope()
	bare := ks.defaultsOf(sample.Skeleton(w.Step.Each, sample.Object{}))
	written := sample.Skeleton(place.ParentOf(w.Path), sample.Object{})
	if w.Creates() {
		written = sample.Skeleton(w.Path, sample.SampleOf(w.Value, ks.SchemaAt(w.Path)))
	} else if place.FinalItems(w.Path) != nil || w.Verb == effects.Rewrites {
		return nil
	}
	var changes []change
	for _, c := range ks.defaultsOf(written) {
		inside := len(c.Path) >= len(w.Path) && c.Path.Overlaps(w.Path)
		anyway := slices.ContainsFunc(bare, func(other change) bool { return place.SameLists(other.Path, c.Path) })
		if inside || w.Creates() && !anyway {
			changes = append(changes, change{Path: w.narrow(w.withAnyField(c.Path)), Shallow: c.Shallow})
		}
	}
	return changes
}

// withAnyField undoes what skeleton made of the entries of a computed map.
func (w *Write) withAnyField(path ir.Path) ir.Path {
	if w.Edit.Op == ir.Merge && len(path) > 0 && path[len(path)-1].Field == sample.OtherText {
		return place.ParentOf(path).Join(effects.AnyField)
	}
	return path
}

func (ks *KindScope) defaultsOf(value any) []change {
	before, isMap := value.(sample.Object)
	after := ir.Clone(before)
	if !isMap || ks.Kind.Default(after) != nil {
		return nil
	}
	var changes []change
	for _, d := range sample.Differences(before, after) {
		changes = append(changes, change{Path: d.Path, Shallow: !sample.IsScalar(d.Before) && !sample.IsScalar(d.After)})
	}
	return changes
}
