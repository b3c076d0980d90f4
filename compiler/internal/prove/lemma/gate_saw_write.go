package lemma

import (
	"admitc.dev/admitc/compiler/effects"
	"admitc.dev/admitc/compiler/internal/prove/obligation"
	"admitc.dev/admitc/compiler/internal/prove/place"
)

// A gate that the write has opened is no more open for what the server makes of the write.
var gateSawWriteLemma = Lemma{
	Name:     "gate-saw-write",
	Concerns: concerns(obligation.Defaulting),
	Premises: []Premise{
		{"the read is a gate's", func(o *obligation.Obligation) bool {
			return o.Read.Use == effects.ForGate
		}},
		{"the gate sees the write itself, or only an empty map comes or goes", func(o *obligation.Obligation) bool {
			return o.Read.Step == o.First.Step || o.ServerFlow.Shallow || place.Covers(o.Read.Path, o.First.Path, o.Read.Shared())
		}},
		// Giving back an absence shuts the gate, and a default that the stored object had no cause for opens it.
		{"no default follows a restoring write", func(o *obligation.Obligation) bool {
			return !o.First.Restores() || o.ServerFlow.Shallow
		}},
	},
}
