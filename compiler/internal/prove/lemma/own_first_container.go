package lemma

import (
	"fmt"

	"admitc.dev/admitc/compiler/internal/prove/obligation"
)

// A valid Pod brings a container, so none that is appended is the first.
var ownFirstContainerLemma = Lemma{
	Name:     "own-first-container",
	Concerns: concerns(obligation.Position),
	Premises: []Premise{
		{"the only position that is read is that of the first container", func(o *obligation.Obligation) bool {
			return !o.Read.SeesPositions(true)
		}},
	},
	conclude: func(o *obligation.Obligation) Discharge {
		return Discharge{Assumption: fmt.Sprintf("a request has a container of its own, which is the first that %s sees", o.Read.Step.Name())}
	},
}
