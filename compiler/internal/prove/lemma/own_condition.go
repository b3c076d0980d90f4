package lemma

import "admitc.dev/admitc/compiler/internal/prove/obligation"

// If only the writer's own condition or match sees the change, a second pass writes the same again, or nothing.
var ownConditionLemma = Lemma{
	Name:     "own-condition",
	Concerns: concerns(obligation.Defaulting),
	Premises: []Premise{
		{"the read is the writer's own condition or match", func(o *obligation.Obligation) bool {
			return o.ServerFlow.IsOwnCondition()
		}},
	},
}
