package lemma

import (
	"slices"

	"admitc.dev/admitc/compiler/effects"
	"admitc.dev/admitc/compiler/internal/prove/model"
	"admitc.dev/admitc/compiler/internal/prove/obligation"
	"admitc.dev/admitc/compiler/internal/prove/place"
	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// Neither write makes the other fail, if both take each place on the way for a map, or both for a list.
var fittingShapesLemma = Lemma{
	Name:     "fitting-shapes",
	Concerns: concerns(obligation.SameShape),
	Premises: []Premise{
		{"the shapes agree", func(o *obligation.Obligation) bool {
			_, disagree := shapesDisagree(o.First, o.Second)
			return !disagree
		}},
	},
}

// shapesDisagree finds a place, with no schema, that the writes take for things
// of different shapes.
func shapesDisagree(a, b *model.Write) (ir.Path, bool) {
	for i, segment := range a.Path {
		if (segment.Items == nil) != (b.Path[i].Items == nil) {
			return a.Path[:i], true
		}
	}
	if a.Step.KindScope().TypeAt(b.Path) != kube.Any || len(a.Path) == len(b.Path) {
		return nil, false
	}
	return b.Path[:len(b.Path)-1], a.Verb == effects.Rewrites || a.Creates() && !fits(a.Value, b.Path[len(a.Path):])
}

// fits reports whether the path can be followed into the value.
func fits(value ir.Value, path ir.Path) bool {
	if len(path) == 0 || value.IsAbsent() || value.IsOpaque() {
		return true
	}
	if path[0].Items == nil {
		fields := value.Fields()
		return fields != nil && fits(fields[path[0].Field], path[1:])
	}
	items := value.Items()
	return items != nil && !slices.ContainsFunc(items, func(item ir.Value) bool {
		return place.MaySelect(path[0].Items, item) && !fits(item, path[1:])
	})
}
