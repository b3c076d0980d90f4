package lemma

import "admitc.dev/admitc/compiler/internal/prove/obligation"

// The server changes nothing in a copy of what it has already defaulted, nor in a constant that is in stored form.
var storedCopyLemma = Lemma{
	Name:     "stored-copy",
	Concerns: concerns(obligation.Defaulting),
	Premises: []Premise{
		{"the computed value is in stored form", func(o *obligation.Obligation) bool {
			return o.ServerFlow.IsComputedAsStored()
		}},
	},
}
