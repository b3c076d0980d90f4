package eval

import (
	"cmp"
	"slices"
	"strings"

	"admitc.dev/admitc/compiler/runtime/ir"
)

const (
	dockerHub       = "docker.io"
	legacyDockerHub = "index.docker.io"
)

// RewriteImage returns an image reference with the parts that rewrite names replaced.
func RewriteImage(text string, rewrite *ir.Image) string {
	image := splitImage(text)
	if len(rewrite.From) > 0 && !slices.ContainsFunc(rewrite.From, image.isUnder) {
		return text
	}
	switch {
	case rewrite.Repository != "":
		image.registry, image.repository = cmp.Or(rewrite.Registry, image.registry), rewrite.Repository
	case rewrite.Registry == "":
	case rewrite.AsWritten:
		image.registry = rewrite.Registry
	case !image.isUnder(rewrite.Registry):
		image.registry, image.repository = rewrite.Registry, image.canonical().repository
	}
	if rewrite.Tag != "" {
		image.tag, image.digest = ":"+rewrite.Tag, ""
	} else if rewrite.Digest != "" && rewrite.AsWritten {
		image.tag = ""
	}
	if rewrite.Digest != "" {
		image.digest = "@" + rewrite.Digest
	}
	return image.name() + image.tag + image.digest
}

// imageParts is a reference as written. The tag and digest keep their separators.
type imageParts struct{ registry, repository, tag, digest string }

// splitImage takes any text, unlike a parser of references: the API server
// stores images that no registry would serve.
func splitImage(text string) (image imageParts) {
	if at := strings.IndexByte(text, '@'); at >= 0 {
		text, image.digest = text[:at], text[at:]
	}
	if colon := strings.LastIndexByte(text, ':'); colon > strings.LastIndexByte(text, '/') {
		text, image.tag = text[:colon], text[colon:]
	}
	image.repository = text
	if first, rest, more := strings.Cut(text, "/"); more && isRegistry(first) {
		image.registry, image.repository = first, rest
	}
	return image
}

func isRegistry(component string) bool {
	return component == "localhost" || strings.ContainsAny(component, ".:ABCDEFGHIJKLMNOPQRSTUVWXYZ")
}

func (i imageParts) name() string {
	if i.registry == "" {
		return i.repository
	}
	return i.registry + "/" + i.repository
}

// canonical spells out what a container runtime assumes.
func (i imageParts) canonical() imageParts {
	if i.registry == "" || i.registry == legacyDockerHub {
		i.registry = dockerHub
	}
	if i.registry == dockerHub && !strings.Contains(i.repository, "/") {
		i.repository = "library/" + i.repository
	}
	return i
}

// isUnder reports whether the image lies below a registry, or a path in one.
func (i imageParts) isUnder(prefix string) bool {
	prefix += "/"
	if strings.HasPrefix(i.name(), prefix) {
		return true
	}
	if path, legacy := strings.CutPrefix(prefix, legacyDockerHub+"/"); legacy {
		prefix = dockerHub + "/" + path
	}
	return strings.HasPrefix(i.canonical().name(), prefix)
}
