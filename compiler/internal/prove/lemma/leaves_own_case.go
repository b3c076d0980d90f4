package lemma

import (
	"slices"

	"admitc.dev/admitc/compiler/internal/prove/condition"
	"admitc.dev/admitc/compiler/internal/prove/model"
	"admitc.dev/admitc/compiler/internal/prove/obligation"
	"admitc.dev/admitc/compiler/internal/prove/place"
)

// A step that always writes a value for which its own condition is false does not act on the item again.
var leavesOwnCaseLemma = Lemma{
	Name:     "leaves-own-case",
	Concerns: concerns(obligation.Flow),
	Premises: []Premise{
		ownRead,
		{"the read is in the item that is edited", func(o *obligation.Obligation) bool {
			return o.Read.Shared() == len(o.Read.Step.Each)
		}},
		{"no value that the step writes meets its condition", func(o *obligation.Obligation) bool {
			s := o.Read.Step
			return slices.ContainsFunc(model.SplitsOf(s, s), func(c model.CaseSplit) bool {
				return place.SameLists(c.Path, o.First.Path) && len(condition.FactsOn(c.Subject, s.Facts)) == len(c.Domain(s)) && !c.Feeds(s, s) && len(s.Meeting(c.Path, c.Local)) == 1
			})
		}},
	},
}
