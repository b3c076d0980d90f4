package prove

import (
	"fmt"
	"iter"
	"maps"
	"slices"

	authenticationv1 "k8s.io/api/authentication/v1"

	"admitc.dev/admitc/compiler/internal/check"
	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// space is a set of requests, each given by one choice in each dimension.
type space struct {
	shaper
	world *world
	// valid is set for a search, whose objects are shown. An enumeration takes invalid ones too.
	valid bool
	// objectSize is how many of the first dimensions belong to the object. On
	// UPDATE as many come last, and say how the old object's choices differ.
	objectSize int
	minimal    object
	rawToo     bool
	// restart, where it is chosen, gives the stored pod template a difference that no step cares about.
	restart                          *shape
	template                         ir.Path
	object, namespaceObject, request *shape
	name, namespace                  *shape
}

func (v *survey) space() *space {
	w := v.world
	s := &space{world: w, valid: v.guessing, template: v.template, shaper: shaper{update: v.update, written: v.written}}
	s.minimal = w.kind.Minimal()
	s.object = s.growRoot(v.object, w.kind.Schema)
	s.objectSize = len(s.sizes)
	s.namespaceObject = s.growRoot(v.namespace, v.checked.Catalog.Lookup("", "", "Namespace").Schema)
	s.request = s.growRoot(v.request, requestSchema)
	namespaces := v.namespaceNames()
	switch {
	case w.name.IsNamespace():
		v.names, namespaces = slices.Concat(v.names, v.namespaces), []any{""}
	case w.kind.Scope == kube.Cluster:
		namespaces = []any{""}
	case w.kind.Scope == kube.UnknownScope:
		namespaces = append(namespaces, "")
	}
	s.name, s.namespace = s.oneOf(namesFitting(v.names, "example")), s.oneOf(namespaces)
	if s.update {
		if s.template != nil {
			s.restart = s.oneOf([]any{nil, otherText})
		}
		s.sizes = append(s.sizes, s.storedSizes[:s.objectSize]...)
	}
	s.rawToo = !s.valid && slices.ContainsFunc(v.object, func(c cell) bool {
		return slices.ContainsFunc(w.server.overlapping(c.path), func(written kube.ServerWrite) bool { return len(written.Path) == len(c.path) })
	})
	return s
}

// namespaceNames leaves out those in which no rule acts.
func (v *survey) namespaceNames() []any {
	excluded := v.checked.Settings.ExcludeNamespaces
	if v.checked.Settings.Backend == check.Webhook {
		excluded = append(slices.Clip(excluded), ir.Glob(v.checked.Settings.WebhookNamespace))
	}
	names := filter(namesFitting(v.namespaces, "default"), func(name any) bool { return !ir.MatchesAny(excluded, fmt.Sprint(name)) })
	if len(names) == 0 {
		return []any{"default"}
	}
	return names
}

func (s *space) growRoot(cells []cell, schema *kube.Schema) *shape {
	if len(cells) == 0 {
		return s.oneOf([]any{object{}})
	}
	root := s.grow(cells, 0, schema)
	root.options, s.sizes[root.dimension], s.storedSizes[root.dimension] = []any{object{}}, 1, 1
	return root
}

func (s *space) oneOf(options []any) *shape {
	return &shape{options: options, dimension: s.dimension(len(options), 1)}
}

// size counts the requests, up to a little over the budget.
func (s *space) size() int {
	size := 1
	for _, options := range s.sizes {
		size = min(size*options, maxTrials+1)
	}
	return size
}

// requests yields them all, those with the fewest fields first.
func (s *space) requests(yield func(*request) bool) {
	choices := make([]int, len(s.sizes))
	// choose makes exactly count of the dimensions from first on take another option than their first.
	var choose func(first, count int) bool
	choose = func(first, count int) bool {
		if count == 0 {
			return s.yieldChoices(choices, yield)
		}
		for d := first; d <= len(choices)-count; d++ {
			for choices[d] = 1; choices[d] < s.sizes[d]; choices[d]++ {
				if !choose(d+1, count-1) {
					return false
				}
			}
			choices[d] = 0
		}
		return true
	}
	for count := 0; count <= len(choices) && choose(0, count); count++ {
	}
}

// sample yields the smallest requests, and then as many of any size.
func (s *space) sample(count int) iter.Seq[*request] {
	return func(yield func(*request) bool) {
		left, stopped := count, false
		s.requests(func(r *request) bool {
			left, stopped = left-1, !yield(r)
			return left > 0 && !stopped
		})
		// A fixed sequence, so that the verdict is the same on every run.
		choices, state := make([]int, len(s.sizes)), uint64(1)
		for i := 0; i < count && left == 0 && !stopped; i++ {
			for d, size := range s.sizes {
				state = state*6364136223846793005 + 1442695040888963407
				choices[d] = int(state>>33) % size
			}
			stopped = !s.yieldChoices(choices, yield)
		}
	}
}

// shrink leaves out of a request all that it can while still holds.
func (r *request) shrink(still func(*request) bool) *request {
	for d := range r.choices {
		if r.choices[d] == 0 {
			continue
		}
		fewer := slices.Clone(r.choices)
		fewer[d] = 0
		r.space.yieldChoices(fewer, func(smaller *request) bool {
			if still(smaller) {
				r = smaller
			}
			return false
		})
	}
	return r
}

func (s *space) yieldChoices(choices []int, yield func(*request) bool) bool {
	r := s.context(choices)
	r.space, r.choices = s, slices.Clone(choices)
	r.written = s.build(choices, r)
	if r.object = s.world.stored(r.written); r.object == nil {
		return true
	}
	if s.update {
		r.writtenOld = s.buildStored(choices, r)
		if r.old = s.world.stored(r.writtenOld); r.old == nil {
			return true
		}
	}
	undefaulted := *r
	undefaulted.object, undefaulted.raw = r.written, true
	return yield(r) && (!s.rawToo || yield(&undefaulted))
}

func (s *space) buildStored(choices []int, r *request) object {
	shifted := slices.Clone(choices)
	for d, shift := range choices[len(choices)-s.objectSize:] {
		if shift > 0 {
			shifted[d] = (shifted[d] + shift) % s.storedSizes[d]
		}
	}
	stored := s.build(shifted, r)
	if s.restart != nil && s.restart.build(choices) != nil {
		with(stored, append(s.template.Pattern(), "metadata", "annotations", "example.org/restarted"), "earlier")
	}
	return stored
}

func (s *space) context(choices []int) *request {
	r := &request{user: authenticationv1.UserInfo{Username: exampleUser, Groups: anotherUser.Groups}}
	r.namespace, _ = s.namespace.build(choices).(string)
	if r.namespace != "" {
		built := with(s.namespaceObject.build(choices), namePath.Pattern(), r.namespace)
		r.namespaceObject, _ = with(built, labelPath(namespaceNameLabel).Pattern(), r.namespace).(object)
	}
	user := partOf(ir.Value{Const: s.request.build(choices)}, "userInfo")
	if name, ok := partOf(user, "username").Const.(string); ok {
		r.user.Username = name
	}
	groups, _ := partOf(user, "groups").Const.([]any)
	for _, group := range globsOf(groups) {
		r.user.Groups = append(slices.Clip(r.user.Groups), string(group))
	}
	return r
}

func (s *space) build(choices []int, r *request) object {
	kind := s.world.kind
	built, _ := with(s.object.build(choices), namePath.Pattern(), s.name.build(choices)).(object)
	maps.Copy(built, object{"apiVersion": kind.APIVersion(), "kind": kind.Kind})
	if r.namespace != "" {
		with(built, []string{"metadata", "namespace"}, r.namespace)
	}
	if s.valid {
		complete(built, ir.Clone(s.minimal), kind.Schema)
	}
	return built
}

// fitting yields a few small requests that have the labels which the matches ask for.
func (s *space) fitting(matches ...ir.Match) iter.Seq[*request] {
	return func(yield func(*request) bool) {
		for r := range s.sample(denialCases) {
			for _, match := range matches {
				satisfy(r.written, labelFacts(ir.VarObject, match.LabelSelector))
				satisfy(r.namespaceObject, labelFacts(ir.VarNamespace, match.NamespaceSelector))
			}
			if r.object = s.world.stored(r.written); !yield(r) {
				return
			}
		}
	}
}

func satisfy(o object, labels []fact) {
	for _, f := range labels {
		if o != nil && !f.holds(nil) {
			with(o, f.path.Pattern(), append(slices.Clip(f.values), otherText)[0])
		}
	}
}
