package lemma

import (
	"fmt"

	"admitc.dev/admitc/compiler/effects"
	"admitc.dev/admitc/compiler/internal/prove/obligation"
	"admitc.dev/admitc/compiler/internal/prove/place"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// A Job or ReplicationController that is left without labels gets those of its template. A rule for every kind
// still settles there, and would otherwise be unable to remove any label.
var wildcardRemovalLemma = Lemma{
	Name:     "wildcard-removal",
	Concerns: concerns(obligation.Survival),
	Premises: []Premise{
		{"a rule for a wildcard removes a label", func(o *obligation.Obligation) bool {
			kind := o.First.Step.Rule.Kind
			return (kind.Group == ir.Any || kind.Kind == ir.Any) && o.First.Verb == effects.Removes && place.SameLists(o.Server.At, place.LabelsPath)
		}},
	},
	conclude: func(o *obligation.Obligation) Discharge {
		return Discharge{Assumption: fmt.Sprintf("%s leaves a %s some label, or the server copies those of its pod template",
			o.First.Step.Name(), o.First.Step.KindScope().Name.Kind)}
	},
}
