package mutating

import (
	"strings"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/runtime/ir"
	"admitc.dev/admitc/lower/internal/celgen"
)

// reference is an image that a step rewrites.
type reference struct{ celgen.Image }

// rewrite is eval.RewriteImage in CEL.
func rewrite(image *node, how *ir.Image) *node {
	return celgen.SplitImage(image, func(parts celgen.Image) *node {
		r := reference{parts}
		from := celgen.True
		if len(how.From) > 0 {
			from = r.isUnder(how.From...)
		}
		return celast.If(from, celast.Add(append([]*node{r.renamed(how)}, r.retagged(how)...)...), image)
	})
}

func (r reference) renamed(how *ir.Image) *node {
	registry := celast.Literal(how.Registry + "/")
	switch {
	case how.Repository != "" && how.Registry != "":
		return celast.Literal(how.Registry + "/" + how.Repository)
	case how.Repository != "":
		return celast.Add(r.Registry, celast.Literal(how.Repository))
	case how.Registry == "":
		return r.Name
	case how.AsWritten:
		moved := celast.Add(registry, r.Repository)
		if strings.Contains(how.Registry, "/") {
			return celast.If(r.Name.Call("startsWith", registry), r.Name, moved)
		}
		return moved
	default:
		return celast.If(r.isUnder(how.Registry), r.Name, celast.Add(registry, r.FullRepository()))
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
		return []*node{r.Tag, r.Digest}
	case how.AsWritten:
		return []*node{digest}
	default:
		return []*node{r.Tag, digest}
	}
}

// isUnder tells whether the image lies below one of the registries, or paths in one.
func (r reference) isUnder(prefixes ...string) *node {
	var terms []*node
	for _, prefix := range prefixes {
		host, path, _ := strings.Cut(prefix+"/", "/")
		terms = append(terms, r.Name.Call("startsWith", celast.Literal(prefix+"/")))
		switch {
		case host != "docker.io" && host != "index.docker.io":
		case path == "":
			terms = append(terms, r.IsOnHub())
		default:
			terms = append(terms, celast.And(r.IsOnHub(), r.FullRepository().Call("startsWith", celast.Literal(path))))
		}
	}
	return celast.Or(terms...)
}
