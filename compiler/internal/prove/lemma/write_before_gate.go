package lemma

import (
	"admitc.dev/admitc/compiler/internal/prove/model"
	"admitc.dev/admitc/compiler/internal/prove/obligation"
)

// A gate sees what has been written before its step.
var writeBeforeGateLemma = Lemma{
	Name:     "write-before-gate",
	Concerns: concerns(obligation.TargetGate),
	Premises: []Premise{
		{"the specs leave room for the writer to go first", func(o *obligation.Obligation) bool {
			return !o.Steps[0].Precedes(o.First.Step)
		}},
	},
	conclude: func(o *obligation.Obligation) Discharge {
		reason := model.Cause{Format: "%[1]s writes %[3]s, and on UPDATE %[2]s runs only if that changed", At: o.At}
		return Discharge{Order: []Edge{{o.First.Step, o.Steps[0], reason}}}
	},
}
