package lemma

import "admitc.dev/admitc/compiler/internal/prove/obligation"

// A step that reads an item only to edit that item makes no difference once another step removes it.
var removedItemLemma = Lemma{
	Name:     "removed-item",
	Concerns: concerns(obligation.Flow),
	Premises: []Premise{
		{"the writer removes the item through which the read is made", func(o *obligation.Obligation) bool {
			return o.First.RemovesItemOf(o.Read)
		}},
	},
}
