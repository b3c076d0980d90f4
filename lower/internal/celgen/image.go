package celgen

import (
	"admitc.dev/admitc/compiler/celast"
)

// Image is a reference in parts, each with its separator, and empty if it is missing.
type Image struct {
	// Name is the registry and the repository.
	Name, Registry, Repository, Tag, Digest *Node
	// IsOnHub tests that the image comes from Docker Hub.
	IsOnHub *Node
}

// SplitImage gives the body an image's parts, as the evaluator splits them.
func SplitImage(image *Node, body func(Image) *Node) *Node {
	return Let("tagged", celast.Snippet(`_0.find("^[^@]*")`, image), func(tagged *Node) *Node {
		name := celast.Snippet(`_0.substring(0, _0.size() - _0.find(":[^:/]*$").size())`, tagged)
		return Let("name", name, func(name *Node) *Node {
			return SplitRegistry(name, func(parts Image) *Node {
				parts.Tag, parts.Digest = after(tagged, name), after(image, tagged)
				return body(parts)
			})
		})
	})
}

// SplitRegistry is SplitImage that leaves any tag and digest at the end of Name and Repository.
func SplitRegistry(image *Node, body func(Image) *Node) *Node {
	return LetTyped("registry", celast.Snippet(`_0.find("^(localhost|[^/@]*[.:A-Z][^/@]*)/")`, image), func(registry *Node) *Node {
		return LetTyped("repository", after(image, registry), func(repository *Node) *Node {
			return body(Image{Name: image, Registry: registry, Repository: repository, IsOnHub: OneOf(registry, "", "docker.io/", "index.docker.io/")})
		})
	})
}

func after(text, prefix *Node) *Node { return celast.Snippet(`_0.substring(_1.size())`, text, prefix) }

// FullRepository spells out Docker Hub's library.
func (i Image) FullRepository() *Node {
	isOfficial := celast.And(i.IsOnHub, celast.Snippet(`!_0.matches("^[^@]*/")`, i.Repository))
	return celast.If(isOfficial, celast.Add(celast.Literal("library/"), i.Repository), i.Repository)
}

// imageRef is ir.FuncImageRef. Let gives dyn, so the last step restores the type that the spec was checked with.
func imageRef(text *Node) *Node {
	parts := Let("image", text, func(image *Node) *Node {
		return SplitImage(image, func(i Image) *Node {
			return celast.Snippet(`[dyn(_0 ? "docker.io/" : _1), dyn(_2), dyn(_3), dyn(_4)]`, i.IsOnHub, i.Registry, i.FullRepository(), i.Tag, i.Digest)
		})
	})
	return celast.Snippet(`[_0].map(parts, {"registry": string(parts[0]).replace("/", ""), "repository": string(parts[1]),
		"tag": string(parts[2]).replace(":", "", 1), "digest": string(parts[3]).replace("@", "", 1)})[0]`, parts)
}
