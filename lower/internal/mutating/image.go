package mutating

import (
	"strings"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/runtime/ir"
	"admitc.dev/admitc/lower/internal/celgen"
)

// reference is an image in parts, each with its separator, and empty if it is missing.
type reference struct {
	// name is the registry and the repository.
	name, registry, repository, tag, digest *node
}

// rewrite is eval.RewriteImage in CEL.
func rewrite(image *node, how *ir.Image) *node {
	return splitImage(image, func(r reference) *node {
		from := celgen.True
		if len(how.From) > 0 {
			from = r.isUnder(how.From...)
		}
		return celast.If(from, celast.Add(append([]*node{r.renamed(how)}, r.retagged(how)...)...), image)
	})
}

func splitImage(image *node, body func(reference) *node) *node {
	after := func(text, prefix *node) *node { return celast.Snippet(`_0.substring(_1.size())`, text, prefix) }
	return celgen.Let("tagged", celast.Snippet(`_0.find("^[^@]*")`, image), func(tagged *node) *node {
		name := celast.Snippet(`_0.substring(0, _0.size() - _0.find(":[^:/]*$").size())`, tagged)
		return celgen.Let("name", name, func(name *node) *node {
			registry := celast.Snippet(`_0.find("^(localhost|[^/]*[.:A-Z][^/]*)/")`, name)
			return celgen.Let("registry", registry, func(registry *node) *node {
				return celgen.Let("repository", after(name, registry), func(repository *node) *node {
					return body(reference{name, registry, repository, after(tagged, name), after(image, tagged)})
				})
			})
		})
	})
}

func (r reference) renamed(how *ir.Image) *node {
	registry := celast.Literal(how.Registry + "/")
	switch {
	case how.Repository != "" && how.Registry != "":
		return celast.Literal(how.Registry + "/" + how.Repository)
	case how.Repository != "":
		return celast.Add(r.registry, celast.Literal(how.Repository))
	case how.Registry == "":
		return r.name
	case how.AsWritten:
		moved := celast.Add(registry, r.repository)
		if strings.Contains(how.Registry, "/") {
			return celast.If(r.name.Call("startsWith", registry), r.name, moved)
		}
		return moved
	default:
		return celast.If(r.isUnder(how.Registry), r.name, celast.Add(registry, r.fullRepository()))
	}
}

func (r reference) retagged(how *ir.Image) []*node {
	digest := celast.Literal("@" + how.Digest)
	switch {
	case how.Tag != "" && how.Digest != "":
		return []*node{celast.Literal(":" + how.Tag), digest}
	case how.Tag != "":
		return []*node{celast.Literal(":" + how.Tag)}
	case how.Digest == "":
		return []*node{r.tag, r.digest}
	case how.AsWritten:
		return []*node{digest}
	default:
		return []*node{r.tag, digest}
	}
}

func (r reference) isOnHub() *node {
	return celgen.OneOf(r.registry, "", "docker.io/", "index.docker.io/")
}

func (r reference) fullRepository() *node {
	return celast.Snippet(`_0 && !_1.contains("/") ? "library/" + _1 : _1`, r.isOnHub(), r.repository)
}

// isUnder tells whether the image lies below one of the registries, or paths in one.
func (r reference) isUnder(prefixes ...string) *node {
	var terms []*node
	for _, prefix := range prefixes {
		host, path, _ := strings.Cut(prefix+"/", "/")
		terms = append(terms, r.name.Call("startsWith", celast.Literal(prefix+"/")))
		switch {
		case host != "docker.io" && host != "index.docker.io":
		case path == "":
			terms = append(terms, r.isOnHub())
		default:
			terms = append(terms, celast.And(r.isOnHub(), r.fullRepository().Call("startsWith", celast.Literal(path))))
		}
	}
	return celast.Or(terms...)
}
