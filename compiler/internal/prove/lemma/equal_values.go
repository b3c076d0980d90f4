package lemma

import "admitc.dev/admitc/compiler/internal/prove/obligation"

// Two writes of one value give that value.
var equalValuesLemma = Lemma{
	Name:     "equal-values",
	Concerns: concerns(obligation.Overlap),
	Premises: []Premise{
		samePlace,
		{"both write a value, and it is the same", func(o *obligation.Obligation) bool {
			return o.First.Creates() && o.Second.Creates() && o.First.SameValue(o.Second)
		}},
	},
}
