package lemma

import (
	"admitc.dev/admitc/compiler/internal/prove/obligation"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// Coming into a match opens the gate of one rule, and the next UPDATE would open all. That needs an override of an
// ungated write by a gated step whose match can change.
var fixedMatchLemma = Lemma{
	Name:     "fixed-match",
	Concerns: concerns(obligation.GateOpening),
	Premises: []Premise{
		{"the later step has no template gate or a fixed match, or the earlier has a gate or restores", func(o *obligation.Obligation) bool {
			first, second := o.First, o.Second.Step
			return second.Gate != ir.TemplateChanged || !second.MatchReadsObject() || !first.Step.IsUngated() || first.Restores()
		}},
	},
}
