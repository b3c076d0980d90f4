package lemma

import (
	"admitc.dev/admitc/compiler/internal/prove/obligation"
	"admitc.dev/admitc/compiler/internal/prove/place"
)

// An item that is removed and added again moves to the end in each pass, past whatever the last pass appended.
// That changes nothing if there is no such item, or no other.
var steadyOrderLemma = Lemma{
	Name:     "steady-order",
	Concerns: concerns(obligation.ItemOrder),
	Premises: []Premise{
		{"no item is added again, or it is the only one that is added", func(o *obligation.Obligation) bool {
			first, second := o.First, o.Second
			addsAgain := first.Erases() && place.FinalItems(first.Path) != nil && second.Creates() && !second.Restores() &&
				len(second.Step.Each) < len(first.Path) && (len(second.Path) > len(first.Path) || len(second.Path) == len(first.Path) && second.Feeds(first))
			return !addsAgain || len(o.OtherAppenders()) == 0
		}},
	},
}
