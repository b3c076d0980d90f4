package lemma

import (
	"admitc.dev/admitc/compiler/internal/prove/model"
	"admitc.dev/admitc/compiler/internal/prove/obligation"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// A reader that runs after the writer sees in the first pass what it will see in the second.
var writerFirstLemma = Lemma{
	Name:     "writer-first",
	Concerns: concerns(obligation.Flow),
	Premises: []Premise{
		{"the specs leave room for the writer to go first", func(o *obligation.Obligation) bool {
			return !o.First.ComesLate(o.Read)
		}},
		{"no gate that shuts in a second pass shows the reader what the write replaced", func(o *obligation.Obligation) bool {
			return !o.Read.SeesGateShut(o.First)
		}},
	},
	conclude: func(o *obligation.Obligation) Discharge {
		return Discharge{Order: []Edge{beforeReader(o.First.Step, o.Read.Step, o.At)}}
	},
}

func beforeReader(writer, reader *model.Step, at ir.Path) Edge {
	return Edge{writer, reader, model.Cause{Format: "%[1]s writes %[3]s, which %[2]s reads", At: at}}
}
