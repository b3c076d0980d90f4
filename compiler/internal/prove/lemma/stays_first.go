package lemma

import (
	"fmt"

	"admitc.dev/admitc/compiler/internal/prove/model"
	"admitc.dev/admitc/compiler/internal/prove/obligation"
)

// A valid Pod brings a container, so one that is appended never becomes the first.
var staysFirstLemma = Lemma{
	Name:     "stays-first",
	Concerns: concerns(obligation.Flow, obligation.Overlap),
	Premises: []Premise{
		{"one step acts only on a pod's first container, and the other adds one at the end", func(o *obligation.Obligation) bool {
			return (o.Read == nil || o.Read.IsByIndex() || o.Read.IsOfItem()) && otherThanWriter(o).MissesAppended(o.First)
		}},
	},
	conclude: func(o *obligation.Obligation) Discharge {
		return Discharge{Assumption: fmt.Sprintf("a request has a container of its own, which is the first that %s sees", otherThanWriter(o).Name())}
	},
}

func otherThanWriter(o *obligation.Obligation) *model.Step {
	if o.Read != nil {
		return o.Read.Step
	}
	return o.Second.Step
}
