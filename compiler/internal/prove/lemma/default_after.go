package lemma

import (
	"admitc.dev/admitc/compiler/effects"
	"admitc.dev/admitc/compiler/internal/prove/obligation"
)

// A default fills what the earlier write leaves absent, and the earlier write does the same with that in the next
// pass.
var defaultAfterLemma = Lemma{
	Name:     "default-after",
	Concerns: concerns(obligation.Composition),
	Premises: []Premise{
		samePlace,
		{"the later write is a default", func(o *obligation.Obligation) bool {
			return o.Second.Verb == effects.Fills && !o.Second.Stub
		}},
		{"the earlier one is no rewrite, and no default that the server drops", func(o *obligation.Obligation) bool {
			return o.First.Verb != effects.Rewrites && (o.First.Verb != effects.Fills || !o.First.MayVanish())
		}},
	},
}
