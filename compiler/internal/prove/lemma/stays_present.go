package lemma

import (
	"admitc.dev/admitc/compiler/internal/prove/obligation"
)

// Replacing a value that is there does not change that there is one.
var staysPresentLemma = Lemma{
	Name:     "stays-present",
	Concerns: concerns(obligation.Flow),
	Premises: []Premise{
		{"the read asks only for presence, which the write leaves as it is", func(o *obligation.Obligation) bool {
			return o.First.KeepsPresence(o.Read)
		}},
	},
}
