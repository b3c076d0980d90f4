package lemma

import (
	"admitc.dev/admitc/compiler/effects"
	"admitc.dev/admitc/compiler/internal/lists"
	"admitc.dev/admitc/compiler/internal/prove/model"
	"admitc.dev/admitc/compiler/internal/prove/obligation"
	"admitc.dev/admitc/compiler/internal/prove/place"
)

// A removal whose condition can only turn false as a list loses items has nothing left to remove in a second pass.
var shrinkingRemovalLemma = Lemma{
	Name:     "shrinking-removal",
	Concerns: concerns(obligation.Flow),
	Premises: []Premise{
		{"the reader only removes", func(o *obligation.Obligation) bool {
			return lists.All(o.Read.Step.AllWrites, func(w *model.Write) bool { return w.Verb == effects.Removes })
		}},
		{"the writer removes whole items of a list", func(o *obligation.Obligation) bool {
			return o.First.Verb == effects.Removes && place.FirstItem(o.First.Path) == len(o.First.Path)
		}},
		{"the condition is monotone in that list", func(o *obligation.Obligation) bool {
			return o.Read.ShrinksWith(place.ParentOf(o.First.Path))
		}},
	},
	conclude: readerFirst,
}
