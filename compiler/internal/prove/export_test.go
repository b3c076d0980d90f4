package prove

import (
	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/internal/check"
	"admitc.dev/admitc/compiler/internal/prove/lemma"
	"admitc.dev/admitc/compiler/internal/prove/model"
)

// Cache spares the many small proofs of the tests compiling the same CEL again.
var Cache = &model.Cache{}

// ProveWith is Prove with other lemmas, and without warnings and advice.
func ProveWith(checked *check.Checked, lemmas []lemma.Lemma) (*Program, diag.List) {
	p := newProver(checked, lemmas, Cache, withWitness)
	return p.run(), p.diagnostics
}

// Accept returns the program, or nil, and spends nothing on saying why not.
func Accept(checked *check.Checked, lemmas []lemma.Lemma, trials int) *Program {
	p := newProver(checked, lemmas, Cache, verdictOnly)
	p.model.MaxTrials = trials
	return p.run()
}
