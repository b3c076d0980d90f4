package lemma

import (
	"admitc.dev/admitc/compiler/effects"
	"admitc.dev/admitc/compiler/internal/prove/obligation"
)

// A mutation may change what it matches on: a second pass then runs the same steps, or none.
var ownMatchLemma = Lemma{
	Name:     "own-match",
	Concerns: concerns(obligation.Flow),
	Premises: []Premise{
		{"the read is of the match of the writer's own rule, and not of an Exception for items", func(o *obligation.Obligation) bool {
			return o.First.FeedsOwnMatch(o.Read) && o.Read.Use == effects.ForMatch
		}},
		{"the writer cannot bring an object into the match from outside", func(o *obligation.Obligation) bool {
			return o.First.Step.NeedsNewMatch() || !o.Read.Step.NeedsNewMatch()
		}},
	},
}
