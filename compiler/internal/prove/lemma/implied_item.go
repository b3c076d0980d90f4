package lemma

import (
	"admitc.dev/admitc/compiler/internal/prove/model"
	"admitc.dev/admitc/compiler/internal/prove/obligation"
)

// An item that a write creates on its way has only its keys. The write itself overlaps all that the item does, but
// for the item's other fields, and a write of one of those that creates the item too finds the same either way.
var impliedItemLemma = Lemma{
	Name:     "implied-item",
	Concerns: concerns(obligation.Overlap),
	Premises: []Premise{
		{"a write only creates an item on its way", func(o *obligation.Obligation) bool {
			return o.First.Stub || o.Second.Stub
		}},
		{"the other does not depend on who creates the item", func(o *obligation.Obligation) bool {
			return !needsItemFirst(o.First, o.Second)
		}},
	},
}

// needsItemFirst reports whether the part is written only in an item that is there, or differs in one that is restored.
func needsItemFirst(item, part *model.Write) bool {
	if !item.Stub || len(item.Path) == len(part.Path) || item.Restores() && part.Restores() {
		return false
	}
	return item.Restores() || !part.Creates() || len(part.Step.Each) >= len(item.Path)
}
