package lemma

import (
	"admitc.dev/admitc/compiler/internal/prove/model"
	"admitc.dev/admitc/compiler/internal/prove/obligation"
)

// Steps whose conditions contradict each other, on fields that are final by then, never act on one item.
var exclusiveConditionsLemma = Lemma{
	Name:     "exclusive-conditions",
	Concerns: concerns(obligation.Overlap, obligation.SameShape),
	Premises: []Premise{
		{"the conditions contradict each other", func(o *obligation.Obligation) bool {
			return model.Exclusive(o.First.Step, o.Second.Step)
		}},
	},
}
