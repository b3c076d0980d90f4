package lemma

import (
	"slices"

	"admitc.dev/admitc/compiler/internal/lists"
	"admitc.dev/admitc/compiler/internal/prove/model"
	"admitc.dev/admitc/compiler/internal/prove/obligation"
)

// A change of the template that no gate sees does no harm if no other step waits for one.
var noOtherGateLemma = Lemma{
	Name:     "no-other-gate",
	Concerns: concerns(obligation.TemplateGate, obligation.GateOpening),
	Premises: []Premise{
		{"no other step has a gate on the template", func(o *obligation.Obligation) bool {
			return lists.All(o.Steps[0].TemplateGated(), func(s *model.Step) bool { return slices.Contains(o.Steps, s) })
		}},
	},
}
