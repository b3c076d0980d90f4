package lemma

import (
	"admitc.dev/admitc/compiler/effects"
	"admitc.dev/admitc/compiler/internal/prove/model"
	"admitc.dev/admitc/compiler/internal/prove/obligation"
)

// A set wins over a default in either order, if its value stays.
var setOverDefaultLemma = Lemma{
	Name:     "set-over-default",
	Concerns: concerns(obligation.Overlap),
	Premises: []Premise{
		samePlace,
		{"one sets a value that the server keeps, and the other is a default", func(o *obligation.Obligation) bool {
			return either(o, func(a, b *model.Write) bool { return a.Verb == effects.Sets && b.Verb == effects.Fills && !a.Erases() })
		}},
		{"a set that may be empty is made in a second pass too", func(o *obligation.Obligation) bool {
			return !either(o, func(a, _ *model.Write) bool {
				return a.Verb == effects.Sets && a.MayLeaveRoom()
			})
		}},
	},
}
