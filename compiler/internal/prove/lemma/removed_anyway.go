package lemma

import (
	"admitc.dev/admitc/compiler/effects"
	"admitc.dev/admitc/compiler/internal/prove/model"
	"admitc.dev/admitc/compiler/internal/prove/obligation"
)

// What one write removes is gone in either order, if the other acts only on what is there.
var removedAnywayLemma = Lemma{
	Name:     "removed-anyway",
	Concerns: concerns(obligation.Overlap),
	Premises: []Premise{
		{"one removes what the other works in, or both remove", func(o *obligation.Obligation) bool {
			a, b := o.First, o.Second
			if len(a.Path) < len(b.Path) {
				return pairAlike(o) && a.Verb == effects.Removes && (!b.Creates() || len(b.Step.Each) >= len(a.Path))
			}
			return pairAlike(o) && either(o, func(a, b *model.Write) bool {
				return a.Verb == effects.Removes && (b.Verb == effects.Removes || b.Verb == effects.Rewrites)
			})
		}},
	},
}
