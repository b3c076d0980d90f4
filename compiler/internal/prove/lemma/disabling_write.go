package lemma

import (
	"slices"

	"admitc.dev/admitc/compiler/internal/prove/model"
	"admitc.dev/admitc/compiler/internal/prove/obligation"
)

// If a later write can only turn a condition false, a second pass runs the step on the same items, or on fewer.
// The server, in dropping a zero, is such a writer too.
var disablingWriteLemma = Lemma{
	Name:     "disabling-write",
	Concerns: concerns(obligation.Flow, obligation.Defaulting),
	Premises: []Premise{
		{"the write comes after the read, and cannot make the reader act", func(o *obligation.Obligation) bool {
			return lateWrite(o) != nil && !lateWrite(o).MayEnable(o.Read)
		}},
		// A default could find room again, for one.
		{"nor can another write of that place", func(o *obligation.Obligation) bool {
			return !slices.ContainsFunc(o.Read.Writers(), func(w *model.Write) bool {
				return w != lateWrite(o) && w.Path.Overlaps(o.First.Path) && w.MayEnable(o.Read)
			})
		}},
	},
	conclude: func(o *obligation.Obligation) Discharge {
		if o.Kind == obligation.Defaulting {
			return Discharge{}
		}
		return readerFirst(o)
	},
}

func lateWrite(o *obligation.Obligation) *model.Write {
	if o.Kind == obligation.Defaulting {
		return o.ServerFlow.AsWrite()
	}
	if !o.First.ComesLate(o.Read) || o.First.FeedsOwnMatch(o.Read) {
		return nil
	}
	return o.First
}
