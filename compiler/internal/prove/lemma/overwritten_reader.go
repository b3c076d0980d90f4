package lemma

import (
	"admitc.dev/admitc/compiler/internal/lists"
	"admitc.dev/admitc/compiler/internal/prove/model"
	"admitc.dev/admitc/compiler/internal/prove/obligation"
)

// Where the later step runs, it replaces all that the reader wrote, so what the reader makes of it in a second
// pass is lost again.
var overwrittenReaderLemma = Lemma{
	Name:     "overwritten-reader",
	Concerns: concerns(obligation.Flow),
	Premises: []Premise{
		twoSteps,
		{"the write replaces all that the reader writes", func(o *obligation.Obligation) bool {
			return !o.First.FeedsOwnMatch(o.Read) && o.First.ReplacesAllOf(o.Read)
		}},
		{"the writer runs in a second pass if it did in the first", func(o *obligation.Obligation) bool {
			return len(o.First.Step.Invalidated) == 0 && o.First.Step.DisabledBy == nil
		}},
		{"each step that sees what the reader writes can run after the writer", func(o *obligation.Obligation) bool {
			writer := o.First.Step
			return lists.All(o.First.DownstreamReaders(o.Read.Step), func(s *model.Step) bool { return s != writer && !s.Precedes(writer) })
		}},
	},
	conclude: func(o *obligation.Obligation) Discharge {
		d := readerFirst(o)
		for _, s := range o.First.DownstreamReaders(o.Read.Step) {
			d.Order = append(d.Order, beforeReader(o.First.Step, s, o.At))
		}
		return d
	},
}
