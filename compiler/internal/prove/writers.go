package prove

import (
	"slices"

	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/runtime/eval"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// relation is how two writes that overlap stand to each other.
type relation int

const (
	commute relation = iota // either order gives the same
	leads                   // the first of the two goes first
	trails                  // the second does
	clash                   // the order decides the result, so a person must choose it
)

// orderWriters makes the edits of a pass, taken together, idempotent.
func (p *prover) orderWriters(in *pass) {
	for _, s := range in.steps {
		for _, w := range s.writes {
			for _, other := range in.writes.overlapping(w.path) {
				switch {
				case other.step.id <= s.id || other.step.isTwinOf(s) || exclusive(s, other.step) || s.skips(other.path) || other.step.skips(w.path):
				case len(other.path) < len(w.path):
					p.relateWriters(other, w)
				default:
					p.relateWriters(w, other)
				}
			}
		}
	}
}

// relateWriters takes the write with the shorter path first.
func (p *prover) relateWriters(a, b *write) {
	if at, disagree := shapesDisagree(a, b); disagree {
		p.doubt(shapeClash, at, a.step, b.step)
		return
	}
	relation := relate(a, b)
	switch {
	case relation == commute:
		return
	case b.step.precedes(a.step), relation == trails && !a.step.precedes(b.step):
		a, b = b, a
	case relation == clash && !a.step.precedes(b.step):
		p.doubt(writeClash, b.path, a.step, b.step)
		return
	}
	if len(a.path) < len(b.path) {
		p.depend(a.step, b.step, "%[1]s writes the whole of %[3]s, and %[2]s a part of it", a.path)
	} else {
		p.depend(a.step, b.step, "%[1]s writes %[3]s, and %[2]s works on what it leaves", a.path)
	}
	p.requireSettling(a, b)
}

func relate(a, b *write) relation {
	switch {
	case a.stub || b.stub:
		return relateStub(a, b)
	case a.restores() && b.restores() && pairDifferently(a, b):
		return clash
	case a.restores() && b.restores() && (a.verb != fills || len(a.path) == len(b.path)):
		return commute // both give what is stored
	case a.verb == removes && b.verb == removes:
		return commute
	case len(a.path) < len(b.path):
		return relateWhole(a, b)
	case crossed(a, b):
		return relateCrossed(a, b)
	case a.verb > b.verb:
		return relate(b, a).reversed()
	}
	return relateSamePlace(a, b)
}

// pairDifferently reports whether one write finds an item's stored counterpart by
// its position, and the other by a key.
func pairDifferently(a, b *write) bool {
	for i := range min(len(a.path), len(b.path)) {
		if x, y := a.path[i].Items, b.path[i].Items; x != nil && y != nil && byPosition(x) != byPosition(y) {
			return true
		}
	}
	return false
}

func byPosition(items *ir.Items) bool { return len(items.Identity) == 0 && len(items.Where) == 0 }

func (r relation) reversed() relation {
	return [...]relation{commute: commute, leads: trails, trails: leads, clash: clash}[r]
}

// relateStub orders the item that a write creates on its way. The write itself
// overlaps all that the stub does, but for the item's other fields.
func relateStub(a, b *write) relation {
	switch {
	case !a.stub || len(a.path) == len(b.path) || a.restores() && b.restores():
		return commute
	case a.restores() || !b.creates() || len(b.step.Each) >= len(a.path):
		return leads
	}
	return commute
}

func relateWhole(whole, part *write) relation {
	switch {
	case whole.verb == removes && (!part.creates() || len(part.step.Each) >= len(whole.path)):
		return commute // the part only acts on what is there
	case whole.verb == removes:
		return clash
	}
	return leads
}

// relateSamePlace takes the writes in the order of their verbs.
func relateSamePlace(a, b *write) relation {
	switch [2]verb{a.verb, b.verb} {
	case [2]verb{sets, sets}, [2]verb{fills, fills}:
		if a.sameValue(b) || a.verb == fills && byWholeItem(a.path) {
			return commute
		}
	case [2]verb{sets, fills}:
		if !a.erases() || a.sameValue(b) {
			return commute
		}
	case [2]verb{sets, rewrites}:
		if image, ok := a.value.Const.(string); ok && eval.RewriteImage(image, b.edit.Image) == image {
			return commute
		}
	case [2]verb{fills, rewrites}:
		return leads
	case [2]verb{removes, rewrites}:
		return commute
	case [2]verb{rewrites, rewrites}:
		return relateImages(a.edit.Image, b.edit.Image)
	}
	return clash
}

func (w *write) sameValue(other *write) bool {
	return same(w.value, other.value) && (w.value.IsConst() || sameLists(w.step.Each, other.step.Each))
}

// byWholeItem reports whether the path's last selector asks for an item as a whole.
func byWholeItem(path ir.Path) bool {
	items := finalItems(path)
	return items != nil && len(items.Where) == 1 && len(items.Where[0].Field) == 0
}

// crossed reports whether two writes of whole items find them by different
// fields, or one creates an item that the other only selects.
func crossed(a, b *write) bool {
	x, y := finalItems(a.path), finalItems(b.path)
	walksOnly := func(w *write) bool { return w.verb == sets && len(w.edit.Path) == 0 }
	return x != nil && y != nil && (!sameKeyFields(x, y) || walksOnly(a) != walksOnly(b))
}

// feeds reports whether the item that w writes may be one that other selects.
func (w *write) feeds(other *write) bool {
	return w.creates() && maySelect(finalItems(other.path), w.value)
}

// relateCrossed puts first the write that can take an item from the other's selector.
func relateCrossed(a, b *write) relation {
	switch {
	case a.feeds(b) || b.feeds(a):
		return clash
	case a.verb == fills && b.verb == fills:
		return commute
	case b.verb == fills, a.verb == removes:
		return leads
	case a.verb == fills, b.verb == removes:
		return trails
	}
	return clash
}

// requireSettling checks that first and then second, run twice, do what they do once.
func (p *prover) requireSettling(first, second *write) {
	switch {
	case first.step.spentBy != nil && len(first.step.spentBy.Each) == 0 && second.verb != fills && !second.stub && first.verb != rewrites:
		// The first is not made again, and the second is idempotent.
	case !settles(first, second):
		p.doubt(unsettled, deeper(first.path, second.path), first.step, second.step)
	case !disturbs(second, first):
	case !second.step.repeatsAfter(first):
		p.doubt(unsettled, deeper(first.path, second.path), first.step, second.step)
	default:
		p.requireSameItemOrder(first, second)
		p.requireOverrideOnUpdate(first, second)
	}
}

// settles is about the two edits alone, supposing that both are made each time.
func settles(first, second *write) bool {
	switch sameDepth := len(first.path) == len(second.path); {
	case first.restores() && second.restores():
		return true
	case second.creates() && len(second.step.Each) < len(second.path) && first.writesKeyOf(second.path):
		return false // the next pass does not find the item, and adds another
	case second.stub, second.verb == fills && len(second.path) < len(first.path):
		// A part that comes first misses the whole that is then created, unless it creates that itself.
		return first.creates() && !first.erases() && len(first.step.Each) < len(second.path)
	case sameDepth && crossed(first, second):
		return second.verb == removes && byWholeItem(first.path) || first.verb == fills && second.verb == fills ||
			!second.feeds(first) && !first.feeds(second) && first.verb != fills
	case first.verb == rewrites && second.verb == rewrites:
		return imagesSettle(first.edit.Image, second.edit.Image)
	case sameDepth && second.verb == fills:
		return first.verb != rewrites && (first.verb != fills || !first.vanishes())
	case first.verb == fills && len(first.path) < len(second.path):
		return first.stub || first.restores() || !second.takesAway(first)
	}
	return true
}

// writesKeyOf reports whether the write may take an item from the selector that the path ends in.
func (w *write) writesKeyOf(item ir.Path) bool {
	return finalItems(item) != nil && len(w.path) > len(item) && slices.ContainsFunc(finalItems(item).Where, func(key ir.Key) bool {
		return overlap(w.path[len(item):], ir.Fields(key.Field...))
	})
}

// disturbs reports whether second may leave first something to do in the next pass.
func disturbs(second, first *write) bool {
	switch {
	case first.verb == fills:
		return len(second.path) <= len(first.path) && second.takesAway(first)
	case first.verb == rewrites && second.verb == rewrites:
		return relateImages(first.edit.Image, second.edit.Image) != leads
	}
	return true
}

// repeatsAfter reports whether the step is sure to act again once the earlier
// write has undone its work: whatever made it fickle has been undone too.
func (s *step) repeatsAfter(earlier *write) bool {
	return !slices.ContainsFunc(s.fickle, func(r *read) bool {
		return !earlier.resets() || len(earlier.step.Each) > r.shared() || !covers(earlier.path, r.Path, r.shared())
	})
}

// requireSameItemOrder looks at an item that is removed and added again. Each
// pass moves it to the end, past whatever else the last pass appended.
func (p *prover) requireSameItemOrder(first, second *write) {
	if !first.erases() || second.restores() || finalItems(first.path) == nil || !second.creates() || len(second.step.Each) >= len(first.path) ||
		len(second.path) < len(first.path) {
		return
	}
	for _, other := range first.step.pass.appenders(parentOf(first.path)) {
		sameItem := covers(other.path, first.path, len(first.path)-1) && covers(first.path, other.path, len(first.path)-1)
		if !sameItem && other.step != first.step && !strangers(other.step, second.step) {
			p.doubt(reordering, parentOf(first.path), first.step, second.step, other.step)
		}
	}
}

// appenders returns the writes that may add an item to the list.
func (in *pass) appenders(list ir.Path) []*write {
	return filter(in.writes.overlapping(list), func(w *write) bool {
		return w.creates() && len(w.path) == len(list)+1 && len(w.step.Each) <= len(list)
	})
}

// shapesDisagree finds a place, with no schema, that the writes take for things
// of different shapes.
func shapesDisagree(a, b *write) (ir.Path, bool) {
	for i, segment := range a.path {
		if (segment.Items == nil) != (b.path[i].Items == nil) {
			return a.path[:i], true
		}
	}
	if a.step.pass.world.typeAt(b.path) != kube.Any || len(a.path) == len(b.path) {
		return nil, false
	}
	return b.path[:len(b.path)-1], a.verb == rewrites || a.creates() && !fits(a.value, b.path[len(a.path):])
}

// fits reports whether the path can be followed into the value.
func fits(value ir.Value, path ir.Path) bool {
	if len(path) == 0 || isAbsent(value) || isOpaque(value) {
		return true
	}
	if path[0].Items == nil {
		fields, isMap := fieldsOf(value)
		return isMap && fits(fields[path[0].Field], path[1:])
	}
	items, isList := itemsOf(value)
	return isList && !slices.ContainsFunc(items, func(item ir.Value) bool {
		return maySelect(path[0].Items, item) && !fits(item, path[1:])
	})
}
