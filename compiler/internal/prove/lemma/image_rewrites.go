package lemma

import (
	"admitc.dev/admitc/compiler/effects"
	"admitc.dev/admitc/compiler/internal/prove/obligation"
)

// Two rewrites settle if the first only moves images into the second's from, or the second replaces a part
// whatever it was.
var imageRewritesLemma = Lemma{
	Name:     "image-rewrites",
	Concerns: concerns(obligation.Composition),
	Premises: []Premise{
		{"both rewrite an image, and compose so", func(o *obligation.Obligation) bool {
			return o.First.Verb == effects.Rewrites && o.Second.Verb == effects.Rewrites && imagesSettle(o.First.Edit.Image, o.Second.Edit.Image)
		}},
	},
}
