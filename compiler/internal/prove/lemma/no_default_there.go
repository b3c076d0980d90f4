package lemma

import "admitc.dev/admitc/compiler/internal/prove/obligation"

// The server leaves a value that is there, and fills only the places that its table lists, under their conditions.
var noDefaultThereLemma = Lemma{
	Name:     "no-default-there",
	Concerns: concerns(obligation.Survival),
	Premises: []Premise{
		{"the default cannot undo the write", func(o *obligation.Obligation) bool {
			return !o.First.IsUndoneBy(o.Server)
		}},
	},
}
