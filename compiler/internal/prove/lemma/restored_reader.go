package lemma

import (
	"admitc.dev/admitc/compiler/internal/lists"
	"admitc.dev/admitc/compiler/internal/prove/model"
	"admitc.dev/admitc/compiler/internal/prove/obligation"
	"admitc.dev/admitc/compiler/internal/prove/place"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// Once a place is as it is stored, a step that only gives back stored values inside it has nothing to do, whatever
// it reads.
var restoredReaderLemma = Lemma{
	Name:     "restored-reader",
	Concerns: concerns(obligation.Flow),
	Premises: []Premise{
		{"another step gives back what is stored", func(o *obligation.Obligation) bool {
			return o.First.Step != o.Read.Step && o.First.Edit.Op == ir.Restore && !o.First.Stub
		}},
		{"the reader only does so too, in the same place of the same item", func(o *obligation.Obligation) bool {
			return len(o.First.Step.Each) <= o.Read.Shared() && lists.All(o.Read.Step.AllWrites, func(own *model.Write) bool {
				return own.Restores() && !model.PairDifferently(own, o.First) && (own.Stub || place.Covers(o.First.Path, own.Path, o.Read.Shared()))
			})
		}},
	},
}
