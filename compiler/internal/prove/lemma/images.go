package lemma

import (
	"reflect"
	"slices"
	"strings"

	"admitc.dev/admitc/compiler/runtime/ir"
)

// relateImages treats a reference as three fields: registry, repository and version.
func relateImages(a, b *ir.Image) relation {
	if reflect.DeepEqual(a, b) {
		return commute
	}
	aLeads, bLeads := movesInto(a, b), movesInto(b, a)
	switch {
	case separateSources(a, b):
		// Only an image that one of them moves can meet both, and the mover is then done with it.
	case versionsClash(a, b), namesClash(a, b):
		return clash
	case a.Registry != "" && b.Repository != "" && !a.AsWritten:
		aLeads = true // or it would put library/ before the new repository
	case b.Registry != "" && a.Repository != "" && !b.AsWritten:
		bLeads = true
	}
	switch {
	case aLeads && bLeads:
		return clash
	case aLeads:
		return leads
	case bLeads:
		return trails
	}
	return commute
}

func renames(image *ir.Image) bool   { return image.Registry != "" || image.Repository != "" }
func versions(image *ir.Image) bool  { return image.Tag != "" || image.Digest != "" }
func hasPrefix(registry string) bool { return strings.Contains(registry, "/") }

func versionsClash(a, b *ir.Image) bool {
	return versions(a) && versions(b) && (a.Tag != b.Tag || a.Digest != b.Digest || a.AsWritten != b.AsWritten)
}

func namesClash(a, b *ir.Image) bool {
	if a.Registry == b.Registry && a.Repository == b.Repository && a.AsWritten == b.AsWritten {
		return false
	}
	writesRepository := func(image *ir.Image) bool { return image.Repository != "" || hasPrefix(image.Registry) }
	return a.Registry != "" && b.Registry != "" || writesRepository(a) && writesRepository(b)
}

// movesInto reports whether the writer can change whether an image is in the reader's From.
func movesInto(writer, reader *ir.Image) bool {
	switch {
	case len(reader.From) == 0:
		return false
	case writer.Repository != "" && slices.ContainsFunc(reader.From, hasPrefix):
		return true
	case writer.Registry == "":
		return false
	}
	return !separateSources(writer, reader) || sharePrefix(reader.From, []string{writer.Registry})
}

func separateSources(a, b *ir.Image) bool {
	return len(a.From) > 0 && len(b.From) > 0 && !sharePrefix(a.From, b.From)
}

// sharePrefix reports whether one image can lie under a registry of each list.
func sharePrefix(as, bs []string) bool {
	return slices.ContainsFunc(as, func(a string) bool {
		return slices.ContainsFunc(bs, func(b string) bool {
			a, b := canonicalRegistry(a), canonicalRegistry(b)
			return strings.HasPrefix(a, b) || strings.HasPrefix(b, a)
		})
	})
}

const dockerHub = "docker.io/"

func canonicalRegistry(registry string) string {
	registry += "/"
	if rest, ok := strings.CutPrefix(registry, "index."+dockerHub); ok {
		return dockerHub + rest
	}
	return registry
}

// imagesSettle reports whether first and then second, done twice, do what they do once.
func imagesSettle(first, second *ir.Image) bool {
	if relateImages(first, second) == leads {
		return true
	}
	// The second must then simply replace a part, whatever the first made of it.
	if renames(second) && (len(first.From) > 0 || len(second.From) > 0) {
		return false
	}
	if !renames(first) || !renames(second) || second.Registry != "" && second.Repository != "" {
		return true
	}
	return !hasPrefix(first.Registry) && !hasPrefix(second.Registry) && first.Repository == "" &&
		canonicalRegistry(second.Registry) != dockerHub
}

// relation is how two rewrites stand to each other.
type relation int

const (
	commute relation = iota // either order gives the same
	leads                   // the first of the two goes first
	trails                  // the second does
	clash                   // the order decides the result, so a person must choose it
)
