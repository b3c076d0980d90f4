package lemma

import (
	"cmp"
	"fmt"

	"admitc.dev/admitc/compiler/effects"
	"admitc.dev/admitc/compiler/internal/prove/obligation"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// A guard cannot ask a provider twice in one request, so a lookup whose key is its own target rests on the
// provider.
var steadyProviderLemma = Lemma{
	Name:     "steady-provider",
	Concerns: concerns(obligation.Flow),
	Premises: []Premise{
		ownRead,
		{"the value is a lookup", func(o *obligation.Obligation) bool {
			return o.First.Edit.Value.Lookup != nil && o.Read.Use == effects.ForValue
		}},
	},
	conclude: func(o *obligation.Obligation) Discharge {
		return Discharge{Assumption: fmt.Sprintf("provider %s gives the same answer again when asked about its own answer (%s)",
			cmp.Or(o.First.Edit.Value.Lookup, &ir.Lookup{}).Provider, o.First.Step.Name())}
	},
}
