package lemma

import (
	"slices"

	"admitc.dev/admitc/compiler/internal/lists"
	"admitc.dev/admitc/compiler/internal/prove/condition"
	"admitc.dev/admitc/compiler/internal/prove/model"
	"admitc.dev/admitc/compiler/internal/prove/obligation"
	"admitc.dev/admitc/compiler/internal/prove/place"
)

// A write that moves a scalar between values for which the reader does not act makes no difference to the reader.
var outsideCaseLemma = Lemma{
	Name:     "outside-case",
	Concerns: concerns(obligation.Flow),
	Premises: []Premise{
		{"the reader acts neither on the value that is replaced nor on the one that is written", func(o *obligation.Obligation) bool {
			writer, reader := o.First.Step, o.Read.Step
			return slices.ContainsFunc(model.SplitsOf(writer, reader), func(c model.CaseSplit) bool {
				isAsJudged := lists.All(writer.Meeting(c.Path, c.Local), func(w *model.Write) bool { return w.Step == writer || w.Step.Rule != writer.Rule }) ||
					len(condition.FactsOn(c.Subject, writer.Facts)) == len(c.Domain(writer))
				return place.SameLists(c.Path, o.First.Path) && (!c.Local || o.Read.IsOfItem()) && isAsJudged && c.Apart(writer, reader) && !c.Feeds(writer, reader)
			})
		}},
	},
}
