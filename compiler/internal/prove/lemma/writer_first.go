package lemma

import (
	"admitc.dev/admitc/compiler/internal/prove/model"
	"admitc.dev/admitc/compiler/internal/prove/obligation"
)

// A reader that runs after the writer sees in the first pass what it will see in the second.
var writerFirstLemma = Lemma{
	Name:     "writer-first",
	Concerns: concerns(obligation.Flow),
	Premises: []Premise{
		{"the specs leave room for the writer to go first", func(o *obligation.Obligation) bool {
			return !o.First.ComesLate(o.Read)
		}},
	},
	conclude: func(o *obligation.Obligation) Discharge {
		reason := model.Cause{Format: "%[1]s writes %[3]s, which %[2]s reads", At: o.At}
		return Discharge{Order: []Edge{{o.First.Step, o.Read.Step, reason}}}
	},
}
