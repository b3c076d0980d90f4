package prove

import (
	"fmt"

	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// assume records something that the proof takes on trust.
func (p *prover) assume(format string, args ...any) {
	p.assumptions = append(p.assumptions, fmt.Sprintf(format, args...))
}

func (p *prover) noteAssumptions(w *world) {
	for _, s := range w.steps() {
		for _, edit := range s.Edits {
			edit.Value.Walk(func(part ir.Value) {
				if part.Lookup != nil {
					p.assume("provider %s always gives the same value for a key (%s)", part.Lookup.Provider, s.name())
				}
			})
		}
		if w.subresource == ir.MainResource && len(s.rule.Create) == 0 {
			p.assume("%s is meant to change an object on its first UPDATE, since it skips CREATE", s.name())
		}
	}
}

// assumeStoredForm notes a computed value that is read, and that the server
// would respell or drop if it were not in the form that it stores.
func (p *prover) assumeStoredForm(w *write) {
	world := w.step.pass.world
	switch {
	case !w.creates() || w.restores() || !isOpaque(w.value) || w.vanishes():
	case world.typeAt(w.path) == kube.Quantity:
		p.assume("%s computes %s in canonical form, such as 1 and not 1000m", w.step.name(), w.path)
	case world.dropsZero(w.path):
		p.assume("%s does not compute an empty %s", w.step.name(), w.path)
	}
}
