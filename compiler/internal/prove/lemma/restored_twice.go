package lemma

import "admitc.dev/admitc/compiler/internal/prove/obligation"

// Giving back what is stored, in any parts, is idempotent.
var restoredTwiceLemma = Lemma{
	Name:     "restored-twice",
	Concerns: concerns(obligation.Composition),
	Premises: []Premise{
		{"both give back what is stored", func(o *obligation.Obligation) bool {
			return o.First.Restores() && o.Second.Restores()
		}},
	},
}
