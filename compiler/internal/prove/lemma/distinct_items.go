package lemma

import (
	"admitc.dev/admitc/compiler/effects"
	"admitc.dev/admitc/compiler/internal/prove/model"
	"admitc.dev/admitc/compiler/internal/prove/obligation"
)

// Adding two items, neither of which stands in for the other, gives both in either order. Only their places
// differ.
var distinctItemsLemma = Lemma{
	Name:     "distinct-items",
	Concerns: concerns(obligation.Overlap),
	Premises: []Premise{
		{"both add an item where it is missing", func(o *obligation.Obligation) bool {
			return pairAlike(o) && o.First.Verb == effects.Fills && o.Second.Verb == effects.Fills && len(o.First.Path) == len(o.Second.Path)
		}},
		{"an item is found as a whole, or not by the other's selector", func(o *obligation.Obligation) bool {
			if model.Crossed(o.First, o.Second) {
				return !either(o, (*model.Write).Feeds)
			}
			return o.First.IsAllKeys()
		}},
	},
}
