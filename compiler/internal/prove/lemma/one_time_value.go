package lemma

import "admitc.dev/admitc/compiler/internal/prove/obligation"

// A default that nothing takes away writes once, so what its value would be in a second pass does not matter.
var oneTimeValueLemma = Lemma{
	Name:     "one-time-value",
	Concerns: concerns(obligation.Flow, obligation.Defaulting),
	Premises: []Premise{
		{"the read goes only into defaults that stay", func(o *obligation.Obligation) bool {
			return o.Read.FeedsOneTimeValue()
		}},
	},
	conclude: func(o *obligation.Obligation) Discharge {
		if o.Kind == obligation.Defaulting {
			return Discharge{}
		}
		return readerFirst(o)
	},
}
