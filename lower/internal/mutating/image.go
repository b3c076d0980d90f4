package mutating

import (
	"slices"
	"strings"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/runtime/ir"
	"admitc.dev/admitc/lower/internal/celgen"
)

// imagePart is one of the texts that a rewrite puts into a reference.
type imagePart struct {
	name string
	text *string
}

func imageParts(image *ir.Image) []imagePart {
	return []imagePart{{"registry", &image.Registry}, {"repository", &image.Repository}, {"tag", &image.Tag}, {"digest", &image.Digest}}
}

// form returns a text that leads to the same expression as the part's own, or none if that expression is particular to it.
func (p imagePart) form() string {
	switch {
	case *p.text == "", isOnHub(*p.text):
		return ""
	case strings.Contains(*p.text, "/"):
		return "host/path"
	}
	return "host"
}

func isOnHub(prefix string) bool {
	host, _, _ := strings.Cut(prefix, "/")
	return host == "docker.io" || host == "index.docker.io"
}

// rewriting is eval.RewriteImage in CEL.
type rewriting struct {
	*ir.Image
	registry, repository, tag, digest *node
}

// rewriting takes each text from the edit's Value if a table has put it there.
func (e editor) rewriting() rewriting {
	texts := make([]*node, 0, 4)
	for _, part := range imageParts(e.Image) {
		text := celast.Literal(*part.text)
		if value, varies := e.Value.Map[part.name]; varies {
			text = e.value(value)
		}
		texts = append(texts, text)
	}
	return rewriting{e.Image, celast.Add(texts[0], celast.Literal("/")), texts[1], texts[2], texts[3]}
}

func (r rewriting) apply(image *node) *node {
	w := r.write(image)
	return celast.If(w.when, w.value, image)
}

func (r rewriting) write(image *node) write {
	if r.Registry == "" || r.Repository+r.Tag+r.Digest != "" || r.AsWritten {
		return write{celgen.True, celgen.SplitImage(image, func(parts celgen.Image) *node {
			return celast.If(r.isFrom(parts), celast.Add(append([]*node{r.renamed(parts)}, r.retagged(parts)...)...), image)
		}), true}
	}
	// Most rewrites only move an image to a mirror, which needs no more than its registry.
	moves := celgen.SplitRegistry(image, func(parts celgen.Image) *node {
		return celast.And(celast.Not(isUnder(parts, r.Registry, r.registry)), r.isFrom(parts))
	})
	return write{when: moves, value: celgen.SplitRegistry(image, func(parts celgen.Image) *node {
		if slices.Equal(r.From, []string{"docker.io"}) {
			parts.IsOnHub = celgen.True
		}
		return celast.Add(r.registry, parts.FullRepository())
	})}
}

func (r rewriting) isFrom(image celgen.Image) *node {
	if len(r.From) == 0 {
		return celgen.True
	}
	terms := make([]*node, len(r.From))
	for i, prefix := range r.From {
		terms[i] = isUnder(image, prefix, celast.Literal(prefix+"/"))
	}
	return celast.Or(terms...)
}

func (r rewriting) renamed(image celgen.Image) *node {
	switch {
	case r.Repository != "" && r.Registry != "":
		return celast.Add(r.registry, r.repository)
	case r.Repository != "":
		return celast.Add(image.Registry, r.repository)
	case r.Registry == "":
		return image.Name
	case r.AsWritten:
		moved := celast.Add(r.registry, image.Repository)
		if strings.Contains(r.Registry, "/") {
			return celast.If(image.Name.Call("startsWith", r.registry), image.Name, moved)
		}
		return moved
	default:
		return celast.If(isUnder(image, r.Registry, r.registry), image.Name, celast.Add(r.registry, image.FullRepository()))
	}
}

func (r rewriting) retagged(image celgen.Image) []*node {
	tag, digest := []*node{celast.Literal(":"), r.tag}, []*node{celast.Literal("@"), r.digest}
	switch {
	case r.Tag != "" && r.Digest != "":
		return append(tag, digest...)
	case r.Tag != "":
		return tag
	case r.Digest == "":
		return []*node{image.Tag, image.Digest}
	case r.AsWritten:
		return digest
	default:
		return append([]*node{image.Tag}, digest...)
	}
}

// isUnder tells whether the image lies below a registry, or a path in one. start is that prefix with a slash.
func isUnder(image celgen.Image, prefix string, start *node) *node {
	_, path, hasPath := strings.Cut(prefix, "/")
	switch {
	case !isOnHub(prefix):
		return image.Name.Call("startsWith", start)
	case !hasPath:
		return image.IsOnHub
	}
	inPath := celast.And(image.IsOnHub, image.FullRepository().Call("startsWith", celast.Literal(path+"/")))
	return celast.Or(image.Name.Call("startsWith", start), inPath)
}
