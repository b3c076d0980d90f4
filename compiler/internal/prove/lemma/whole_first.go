package lemma

import (
	"admitc.dev/admitc/compiler/effects"
	"admitc.dev/admitc/compiler/internal/prove/model"
	"admitc.dev/admitc/compiler/internal/prove/obligation"
)

// A part refines its whole, so the whole goes first.
var wholeFirstLemma = Lemma{
	Name:     "whole-first",
	Concerns: concerns(obligation.Overlap),
	Premises: []Premise{
		unorderedSteps,
		{"one writes a whole, and the other a part of it", func(o *obligation.Obligation) bool {
			return len(o.First.Path) < len(o.Second.Path)
		}},
		{"the whole is not removed", func(o *obligation.Obligation) bool {
			return o.First.Verb != effects.Removes
		}},
		{"stored items are not found in two ways", func(o *obligation.Obligation) bool {
			return o.First.Stub || pairAlike(o)
		}},
	},
	conclude: ordered(func(a, b *model.Write) bool { return len(a.Path) < len(b.Path) }),
}
