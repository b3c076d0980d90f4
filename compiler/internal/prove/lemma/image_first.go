package lemma

import (
	"admitc.dev/admitc/compiler/effects"
	"admitc.dev/admitc/compiler/internal/prove/model"
	"admitc.dev/admitc/compiler/internal/prove/obligation"
)

// A rewrite works on the image that a default gives, and on one that another rewrite moves into its from.
var imageFirstLemma = Lemma{
	Name:     "image-first",
	Concerns: concerns(obligation.Overlap),
	Premises: []Premise{
		unorderedSteps,
		{"one write supplies the image that the other rewrites", func(o *obligation.Obligation) bool {
			return either(o, suppliesImage)
		}},
	},
	conclude: ordered(suppliesImage),
}

func suppliesImage(a, b *model.Write) bool {
	return b.Verb == effects.Rewrites &&
		(a.Verb == effects.Fills || a.Verb == effects.Rewrites && relateImages(a.Edit.Image, b.Edit.Image) == leads)
}
