package lemma

import (
	"fmt"

	"admitc.dev/admitc/compiler/internal/prove/obligation"
	"admitc.dev/admitc/compiler/kube"
)

// The server drops a computed zero and respells a computed quantity. An expression that cannot tell gives the same
// in a second pass, or fails, which stores nothing.
var readsAlikeLemma = Lemma{
	Name:     "reads-alike",
	Concerns: concerns(obligation.Defaulting),
	Premises: []Premise{
		{"the change is only to the form of a computed value", func(o *obligation.Obligation) bool {
			return o.ServerFlow.Computed != nil
		}},
		{"the read is of one scalar, or of the number of items", func(o *obligation.Obligation) bool {
			return !o.ServerFlow.IsWhole()
		}},
		{"an absent field counts as a zero", func(o *obligation.Obligation) bool {
			return o.ServerFlow.Computed == nil || !o.ServerFlow.MayDropWhatIsRead() || o.Read.TakesAbsentForZero() ||
				o.Read.Step == o.First.Step && o.Read.Step.KnowsPresent(o.Read.Path)
		}},
		{"a quantity counts by its amount", func(o *obligation.Obligation) bool {
			return o.Read.Step.KindScope().TypeAt(o.Read.Path) != kube.Quantity || o.Read.IgnoresSpelling()
		}},
	},
	conclude: func(o *obligation.Obligation) Discharge {
		if o.Read.Shallow || o.Read.Step.KindScope().TypeAt(o.Read.Path) != kube.Quantity {
			return Discharge{}
		}
		return Discharge{Assumption: fmt.Sprintf("%s computes no quantity finer than 1m, which the server would round up", o.First.Step.Name())}
	},
}
