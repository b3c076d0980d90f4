package model

import (
	"slices"
	"strings"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/effects"
	"admitc.dev/admitc/compiler/internal/lists"
	"admitc.dev/admitc/compiler/internal/prove/condition"
	"admitc.dev/admitc/compiler/internal/prove/place"
	"admitc.dev/admitc/compiler/internal/prove/sample"
	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// Write is one place that a step may change.
type Write struct {
	effects.Write
	Step *Step
	id   int
	// Undone is set where no lemma shows that the server leaves the write alone.
	Undone bool
}

func (s *Step) FindWrites() {
	s.AllWrites = nil
	for _, each := range effects.Writes(s.Step) {
		s.AllWrites = append(s.AllWrites, &Write{Write: each, Step: s})
	}
}

// Erases reports whether the place may be absent once the object is stored, although
// the spec does not mean it to hold a computed text or list.
func (w *Write) Erases() bool {
	return w.Verb == effects.Removes || w.Edit.Op == ir.Restore && !w.Stub || w.vanishes()
}

// vanishes reports whether the server may drop a constant, or a computed number or bool, for being zero.
func (w *Write) vanishes() bool {
	kind := w.Step.KindScope().TypeAt(w.Path)
	return w.MayVanish() && (w.Value.IsConst() || kind == kube.Bool || kind == kube.Int)
}

// MayLeaveRoom reports whether a second pass may find the place empty, as the server has dropped
// the value and the step does not write it again. A default that has yielded to the value then acts.
func (w *Write) MayLeaveRoom() bool { return w.MayVanish() && len(w.Step.Invalidated) > 0 }

// MayVanish is vanishes for computed texts and lists too.
func (w *Write) MayVanish() bool {
	return w.Creates() && !w.Restores() && w.Step.KindScope().DropsZero(w.Path) && w.Step.MayBeZero(w.Value)
}

// empties reports whether the write may take the last entry of a map or list
// that the server then drops.
func (w *Write) empties() bool {
	return w.Erases() && w.Step.KindScope().DropsZero(place.ParentOf(w.Path)) && !w.isRenamed()
}

// isRenamed reports whether an earlier step of the rule has put another entry in the
// map wherever this one removes an entry, and nothing takes that out again.
func (w *Write) isRenamed() bool {
	s := w.Step
	if w.Verb != effects.Removes || place.FirstItem(w.Path) > 0 {
		return false
	}
	holdsWithEntry := func(when ir.Expr) bool {
		return s.hasCondition(when) || !slices.ContainsFunc(condition.SyntaxOf(&when).Conjuncts(), func(term *celast.Node) bool {
			t, ok := s.Scope().Test(term)
			return !ok || t.Root != ir.VarObject || t.Values != nil || !place.Covers(t.Path, w.Path, 0) || !t.Holds(true)
		})
	}
	// The conditions must give both steps the same answer.
	isInRule := func(other *Write) bool { return other.Step.Rule == s.Rule && other.Step.Precedes(s) }
	if slices.ContainsFunc(s.Meeting(w.Path, false), isInRule) || slices.ContainsFunc(s.Reads, func(r *Read) bool {
		return r.Use == effects.ForCondition && slices.ContainsFunc(r.Sources(), isInRule)
	}) {
		return false
	}
	return slices.ContainsFunc(s.Meeting(place.ParentOf(w.Path), false), func(other *Write) bool {
		return other.Step.Rule == s.Rule && other.Step.Precedes(s) && other.Step.runsWith(s) && lists.All(other.Step.When, holdsWithEntry) &&
			other.Creates() && !other.Restores() && len(other.Path) == len(w.Path) && !slices.Contains(other.Path, effects.AnyField) &&
			!other.Step.maySkipLookup() && !slices.ContainsFunc(s.Meeting(other.Path, false), (*Write).Erases)
	})
}

// TakesAway reports whether the place of a default may be absent after w.
func (w *Write) TakesAway(filled *Write) bool {
	switch depth := len(filled.Path); {
	case len(w.Path) < depth:
		return w.Resets()
	case len(w.Path) == depth:
		return w.Erases() || w.MayVanish() || w.Resets() && Crossed(w, filled)
	default:
		return w.empties() && len(w.Path) == depth+1
	}
}

func (w *Write) SameValue(other *Write) bool {
	return place.Same(w.Value, other.Value) && (w.Value.IsConst() || place.SameLists(w.Step.Each, other.Step.Each))
}

// Crossed reports whether two writes of whole items find them by different
// fields, or one creates an item that the other only selects.
func Crossed(a, b *Write) bool {
	x, y := place.FinalItems(a.Path), place.FinalItems(b.Path)
	walksOnly := func(w *Write) bool { return w.Verb == effects.Sets && len(w.Edit.Path) == 0 }
	return x != nil && y != nil && (!place.SameKeyFields(x, y) || walksOnly(a) != walksOnly(b))
}

// Feeds reports whether the item that w writes may be one that other selects.
func (w *Write) Feeds(other *Write) bool {
	return w.Creates() && place.MaySelect(place.FinalItems(other.Path), w.Value)
}

// WritesKeyOf reports whether the write may take an item from the selector that the path ends in.
func (w *Write) WritesKeyOf(item ir.Path) bool {
	return place.FinalItems(item) != nil && len(w.Path) > len(item) && slices.ContainsFunc(place.FinalItems(item).Where, func(key ir.Key) bool {
		return w.Path[len(item):].Overlaps(ir.Fields(key.Field...))
	})
}

// PairDifferently reports whether one write finds an item's stored counterpart by
// its position, and the other by a key.
func PairDifferently(a, b *Write) bool {
	for i := range min(len(a.Path), len(b.Path)) {
		if x, y := a.Path[i].Items, b.Path[i].Items; x != nil && y != nil && byPosition(x) != byPosition(y) {
			return true
		}
	}
	return false
}

func byPosition(items *ir.Items) bool { return len(items.Identity) == 0 && len(items.Where) == 0 }

// ByWholeItem reports whether the path's last selector asks for an item as a whole.
func ByWholeItem(path ir.Path) bool {
	items := place.FinalItems(path)
	return items != nil && len(items.Where) == 1 && len(items.Where[0].Field) == 0
}

// Appends reports whether the write may add an item to the list.
func (w *Write) Appends(list ir.Path) bool {
	return w.Creates() && len(w.Path) == len(list)+1 && len(w.Step.Each) <= len(list)
}

// Appenders returns the writes that may add an item to the list in a request that runs the step.
func (s *Step) Appenders(list ir.Path) []*Write {
	return lists.Filter(s.Meeting(list, false), func(w *Write) bool { return w.Appends(list) })
}

// maySkipLookup reports whether the step leaves an item alone when a provider does not answer.
func (s *Step) maySkipLookup() bool {
	return slices.ContainsFunc(s.Lookups(), func(l *ir.Lookup) bool { return l.OnFailure == ir.LookupIgnore })
}

func (s *Step) Lookups() (found []*ir.Lookup) {
	for _, edit := range s.Edits {
		edit.Value.Walk(func(part ir.Value) {
			if part.Lookup != nil {
				found = append(found, part.Lookup)
			}
		})
	}
	return found
}

// AvoidsKeys reports whether w is a merge that writes none of the path's keys. If those are computed too, they have these prefixes.
func (w *Write) AvoidsKeys(path ir.Path, prefixes ...string) bool {
	last := len(w.Path) - 1
	if w.Path[last] != effects.AnyField || last >= len(path) || path[last].Items != nil {
		return false
	}
	return lists.All(effects.KeyPrefixes(w.Edit), func(own string) bool {
		if path[last] != effects.AnyField {
			return !strings.HasPrefix(path[last].Field, own)
		}
		return lists.All(prefixes, func(other string) bool { return !strings.HasPrefix(own, other) && !strings.HasPrefix(other, own) })
	})
}

// IsIdle reports whether the step's conditions allow the write only where it would change nothing.
func (w *Write) IsIdle() bool {
	s := w.Step
	return !w.Stub && place.FirstItem(w.Edit.Path) == 0 && slices.ContainsFunc(s.Facts, func(f condition.Fact) bool {
		if f.Root != ir.VarObject || f.ItemDepth != len(s.Each) || !place.SameLists(f.Path, w.Path) {
			return false
		}
		f.Fallback, f.Needs = nil, 0
		return w.Edit.Op == ir.Default && !f.Holds(nil) ||
			w.Edit.Op == ir.Set && sample.IsScalar(w.Value.Const) && s.rulesOutFact(condition.NewFact(condition.OneOf(f.Lookup, w.Value.Const), false))
	})
}

// IsAllKeys reports whether the item that is written can have no field but those by which it is found.
func (w *Write) IsAllKeys() bool {
	items, schema := place.FinalItems(w.Path), w.Step.KindScope().SchemaAt(w.Path)
	return ByWholeItem(w.Path) || items != nil && place.TypeOf(schema) == kube.Object && !schema.Open && lists.All(schema.FieldNames(), func(name string) bool {
		return slices.ContainsFunc(items.Where, func(key ir.Key) bool { return slices.Equal(key.Field, []string{name}) })
	})
}
