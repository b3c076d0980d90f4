package lemma

import (
	"admitc.dev/admitc/compiler/effects"
	"admitc.dev/admitc/compiler/internal/lists"
	"admitc.dev/admitc/compiler/internal/prove/model"
	"admitc.dev/admitc/compiler/internal/prove/obligation"
	"admitc.dev/admitc/compiler/internal/prove/place"
)

// The later step acts again if the earlier write, in undoing its work, also undoes all that could have stopped it.
var actsAgainLemma = Lemma{
	Name:     "acts-again",
	Concerns: concerns(obligation.Recurrence),
	Premises: []Premise{
		{"the earlier write resets each read that the later step invalidates", func(o *obligation.Obligation) bool {
			earlier := o.First
			return lists.All(o.Second.Step.Invalidated, func(r *model.Read) bool {
				return earlier.Resets() && len(earlier.Step.Each) <= r.Shared() && place.Covers(earlier.Path, r.Path, r.Shared())
			})
		}},
		{"a default finds no room that it lacked in the first pass", func(o *obligation.Obligation) bool {
			return o.Second.Verb != effects.Fills || !o.First.MayLeaveRoom()
		}},
	},
	conclude: func(o *obligation.Obligation) Discharge {
		var d Discharge
		for _, kind := range concerns(obligation.ItemOrder, obligation.UpdateOverride, obligation.Rematch, obligation.GateOpening) {
			d.Subgoals = append(d.Subgoals, obligation.Between(kind, o.First, o.Second))
		}
		return d
	},
}
