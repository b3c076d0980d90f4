package lemma

import (
	"admitc.dev/admitc/compiler/internal/prove/model"
	"admitc.dev/admitc/compiler/internal/prove/obligation"
)

// A step whose condition is false for the key of an item never acts on that item, so it does not meet a step that
// acts on that item alone.
var skippedItemLemma = Lemma{
	Name:     "skipped-item",
	Concerns: concerns(obligation.Flow, obligation.Overlap),
	Premises: []Premise{
		{"one step skips the item that the other selects by its key", func(o *obligation.Obligation) bool {
			if o.Kind == obligation.Flow {
				return o.First.MissesItemOf(o.Read)
			}
			return either(o, func(a, b *model.Write) bool { return a.Step.Skips(b.Path) })
		}},
	},
}
