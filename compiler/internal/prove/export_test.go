package prove

import (
	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/internal/check"
	"admitc.dev/admitc/compiler/internal/prove/lemma"
)

// ProveWith is Prove with other lemmas, and without warnings and advice.
func ProveWith(checked *check.Checked, lemmas []lemma.Lemma) (*Program, diag.List) {
	p := newProver(checked, lemmas)
	return p.run(), p.diagnostics
}
