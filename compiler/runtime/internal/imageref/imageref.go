// Package imageref splits image references, for the image step and for imageRef.
package imageref

import "strings"

const (
	dockerHub       = "docker.io"
	legacyDockerHub = "index.docker.io"
)

// Parts is a reference as written. The tag and digest keep their separators.
type Parts struct{ Registry, Repository, Tag, Digest string }

// Split takes any text, unlike a parser of references: the API server stores
// images that no registry would serve.
func Split(text string) (image Parts) {
	if at := strings.IndexByte(text, '@'); at >= 0 {
		text, image.Digest = text[:at], text[at:]
	}
	if colon := strings.LastIndexByte(text, ':'); colon > strings.LastIndexByte(text, '/') {
		text, image.Tag = text[:colon], text[colon:]
	}
	image.Repository = text
	if first, rest, more := strings.Cut(text, "/"); more && isRegistry(first) {
		image.Registry, image.Repository = first, rest
	}
	return image
}

func isRegistry(component string) bool {
	return component == "localhost" || strings.ContainsAny(component, ".:ABCDEFGHIJKLMNOPQRSTUVWXYZ")
}

// Name returns the registry and the repository.
func (i Parts) Name() string {
	if i.Registry == "" {
		return i.Repository
	}
	return i.Registry + "/" + i.Repository
}

// Canonical spells out what a container runtime assumes.
func (i Parts) Canonical() Parts {
	if i.Registry == "" || i.Registry == legacyDockerHub {
		i.Registry = dockerHub
	}
	if i.Registry == dockerHub && !strings.Contains(i.Repository, "/") {
		i.Repository = "library/" + i.Repository
	}
	return i
}

// IsUnder reports whether the image lies below a registry, or a path in one.
func (i Parts) IsUnder(prefix string) bool {
	prefix += "/"
	if strings.HasPrefix(i.Name(), prefix) {
		return true
	}
	if path, legacy := strings.CutPrefix(prefix, legacyDockerHub+"/"); legacy {
		prefix = dockerHub + "/" + path
	}
	return strings.HasPrefix(i.Canonical().Name(), prefix)
}
