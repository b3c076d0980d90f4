package lemma

import "admitc.dev/admitc/compiler/internal/prove/obligation"

// A write that is made only where the place already has that value changes nothing, for any step or for the server.
var idleWriteLemma = Lemma{
	Name:     "idle-write",
	Concerns: concerns(obligation.Flow, obligation.Defaulting, obligation.TargetGate),
	Premises: []Premise{
		{"the step's condition leaves it nothing to change", func(o *obligation.Obligation) bool {
			return o.First.IsIdle()
		}},
	},
}
