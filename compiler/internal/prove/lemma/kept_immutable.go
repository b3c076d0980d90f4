package lemma

import (
	"fmt"

	"admitc.dev/admitc/compiler/internal/prove/obligation"
)

// The server admits an UPDATE only if its immutable fields end up as they are stored. A step that only
// gives those their stored values has nothing to do on such a result, whatever it reads.
var keptImmutableLemma = Lemma{
	Name:     "kept-immutable",
	Concerns: concerns(obligation.Flow),
	Premises: []Premise{
		{"the reader only restores immutable fields", func(o *obligation.Obligation) bool {
			return !o.Read.Step.WritesMutable()
		}},
	},
	conclude: func(o *obligation.Obligation) Discharge {
		return Discharge{Assumption: fmt.Sprintf("an UPDATE that leaves out what %s keeps may be refused by the server, and not mended", o.Read.Step.Name())}
	},
}
