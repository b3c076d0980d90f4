package lemma

import (
	"admitc.dev/admitc/compiler/effects"
	"admitc.dev/admitc/compiler/internal/prove/model"
	"admitc.dev/admitc/compiler/internal/prove/obligation"
	"admitc.dev/admitc/compiler/runtime/eval"
)

// Rewrites of different parts of an image reference commute, and so does a rewrite with a constant that it leaves
// alone.
var imagePartsLemma = Lemma{
	Name:     "image-parts",
	Concerns: concerns(obligation.Overlap),
	Premises: []Premise{
		{"the rewrite does not touch what the other writes", func(o *obligation.Obligation) bool {
			return either(o, func(a, b *model.Write) bool {
				image, isText := a.Value.Const.(string)
				return b.Verb == effects.Rewrites && (a.Verb == effects.Rewrites && relateImages(a.Edit.Image, b.Edit.Image) == commute ||
					a.Verb == effects.Sets && isText && eval.RewriteImage(image, b.Edit.Image) == image)
			})
		}},
	},
}
