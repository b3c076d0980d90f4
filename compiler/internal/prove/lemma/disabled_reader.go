package lemma

import "admitc.dev/admitc/compiler/internal/prove/obligation"

// A step that its mutation switches off for good, as by a marker label, reads nothing in a second pass.
var disabledReaderLemma = Lemma{
	Name:     "disabled-reader",
	Concerns: concerns(obligation.Flow),
	Premises: []Premise{
		{"the reader is switched off once the writer has run", func(o *obligation.Obligation) bool {
			return !o.First.FeedsOwnMatch(o.Read) && o.Read.IsOverBefore(o.First.Step)
		}},
	},
	conclude: readerFirst,
}
