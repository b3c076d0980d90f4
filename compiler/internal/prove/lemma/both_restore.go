package lemma

import (
	"admitc.dev/admitc/compiler/effects"
	"admitc.dev/admitc/compiler/internal/prove/model"
	"admitc.dev/admitc/compiler/internal/prove/obligation"
)

// Two writes that give back what is stored give the same.
var bothRestoreLemma = Lemma{
	Name:     "both-restore",
	Concerns: concerns(obligation.Overlap),
	Premises: []Premise{
		{"both give back what is stored", func(o *obligation.Obligation) bool {
			return o.First.Restores() && o.Second.Restores()
		}},
		{"they find the stored item in one way", func(o *obligation.Obligation) bool {
			return !model.PairDifferently(o.First, o.Second)
		}},
		{"neither is a whole that is restored only if it is missing", func(o *obligation.Obligation) bool {
			return o.First.Verb != effects.Fills || len(o.First.Path) == len(o.Second.Path)
		}},
	},
}
