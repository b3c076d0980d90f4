package check

import (
	"slices"
	"strings"

	"github.com/distribution/reference"

	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/runtime/ir"
	"admitc.dev/admitc/compiler/spec"
)

type verb string

const (
	set      verb = "set"
	fallback verb = "default"
	merge    verb = "merge"
	add      verb = "add"
	remove   verb = "remove"
	image    verb = "image"
)

// step is a spec's step whose form is right, whatever the kind.
type step struct {
	spec.Step
	index int
	verb  verb
	// pos is the position of the path.
	pos   diag.Pos
	path  spec.Path
	image *ir.Image
}

func (s *step) valuePos() diag.Pos {
	for _, value := range []*spec.Value{s.Value, s.Values} {
		if value != nil {
			return value.Pos
		}
	}
	return s.pos
}

func (c *checker) step(written spec.Step, index int) (*step, bool) {
	s := &step{Step: written, index: index}
	verbs := map[verb]spec.Text{
		set: s.Set, fallback: s.Default, merge: s.Merge, add: s.Add, remove: s.Remove, image: s.Image,
	}
	given := 0
	for name, path := range verbs {
		if path.Given() {
			s.verb, s.pos = name, path.Pos
			given++
		}
	}
	if given != 1 {
		c.Errorf(diag.Spec, s.Pos, "a step has exactly one of set, default, merge, add, remove and image")
		return nil, false
	}
	return s, c.passes(func() {
		s.path, _ = c.parsePath(verbs[s.verb])
		c.operands(s)
	})
}

// operands reports the fields that the verb lacks, or has no use for.
func (c *checker) operands(s *step) {
	takesValue := s.verb == set || s.verb == fallback || s.verb == merge
	rewrites := s.Registry.Given() || s.Repository.Given() || s.Tag.Given() || s.Digest.Given()
	switch {
	case takesValue && s.Values != nil:
		c.Errorf(diag.Spec, s.Values.Pos, "%s takes value, not values", s.verb)
	case takesValue && s.Value == nil:
		c.Errorf(diag.Spec, s.Pos, "%s needs a value", s.verb)
	case s.verb == image && (s.Value != nil || s.Values != nil):
		c.Errorf(diag.Spec, s.valuePos(), "image takes registry, repository, tag or digest, and no value")
	case !takesValue && s.Value != nil:
		c.Errorf(diag.Spec, s.Value.Pos, "%s takes a list of values, not value", s.verb)
	case s.verb == add && s.Values == nil:
		c.Errorf(diag.Spec, s.Pos, "add needs values")
	case s.verb != image && (rewrites || s.From != nil || s.AsWritten):
		c.Errorf(diag.Spec, s.Pos, "registry, repository, tag, digest, from and asWritten belong to an image step")
	case s.verb == image && !rewrites:
		c.Errorf(diag.Spec, s.Pos, "image needs one or more of registry, repository, tag and digest")
	case s.verb == image:
		s.image = c.imageRewrite(s.Step)
	}
}

func (c *checker) imageRewrite(s spec.Step) *ir.Image {
	rewrite := &ir.Image{
		Registry: c.registry(s.Registry), From: mapped(s.From, c.registry), Repository: s.Repository.Value,
		Tag: s.Tag.Value, Digest: s.Digest.Value, AsWritten: s.AsWritten,
	}
	slices.Sort(rewrite.From)
	for _, part := range []struct {
		name, before string
		text         spec.Text
	}{
		{"repository", "example.org/", s.Repository}, {"tag", "example.org/app:", s.Tag}, {"digest", "example.org/app@", s.Digest},
	} {
		spills := strings.Contains(part.text.Value, "@") || (part.name == "repository" && strings.Contains(part.text.Value, ":"))
		if part.text.Given() && (spills || !reference.ReferenceRegexp.MatchString(part.before+part.text.Value) ||
			(part.name == "tag" && strings.Contains(part.text.Value, "/"))) {
			c.Errorf(diag.Spec, part.text.Pos, "%q is not a valid image %s", part.text.Value, part.name)
		}
	}
	if first, _, nested := strings.Cut(rewrite.Repository, "/"); nested && looksLikeRegistry(first) && rewrite.Registry == "" {
		c.Errorf(diag.Spec, s.Repository.Pos, "the repository %q would be read as starting with a registry", rewrite.Repository).
			Fix = "give the registry too"
	}
	return rewrite
}

// registry checks a registry, which may have a path after it.
func (c *checker) registry(text spec.Text) string {
	name := strings.TrimSuffix(text.Value, "/")
	host, path, _ := strings.Cut(name, "/")
	if text.Given() && (!looksLikeRegistry(host) || strings.ContainsAny(path, ":@") || !reference.ReferenceRegexp.MatchString(name+"/app")) {
		c.Errorf(diag.Spec, text.Pos, "%q is not a registry, such as mirror.example, mirror.example:5000/hub or localhost", text.Value)
	}
	return name
}

func looksLikeRegistry(component string) bool {
	return strings.ContainsAny(component, ".:") || component == "localhost"
}
