package lemma

import (
	"admitc.dev/admitc/compiler/effects"
	"admitc.dev/admitc/compiler/internal/prove/obligation"
)

// A step that acts once computes no value in a second pass.
var disabledValueLemma = Lemma{
	Name:     "disabled-value",
	Concerns: concerns(obligation.Defaulting),
	Premises: []Premise{
		{"the read is for the value of a step that acts once", func(o *obligation.Obligation) bool {
			return o.Read.Use == effects.ForValue && o.Read.Step.DisabledBy != nil
		}},
	},
}
