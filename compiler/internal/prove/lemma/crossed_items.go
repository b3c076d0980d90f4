package lemma

import (
	"admitc.dev/admitc/compiler/effects"
	"admitc.dev/admitc/compiler/internal/prove/model"
	"admitc.dev/admitc/compiler/internal/prove/obligation"
)

// Writes that find whole items in different ways settle if no second pass finds an item that the first did not.
var crossedItemsLemma = Lemma{
	Name:     "crossed-items",
	Concerns: concerns(obligation.Composition),
	Premises: []Premise{
		crossedItems,
		{"an added item is removed again, both add, or neither creates what the other selects", func(o *obligation.Obligation) bool {
			first, second := o.First, o.Second
			return !second.Stub && (second.Verb == effects.Removes && model.ByWholeItem(first.Path) ||
				first.Verb == effects.Fills && second.Verb == effects.Fills ||
				!either(o, (*model.Write).Feeds) && first.Verb != effects.Fills)
		}},
	},
}
