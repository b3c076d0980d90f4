package lemma

import (
	"admitc.dev/admitc/compiler/effects"
	"admitc.dev/admitc/compiler/internal/prove/model"
	"admitc.dev/admitc/compiler/internal/prove/obligation"
	"admitc.dev/admitc/compiler/internal/prove/place"
)

// Computed keys that all start with a known text do not meet a key that starts otherwise.
var separateKeysLemma = Lemma{
	Name:     "separate-keys",
	Concerns: concerns(obligation.Overlap, obligation.Flow, obligation.Defaulting, obligation.TargetGate),
	Premises: []Premise{
		{"the keys of a computed map start with texts that the other place does not", func(o *obligation.Obligation) bool {
			switch o.Kind {
			case obligation.Overlap:
				return either(o, func(a, b *model.Write) bool { return a.AvoidsKeys(b.Path, effects.KeyPrefixes(b.Edit)...) })
			case obligation.TargetGate:
				return o.First.AvoidsKeys(o.At, "")
			default:
				return (o.ServerFlow == nil || place.Covers(place.ParentOf(o.First.Path), o.ServerFlow.Path, len(o.First.Path)) && len(o.ServerFlow.Path) == len(o.First.Path)) &&
					o.First.AvoidsKeys(o.Read.Path, "")
			}
		}},
	},
}
