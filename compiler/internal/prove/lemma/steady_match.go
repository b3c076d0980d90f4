package lemma

import "admitc.dev/admitc/compiler/internal/prove/obligation"

// The earlier write cannot bring the object into the later one's match anew if that mutation never takes it out.
var steadyMatchLemma = Lemma{
	Name:     "steady-match",
	Concerns: concerns(obligation.Rematch),
	Premises: []Premise{
		{"the steps have one match, or the later one leaves its own alone", func(o *obligation.Obligation) bool {
			return o.First.Step.Rule == o.Second.Step.Rule || !o.Second.Step.MovesMatchOf(o.Second.Step)
		}},
	},
}
