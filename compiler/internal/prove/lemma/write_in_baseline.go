package lemma

import (
	"admitc.dev/admitc/compiler/internal/prove/obligation"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// A gate looks at the baseline, a pass without the gated steps. It sees each write that is made there as it is
// made in the real pass.
var writeInBaselineLemma = Lemma{
	Name:     "write-in-baseline",
	Concerns: concerns(obligation.TargetGate, obligation.TemplateGate),
	Premises: []Premise{
		{"the writer has no gate that keeps it out of the baseline", func(o *obligation.Obligation) bool {
			writer := o.Steps[len(o.Steps)-1]
			return writer.IsUngated() || o.Kind == obligation.TemplateGate && writer.Gate == ir.TemplateChanged
		}},
		{"it reads nothing that such a step writes", func(o *obligation.Obligation) bool {
			writer := o.Steps[len(o.Steps)-1]
			if o.Kind == obligation.TargetGate {
				return writer.HiddenSource(ir.TargetChanged, ir.TemplateChanged) == nil
			}
			return !writer.IsUngated() && !writer.MatchReadsObject() || writer.HiddenSource(ir.TargetChanged) == nil
		}},
	},
}
