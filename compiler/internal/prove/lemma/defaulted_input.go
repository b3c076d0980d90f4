package lemma

import (
	"admitc.dev/admitc/compiler/effects"
	"admitc.dev/admitc/compiler/internal/lists"
	"admitc.dev/admitc/compiler/internal/prove/model"
	"admitc.dev/admitc/compiler/internal/prove/obligation"
)

// The request is defaulted before any step runs. So if a step only replaces a value that is there, the copy that
// the server makes of that field is there too.
var defaultedInputLemma = Lemma{
	Name:     "defaulted-input",
	Concerns: concerns(obligation.Defaulting),
	Premises: []Premise{
		{"the write replaces a value that is there", func(o *obligation.Obligation) bool {
			return o.First.Verb == effects.Sets && !o.First.MayVanish() && o.First.Step.KnowsPresent(o.First.Path)
		}},
		{"the change is a plain copy of it to another place", func(o *obligation.Obligation) bool {
			defaults := o.First.Step.KindScope().ServerWritesWithin(o.ServerFlow.Path)
			return !o.ServerFlow.Path.Overlaps(o.First.Path) && len(defaults) > 0 && lists.All(defaults, func(w *model.ServerWrite) bool {
				return len(w.From) == 1 && w.Value == nil && w.Only == nil && !w.Overwrites && o.First.Path.Overlaps(o.First.Step.KindScope().PathOf(w.From[0]))
			})
		}},
	},
}
