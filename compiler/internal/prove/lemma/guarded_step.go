package lemma

import (
	"admitc.dev/admitc/compiler/effects"
	"admitc.dev/admitc/compiler/internal/prove/model"
	"admitc.dev/admitc/compiler/internal/prove/obligation"
)

// The step runs a second time on its own result, and denies the request if that changes anything. So what it
// admits is a fixed point, for any function.
var guardedStepLemma = Lemma{
	Name:     "guarded-step",
	Concerns: concerns(obligation.Flow),
	Premises: []Premise{
		ownRead,
		{"the step does not move the items that it finds by position", func(o *obligation.Obligation) bool {
			return o.Read.Use != effects.ForPosition && !o.Read.IsByIndex()
		}},
	},
	conclude: func(o *obligation.Obligation) Discharge {
		return Discharge{guards: []*model.Step{o.Read.Step}}
	},
}
