package lemma

import (
	"admitc.dev/admitc/compiler/effects"
	"admitc.dev/admitc/compiler/internal/prove/model"
	"admitc.dev/admitc/compiler/internal/prove/obligation"
)

// A write that can take an item away from the other's selector goes first, so that the other sees the list as it
// stays.
var takerFirstLemma = Lemma{
	Name:     "taker-first",
	Concerns: concerns(obligation.Overlap),
	Premises: []Premise{
		unorderedSteps,
		crossedItems,
		{"neither creates an item that the other selects", func(o *obligation.Obligation) bool {
			return !either(o, (*model.Write).Feeds)
		}},
		{"one is a default, or else one is a removal", func(o *obligation.Obligation) bool {
			return pairAlike(o) && either(o, takesFrom)
		}},
	},
	conclude: ordered(takesFrom),
}

func takesFrom(a, b *model.Write) bool { return b.Verb == effects.Fills || a.Verb == effects.Removes }
