package lemma

import "admitc.dev/admitc/compiler/internal/prove/obligation"

// A constant item that is added to a list makes no difference to a step that, run on that item, changes nothing,
// nor to a search that passes over it. Whoever edits the item afterwards has obligations of its own.
var injectedItemLemma = Lemma{
	Name:     "injected-item",
	Concerns: concerns(obligation.Overlap, obligation.Flow, obligation.Composition),
	Premises: []Premise{
		{"the other step ignores the constant item", func(o *obligation.Obligation) bool {
			switch o.Kind {
			case obligation.Flow:
				return o.Read.IgnoresInjected(o.First) || o.Read.IsOfItem() && o.Read.Step.IgnoresInjected(o.First)
			case obligation.Composition:
				return o.First.Step.IgnoresInjected(o.Second)
			default:
				return o.Second.Step.IgnoresInjected(o.First)
			}
		}},
		{"it cannot take away an item that has the same key, unless it runs first", func(o *obligation.Obligation) bool {
			return o.Kind == obligation.Flow || o.Kind == obligation.Composition || len(o.Second.Path) > len(o.First.Path) && !o.Second.WritesKeyOf(o.First.Path)
		}},
	},
}
