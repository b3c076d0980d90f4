package enumerate

import (
	"fmt"
	"iter"
	"maps"
	"slices"

	authenticationv1 "k8s.io/api/authentication/v1"

	"admitc.dev/admitc/compiler/effects"
	"admitc.dev/admitc/compiler/internal/check"
	"admitc.dev/admitc/compiler/internal/lists"
	"admitc.dev/admitc/compiler/internal/prove/condition"
	"admitc.dev/admitc/compiler/internal/prove/model"
	"admitc.dev/admitc/compiler/internal/prove/place"
	"admitc.dev/admitc/compiler/internal/prove/sample"
	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// space is a set of requests, each given by one choice in each dimension.
type space struct {
	shaper
	kindScope *model.KindScope
	// valid is set for a search, whose objects are shown. An enumeration takes invalid ones too.
	valid bool
	// objectSize is how many of the first dimensions belong to the object. On
	// UPDATE as many come last, and say how the old object's choices differ.
	objectSize int
	minimal    sample.Object
	rawToo     bool
	// restart, where it is chosen, gives the stored pod template a difference that no step cares about.
	restart                          *shape
	template                         ir.Path
	omissions                        []omission
	object, namespaceObject, request *shape
	name, namespace                  *shape
}

// omission, where it is chosen, takes some places from the stored object.
type omission struct {
	*shape
	paths []ir.Path
}

func (v *Survey) Space() *space {
	ks := v.KindScope
	s := &space{kindScope: ks, valid: v.Guessing, template: v.template, shaper: shaper{update: v.update, written: v.written}}
	s.minimal = ks.Kind.Minimal()
	if !s.valid {
		s.isApart = v.isApart
	}
	s.object = s.growRoot(v.object, ks.Kind.Schema)
	s.objectSize, s.isApart = len(s.sizes), nil
	s.namespaceObject = s.growRoot(v.namespace, v.KindScope.Model.Checked.Catalog.Lookup("", "", "Namespace").Schema)
	s.request = s.growRoot(v.request, condition.RequestSchema)
	namespaces := v.namespaceNames()
	switch {
	case ks.Name.IsNamespace():
		v.names, namespaces = slices.Concat(v.names, v.namespaces), []any{""}
	case ks.Kind.Scope == kube.Cluster:
		namespaces = []any{""}
	case ks.Kind.Scope == kube.UnknownScope:
		namespaces = append(namespaces, "")
	}
	s.name, s.namespace = s.oneOf(sample.NamesFitting(v.names, "example")), s.oneOf(namespaces)
	if s.update {
		if s.template != nil {
			s.restart = s.oneOf([]any{nil, sample.OtherText})
		}
		for _, paths := range [][]ir.Path{v.copied, lists.Filter(v.growing, v.hasUncomparedCell)} {
			if len(paths) > 0 {
				s.omissions = append(s.omissions, omission{s.oneOf([]any{nil, true}), paths})
			}
		}
		s.sizes = append(s.sizes, s.storedSizes[:s.objectSize]...)
	}
	s.rawToo = !s.valid && slices.ContainsFunc(v.object, func(c cell) bool {
		return slices.ContainsFunc(ks.ServerWritesAt(c.path), func(written *model.ServerWrite) bool {
			return len(written.Path) == len(c.path) && v.othersMayPrecede(written)
		})
	})
	return s
}

// hasUncomparedCell reports whether a list's items have a field that both objects get alike. No choice makes an item with that field new.
func (v *Survey) hasUncomparedCell(list ir.Path) bool {
	return slices.ContainsFunc(v.object, func(c cell) bool { return !c.compared && len(c.path) > len(list) && c.path.Overlaps(list) })
}

// othersMayPrecede reports whether a step outside the group may leave a default for the server to make. The request has them all.
func (v *Survey) othersMayPrecede(written *model.ServerWrite) bool {
	pass := v.KindScope.Create
	if v.update {
		pass = v.KindScope.Update
	}
	return slices.ContainsFunc(append(slices.Clip(written.From), written.Path), func(path kube.Path) bool {
		return slices.ContainsFunc(pass.WritesAt(v.outermostOptional(v.KindScope.PathOf(path))), func(w *model.Write) bool { return !slices.Contains(v.members, w.Step) })
	})
}

// outermostOptional cuts a path at the first field that a defaulted object, or an item of it, may lack.
func (v *Survey) outermostOptional(path ir.Path) ir.Path {
	if item := place.FirstItem(path); item > 0 {
		return path[:min(item+1, len(path))]
	}
	for end := 1; end < len(path); end++ {
		if v.KindScope.MayLack(path[:end]) {
			return path[:end]
		}
	}
	return path
}

// namespaceNames leaves out those in which no rule acts.
func (v *Survey) namespaceNames() []any {
	excluded := v.KindScope.Model.Checked.Settings.ExcludeNamespaces
	if v.KindScope.Model.Checked.Settings.Backend == check.Webhook {
		excluded = append(slices.Clip(excluded), ir.Glob(v.KindScope.Model.Checked.Settings.WebhookNamespace))
	}
	names := lists.Filter(sample.NamesFitting(v.namespaces, "default"), func(name any) bool { return !ir.MatchesAny(excluded, fmt.Sprint(name)) })
	if len(names) == 0 {
		return []any{"default"}
	}
	return names
}

func (s *space) growRoot(cells []cell, schema *kube.Schema) *shape {
	if len(cells) == 0 {
		return s.oneOf([]any{sample.Object{}})
	}
	root := s.grow(cells, 0, schema)
	root.options, s.sizes[root.dimension], s.storedSizes[root.dimension] = []any{sample.Object{}}, 1, 1
	return root
}

func (s *space) oneOf(options []any) *shape {
	return &shape{options: options, dimension: s.dimension(len(options), 1)}
}

// isApart reports whether an item, of a list that lies in no other, makes no difference to what becomes of the others.
func (v *Survey) isApart(item ir.Path) bool {
	list := place.ParentOf(item)
	if place.FirstItem(list) > 0 || v.isGated && v.template != nil ||
		slices.ContainsFunc(v.searched, func(path ir.Path) bool { return len(path) == len(item) && path.Overlaps(list) }) {
		return false
	}
	// An item that is added only because the case lacks it could have the request denied, or seem to override a step.
	return lists.All(v.members, func(s *model.Step) bool {
		return (s.Pass.Operation == ir.Update) != v.update || !slices.ContainsFunc(s.AllWrites, func(w *model.Write) bool {
			return w.Appends(list) && w.Path.Overlaps(item)
		})
	})
}

// parts returns the sizes of the dimensions, once for each item that is tried apart, with the others absent.
func (s *space) parts() (parts [][]int) {
	for _, tried := range s.apart {
		sizes := slices.Clone(s.sizes)
		for _, other := range s.apart {
			for d := other.first; d < other.end && other != tried; d++ {
				if sizes[d] = 1; s.update {
					sizes[len(sizes)-s.objectSize+d] = 1
				}
			}
		}
		parts = append(parts, sizes)
	}
	if parts == nil {
		return [][]int{s.sizes}
	}
	return parts
}

// size counts the requests, up to a little over the budget.
func (s *space) size() (total int) {
	for _, sizes := range s.parts() {
		storedSizes, others := s.storedSizes, sizes[s.objectSize:]
		if s.update {
			others, storedSizes = others[:len(others)-s.objectSize], others[len(others)-s.objectSize:]
		}
		counts := s.object.count(sizes, storedSizes)
		size := counts[0] + counts[1] + counts[2] + counts[3]
		for _, options := range others {
			size = min(size*options, model.MaxTrials+1)
		}
		total += size
	}
	if s.rawToo {
		return 2 * total
	}
	return total
}

// requests yields them all, those with the fewest fields first.
func (s *space) requests(yield func(*Request) bool) {
	choices, parts := make([]int, len(s.sizes)), s.parts()
	var sizes []int
	// choose makes exactly count of the dimensions from first on take another option than their first.
	var choose func(first, count int) bool
	choose = func(first, count int) bool {
		if count == 0 {
			_, isRepeat := s.object.repeats(choices, s.storedChoices(choices), s.storedSizes)
			return isRepeat || s.yieldChoices(choices, yield)
		}
		for d := first; d <= len(choices)-count; d++ {
			for choices[d] = 1; choices[d] < sizes[d]; choices[d]++ {
				if !choose(d+1, count-1) {
					return false
				}
			}
			choices[d] = 0
		}
		return true
	}
	for count := range len(choices) + 1 {
		for _, sizes = range parts {
			if !choose(0, count) {
				return
			}
		}
	}
}

// Sample yields the smallest requests, and then as many of any size.
func (s *space) Sample(count int) iter.Seq[*Request] {
	return func(yield func(*Request) bool) {
		left, stopped := count, false
		s.requests(func(r *Request) bool {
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

// Shrink leaves out of a request all that it can while still holds.
func (r *Request) Shrink(still func(*Request) bool) *Request {
	for d := range r.choices {
		if r.choices[d] == 0 {
			continue
		}
		fewer := slices.Clone(r.choices)
		fewer[d] = 0
		r.space.yieldChoices(fewer, func(smaller *Request) bool {
			if still(smaller) {
				r = smaller
			}
			return false
		})
	}
	return r
}

func (s *space) yieldChoices(choices []int, yield func(*Request) bool) bool {
	r := s.context(choices)
	r.space, r.choices = s, slices.Clone(choices)
	r.Written = s.build(choices, r)
	if r.Object = s.kindScope.Stored(r.Written); r.Object == nil {
		return true
	}
	if s.update {
		r.WrittenOld = s.buildStored(choices, r)
		if r.Old = s.kindScope.Stored(r.WrittenOld); r.Old == nil {
			return true
		}
	}
	undefaulted := *r
	undefaulted.Object, undefaulted.raw = r.Written, true
	return yield(r) && (!s.rawToo || yield(&undefaulted))
}

func (s *space) storedChoices(choices []int) []int {
	if !s.update {
		return choices
	}
	stored := slices.Clone(choices)
	for d, shift := range choices[len(choices)-s.objectSize:] {
		stored[d] = shifted(stored[d], shift, s.storedSizes[d])
	}
	return stored
}

func (s *space) buildStored(choices []int, r *Request) sample.Object {
	stored := s.build(s.storedChoices(choices), r)
	for _, o := range s.omissions {
		for i := 0; i < len(o.paths) && o.build(choices) != nil; i++ {
			parent, _ := ir.Value{Const: stored}.Part(place.ParentOf(o.paths[i]).Pattern()...).Const.(sample.Object)
			delete(parent, o.paths[i][len(o.paths[i])-1].Field)
		}
	}
	if s.restart != nil && s.restart.build(choices) != nil {
		sample.With(stored, append(s.template.Pattern(), "metadata", "annotations", "example.org/restarted"), "earlier")
	}
	return stored
}

func (s *space) context(choices []int) *Request {
	r := &Request{User: authenticationv1.UserInfo{Username: ExampleUser, Groups: AnotherUser.Groups}}
	r.namespace, _ = s.namespace.build(choices).(string)
	if r.namespace != "" {
		built := sample.With(s.namespaceObject.build(choices), place.NamePath.Pattern(), r.namespace)
		r.NamespaceObject, _ = sample.With(built, effects.Label(place.NamespaceNameLabel).Pattern(), r.namespace).(sample.Object)
	}
	user := ir.Value{Const: s.request.build(choices)}.Part("userInfo")
	if name, ok := user.Part("username").Const.(string); ok {
		r.User.Username = name
	}
	groups, _ := user.Part("groups").Const.([]any)
	for _, group := range globsOf(groups) {
		r.User.Groups = append(slices.Clip(r.User.Groups), string(group))
	}
	return r
}

func (s *space) build(choices []int, r *Request) sample.Object {
	kind := s.kindScope.Kind
	built, _ := sample.With(s.object.build(choices), place.NamePath.Pattern(), s.name.build(choices)).(sample.Object)
	maps.Copy(built, sample.Object{"apiVersion": kind.APIVersion(), "kind": kind.Kind})
	if r.namespace != "" {
		sample.With(built, []string{"metadata", "namespace"}, r.namespace)
	}
	if s.valid {
		sample.Complete(built, ir.Clone(s.minimal), kind.Schema)
	}
	return built
}

// Fitting yields a few small requests that have the labels which the matches ask for.
func (s *space) Fitting(matches ...ir.Match) iter.Seq[*Request] {
	return s.FittingAmong(fittingCases, matches...)
}

// FittingAmong is Fitting for a sample of that size.
func (s *space) FittingAmong(count int, matches ...ir.Match) iter.Seq[*Request] {
	return func(yield func(*Request) bool) {
		for r := range s.Sample(count) {
			for _, match := range matches {
				satisfy(r.Written, condition.LabelFacts(ir.VarObject, match.LabelSelector))
				satisfy(r.NamespaceObject, condition.LabelFacts(ir.VarNamespace, match.NamespaceSelector))
			}
			if r.Object = s.kindScope.Stored(r.Written); !yield(r) {
				return
			}
		}
	}
}

func satisfy(o sample.Object, labels []condition.Fact) {
	for _, f := range labels {
		if o != nil && !f.Holds(nil) {
			sample.With(o, f.Path.Pattern(), append(slices.Clip(f.Values), sample.OtherText)[0])
		}
	}
}

// fittingCases is how many requests fitting yields from each half of a sample.
const fittingCases = 12
