package lemma

import (
	"admitc.dev/admitc/compiler/effects"
	"admitc.dev/admitc/compiler/internal/prove/obligation"
)

// If the later write leaves the earlier one nothing to do, it need not be made again.
var undisturbedLemma = Lemma{
	Name:     "undisturbed",
	Concerns: concerns(obligation.Recurrence),
	Premises: []Premise{
		{"the earlier write is a default that stays, or a rewrite that only feeds the later one", func(o *obligation.Obligation) bool {
			first, second := o.First, o.Second
			if first.Verb == effects.Fills {
				return len(second.Path) > len(first.Path) || !second.TakesAway(first)
			}
			return first.Verb == effects.Rewrites && second.Verb == effects.Rewrites && relateImages(first.Edit.Image, second.Edit.Image) == leads
		}},
	},
}
