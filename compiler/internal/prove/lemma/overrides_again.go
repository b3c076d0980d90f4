package lemma

import "admitc.dev/admitc/compiler/internal/prove/obligation"

// The pair does on UPDATE what it does on CREATE, if the later write is made there too.
var overridesAgainLemma = Lemma{
	Name:     "overrides-again",
	Concerns: concerns(obligation.UpdateOverride),
	Premises: []Premise{
		{"every such UPDATE makes the later write", func(o *obligation.Obligation) bool {
			return o.Second.OverridesOnUpdate(o.First)
		}},
	},
}
