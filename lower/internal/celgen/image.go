package celgen

import (
	"admitc.dev/admitc/compiler/celast"
)

// Image is a reference in parts, each with its separator, and empty if it is missing.
type Image struct {
	// Name is the registry and the repository.
	Name, Registry, Repository, Tag, Digest *Node
}

// SplitImage gives the body an image's parts, as the evaluator splits them.
func SplitImage(image *Node, body func(Image) *Node) *Node {
	after := func(text, prefix *Node) *Node { return celast.Snippet(`_0.substring(_1.size())`, text, prefix) }
	return Let("tagged", celast.Snippet(`_0.find("^[^@]*")`, image), func(tagged *Node) *Node {
		name := celast.Snippet(`_0.substring(0, _0.size() - _0.find(":[^:/]*$").size())`, tagged)
		return Let("name", name, func(name *Node) *Node {
			registry := celast.Snippet(`_0.find("^(localhost|[^/]*[.:A-Z][^/]*)/")`, name)
			return Let("registry", registry, func(registry *Node) *Node {
				return Let("repository", after(name, registry), func(repository *Node) *Node {
					return body(Image{name, registry, repository, after(tagged, name), after(image, tagged)})
				})
			})
		})
	})
}

// IsOnHub tests that the image comes from Docker Hub.
func (i Image) IsOnHub() *Node { return OneOf(i.Registry, "", "docker.io/", "index.docker.io/") }

// FullRepository spells out Docker Hub's library.
func (i Image) FullRepository() *Node {
	return celast.Snippet(`_0 && !_1.contains("/") ? "library/" + _1 : _1`, i.IsOnHub(), i.Repository)
}

// imageRef is ir.FuncImageRef. Let gives dyn, so the last step restores the type that the spec was checked with.
func imageRef(text *Node) *Node {
	parts := Let("image", text, func(image *Node) *Node {
		return SplitImage(image, func(i Image) *Node {
			return celast.Snippet(`[dyn(_0 ? "docker.io/" : _1), dyn(_2), dyn(_3), dyn(_4)]`, i.IsOnHub(), i.Registry, i.FullRepository(), i.Tag, i.Digest)
		})
	})
	return celast.Snippet(`[_0].map(parts, {"registry": string(parts[0]).replace("/", ""), "repository": string(parts[1]),
		"tag": string(parts[2]).replace(":", "", 1), "digest": string(parts[3]).replace("@", "", 1)})[0]`, parts)
}
