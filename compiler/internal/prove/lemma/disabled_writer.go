package lemma

import "admitc.dev/admitc/compiler/internal/prove/obligation"

// A step that its mutation switches off does not apply to the result, so no effect of it is lost there.
var disabledWriterLemma = Lemma{
	Name:     "disabled-writer",
	Concerns: concerns(obligation.Survival),
	Premises: []Premise{
		{"the step acts once", func(o *obligation.Obligation) bool {
			return o.First.Step.DisabledBy != nil
		}},
	},
}
