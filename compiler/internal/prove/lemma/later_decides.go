package lemma

import (
	"admitc.dev/admitc/compiler/effects"
	"admitc.dev/admitc/compiler/internal/prove/model"
	"admitc.dev/admitc/compiler/internal/prove/obligation"
)

// The later write gives its place the same value each time, or works on what the earlier one resets or leaves
// alone.
var laterDecidesLemma = Lemma{
	Name:     "later-decides",
	Concerns: concerns(obligation.Composition),
	Premises: []Premise{
		keepsKeys,
		{"the later write is no default for the earlier one's place, or for more", func(o *obligation.Obligation) bool {
			return !isDefaultAround(o) && (o.Second.Verb != effects.Fills || len(o.Second.Path) > len(o.First.Path))
		}},
		{"they are not crossed, and not two rewrites", func(o *obligation.Obligation) bool {
			first, second := o.First, o.Second
			return (len(first.Path) != len(second.Path) || !model.Crossed(first, second)) && (first.Verb != effects.Rewrites || second.Verb != effects.Rewrites)
		}},
		{"a part does not take away the whole that a default gave", func(o *obligation.Obligation) bool {
			first, second := o.First, o.Second
			return first.Verb != effects.Fills || len(first.Path) >= len(second.Path) || first.Stub || first.Restores() || !second.TakesAway(first)
		}},
	},
}
