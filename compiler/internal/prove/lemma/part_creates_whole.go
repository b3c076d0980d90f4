package lemma

import (
	"admitc.dev/admitc/compiler/effects"
	"admitc.dev/admitc/compiler/internal/prove/obligation"
)

// A part that is written before the default for its whole creates that whole itself, so the default never adds
// what the part has missed.
var partCreatesWholeLemma = Lemma{
	Name:     "part-creates-whole",
	Concerns: concerns(obligation.Composition),
	Premises: []Premise{
		{"the later write is a default for an item or map around the earlier", isDefaultAround},
		{"the earlier write creates that for good, and leaves its keys alone", func(o *obligation.Obligation) bool {
			return keepsKeys.Holds(o) && o.First.Creates() && !o.First.Erases() && !o.First.MayVanish() && len(o.First.Step.Each) < len(o.Second.Path)
		}},
	},
}

func isDefaultAround(o *obligation.Obligation) bool {
	return o.Second.Stub || o.Second.Verb == effects.Fills && len(o.Second.Path) < len(o.First.Path)
}
