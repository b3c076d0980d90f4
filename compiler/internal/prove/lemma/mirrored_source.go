package lemma

import "admitc.dev/admitc/compiler/internal/prove/obligation"

// A default that is copied from another field agrees with the write if the rule does the same to that field.
var mirroredSourceLemma = Lemma{
	Name:     "mirrored-source",
	Concerns: concerns(obligation.Survival),
	Premises: []Premise{
		{"the rule writes the default's source alike", func(o *obligation.Obligation) bool {
			return o.First.IsMirroredInSourceOf(o.Server)
		}},
	},
}
