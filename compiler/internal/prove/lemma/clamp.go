package lemma

import "admitc.dev/admitc/compiler/internal/prove/obligation"

// If a write changes only the step's own condition on that item, a second pass writes the same again, or nothing.
var clampLemma = Lemma{
	Name:     "clamp",
	Concerns: concerns(obligation.Flow),
	Premises: []Premise{
		ownRead,
		{"the read is a condition on the item that is edited", func(o *obligation.Obligation) bool {
			return o.Read.IsOwnCondition()
		}},
	},
}
