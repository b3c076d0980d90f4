package lemma

import (
	"admitc.dev/admitc/compiler/internal/prove/model"
	"admitc.dev/admitc/compiler/internal/prove/obligation"
)

// The order of a mutation's steps, and after, are choices that a person has made.
var chosenOrderLemma = Lemma{
	Name:     "chosen-order",
	Concerns: concerns(obligation.Overlap, obligation.Front),
	Premises: []Premise{
		{"the specs order the steps", func(o *obligation.Obligation) bool {
			return either(o, isChosenFirst)
		}},
	},
	conclude: func(o *obligation.Obligation) Discharge {
		if o.Kind == obligation.Front {
			return Discharge{}
		}
		return ordered(isChosenFirst)(o)
	},
}

func isChosenFirst(a, b *model.Write) bool { return a.Step.Precedes(b.Step) }
