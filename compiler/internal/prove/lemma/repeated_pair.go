package lemma

import "admitc.dev/admitc/compiler/internal/prove/obligation"

// A pair settles if the two edits do, and the later one is made whenever it is needed.
var repeatedPairLemma = Lemma{
	Name:     "repeated-pair",
	Concerns: concerns(obligation.Settling),
	Premises: []Premise{},
	conclude: func(o *obligation.Obligation) Discharge {
		return Discharge{Subgoals: []*obligation.Obligation{obligation.Between(obligation.Composition, o.First, o.Second), obligation.Between(obligation.Recurrence, o.First, o.Second)}}
	},
}
