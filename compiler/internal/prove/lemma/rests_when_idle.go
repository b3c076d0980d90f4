package lemma

import (
	"admitc.dev/admitc/compiler/internal/lists"
	"admitc.dev/admitc/compiler/internal/prove/model"
	"admitc.dev/admitc/compiler/internal/prove/obligation"
)

// A step that does not run on an UPDATE that changes nothing cannot change the stored object then.
var restsWhenIdleLemma = Lemma{
	Name:     "rests-when-idle",
	Concerns: concerns(obligation.IdleUpdate, obligation.UpdateOverride, obligation.Rematch),
	Premises: []Premise{
		{"no such UPDATE runs the step, or the earlier of two", func(o *obligation.Obligation) bool {
			s := o.Steps[0]
			again := []*model.Step{s}
			if o.Kind != obligation.IdleUpdate {
				again = lists.Filter(s.Twins(s.KindScope().Update), func(twin *model.Step) bool { return twin.Touches(o.First.Path) })
			}
			return lists.All(again, func(twin *model.Step) bool { _, runs := twin.Rerun(); return !runs })
		}},
	},
}
