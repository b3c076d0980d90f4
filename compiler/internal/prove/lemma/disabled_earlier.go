package lemma

import (
	"admitc.dev/admitc/compiler/effects"
	"admitc.dev/admitc/compiler/internal/prove/obligation"
)

// If the earlier write is never made again, it is enough that the later one is idempotent.
var disabledEarlierLemma = Lemma{
	Name:     "disabled-earlier",
	Concerns: concerns(obligation.Settling),
	Premises: []Premise{
		{"the earlier step is switched off for the whole object", func(o *obligation.Obligation) bool {
			return o.First.Step.DisabledBy != nil && len(o.First.Step.DisabledBy.Each) == 0
		}},
		{"the later write is no default, and the earlier no rewrite", func(o *obligation.Obligation) bool {
			return o.Second.Verb != effects.Fills && o.First.Verb != effects.Rewrites
		}},
	},
}
