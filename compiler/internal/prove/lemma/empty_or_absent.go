package lemma

import "admitc.dev/admitc/compiler/internal/prove/obligation"

// The server drops a map or list that is left empty. An expression that puts an empty one in place of a missing one cannot tell.
var emptyOrAbsentLemma = Lemma{
	Name:     "empty-or-absent",
	Concerns: concerns(obligation.Defaulting),
	Premises: []Premise{
		{"only the empty map or list that is read comes or goes", func(o *obligation.Obligation) bool {
			return o.ServerFlow.Shallow && len(o.ServerFlow.Path) == len(o.Read.Path)
		}},
		{"the expression takes a missing one for empty", func(o *obligation.Obligation) bool {
			return o.Read.EmptyFallback() != nil
		}},
	},
}
