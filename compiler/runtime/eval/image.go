package eval

import (
	"cmp"
	"slices"
	"strings"

	"admitc.dev/admitc/compiler/runtime/internal/imageref"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// RewriteImage returns an image reference with the parts that rewrite names replaced.
func RewriteImage(text string, rewrite *ir.Image) string {
	image := imageref.Split(text)
	if len(rewrite.From) > 0 && !slices.ContainsFunc(rewrite.From, image.IsUnder) {
		return text
	}
	switch {
	case rewrite.Repository != "":
		image.Registry, image.Repository = cmp.Or(rewrite.Registry, image.Registry), rewrite.Repository
	case rewrite.Registry == "", strings.HasPrefix(image.Name(), rewrite.Registry+"/"):
	case rewrite.AsWritten:
		image.Registry = rewrite.Registry
	case !image.IsUnder(rewrite.Registry):
		image.Registry, image.Repository = rewrite.Registry, image.Canonical().Repository
	}
	if rewrite.Tag != "" {
		image.Tag, image.Digest = ":"+rewrite.Tag, ""
	} else if rewrite.Digest != "" && rewrite.AsWritten {
		image.Tag = ""
	}
	if rewrite.Digest != "" {
		image.Digest = "@" + rewrite.Digest
	}
	return image.Name() + image.Tag + image.Digest
}
