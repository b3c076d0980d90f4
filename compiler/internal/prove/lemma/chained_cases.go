package lemma

import (
	"slices"

	"admitc.dev/admitc/compiler/internal/prove/model"
	"admitc.dev/admitc/compiler/internal/prove/obligation"
	"admitc.dev/admitc/compiler/internal/prove/place"
)

// If one step moves a scalar into the case of another, which never moves it back, the first goes first and does
// not act again. So bronze → gold, gold → silver passes, and a ring is a cycle.
var chainedCasesLemma = Lemma{
	Name:     "chained-cases",
	Concerns: concerns(obligation.Overlap),
	Premises: []Premise{
		{"one step leads into the other's case, and not the reverse", func(o *obligation.Obligation) bool {
			return either(o, leadsInto)
		}},
	},
	conclude: func(o *obligation.Obligation) Discharge {
		a, b := o.First, o.Second
		if !leadsInto(a, b) {
			a, b = b, a
		}
		return Discharge{Order: []Edge{{a.Step, b.Step, model.Cause{Format: "%[1]s writes a value of %[3]s on which %[2]s acts", At: o.At}}}}
	},
}

func leadsInto(first, second *model.Write) bool {
	a, b := first.Step, second.Step
	return slices.ContainsFunc(model.SplitsOf(a, b), func(c model.CaseSplit) bool {
		_, known := c.Outcomes(a)
		return known && !b.Precedes(a) && place.SameLists(c.Path, first.Path) && place.SameLists(c.Path, second.Path) &&
			c.Apart(a, b) && c.Feeds(a, b) && !c.Feeds(b, a) && c.IsOrderly(a, b)
	})
}
