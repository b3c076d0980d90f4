package lemma

import "admitc.dev/admitc/compiler/internal/prove/obligation"

// A new tag or digest leaves an image under the same registry and path, and a new name leaves its tag.
var otherImagePartLemma = Lemma{
	Name:     "other-image-part",
	Concerns: concerns(obligation.Flow),
	Premises: []Premise{
		{"the read only tests a part of the image that the rewrite leaves alone", func(o *obligation.Obligation) bool {
			return o.First.KeepsTestsOf(o.Read)
		}},
	},
}
