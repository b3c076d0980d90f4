package lemma

import "admitc.dev/admitc/compiler/internal/prove/obligation"

// A default has no room where a step is known to find a value.
var placeTakenLemma = Lemma{
	Name:     "place-taken",
	Concerns: concerns(obligation.Defaulting),
	Premises: []Premise{
		{"the change is not at the place that is written", func(o *obligation.Obligation) bool {
			return !o.ServerFlow.Path.Overlaps(o.First.Path)
		}},
		{"the writer, or the value that is computed, needs the place to be present", func(o *obligation.Obligation) bool {
			return o.ServerFlow.FindsPlaceTaken()
		}},
	},
}
