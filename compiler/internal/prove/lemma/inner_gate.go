package lemma

import (
	"admitc.dev/admitc/compiler/internal/prove/obligation"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// What opens the gate on a part opens the gate on its whole.
var innerGateLemma = Lemma{
	Name:     "inner-gate",
	Concerns: concerns(obligation.TargetGate),
	Premises: []Premise{
		{"the writer has a gate on the same target, or on a part of it", func(o *obligation.Obligation) bool {
			return o.First.Step.Gate == ir.TargetChanged && len(o.First.Step.TargetPath()) >= len(o.At)
		}},
	},
}
