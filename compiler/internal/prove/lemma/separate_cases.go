package lemma

import (
	"slices"

	"admitc.dev/admitc/compiler/internal/prove/model"
	"admitc.dev/admitc/compiler/internal/prove/obligation"
)

// Two steps that act on different values of one scalar, and never write a value on which the other acts, never act
// on one item. Two image pins are an example.
var separateCasesLemma = Lemma{
	Name:     "separate-cases",
	Concerns: concerns(obligation.Overlap, obligation.Flow),
	Premises: []Premise{
		{"the steps have cases of their own, and stay out of each other's", func(o *obligation.Obligation) bool {
			a, b := o.Steps[0], o.Steps[1]
			return slices.ContainsFunc(slices.Concat(model.SplitsOf(a, b), model.SplitsOf(b, a)), func(c model.CaseSplit) bool {
				return (o.Read == nil || !c.Local || o.Read.IsOfItem()) && c.Apart(a, b) && !c.Feeds(a, b) && !c.Feeds(b, a) && c.IsOrderly(a, b)
			})
		}},
	},
}
