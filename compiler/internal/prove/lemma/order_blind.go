package lemma

import "admitc.dev/admitc/compiler/internal/prove/obligation"

// An expression that only searches, counts, filters and maps a list gives the same in any order of its items.
var orderBlindLemma = Lemma{
	Name:     "order-blind",
	Concerns: concerns(obligation.Position),
	Premises: []Premise{
		{"the read cannot tell positions", func(o *obligation.Obligation) bool {
			return !o.Read.SeesPositions(false)
		}},
	},
}
