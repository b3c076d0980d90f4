package prove

import (
	"cmp"
	"math/big"
	"slices"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/internal/check"
	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/runtime/eval"
	"admitc.dev/admitc/compiler/runtime/ir"
)

type mutation struct {
	check.Mutation
	// id is the mutation's place in the order of names.
	id int
	// follows has a bit for each mutation that after puts first, however indirectly.
	follows big.Int
}

func (m *mutation) isAfter(other *mutation) bool { return m.follows.Bit(other.id) == 1 }

// world is the rules that can meet in one request: those for one kind and
// subresource. A kind with a * stands for all that have no world of their own.
type world struct {
	name        ir.Kind
	subresource string
	kind        *kube.Kind
	compiled    *eval.Cache
	rules       []*rule
	create      *pass
	update      *pass
	server      index[kube.ServerWrite]
	// bare is what the server makes of an object that has only a name.
	bare object
}

func (w *world) steps() []*step  { return slices.Concat(w.create.steps, w.update.steps) }
func (w *world) passes() []*pass { return []*pass{w.create, w.update} }

// rule is one mutation's part in a world.
type rule struct {
	*ir.Rule
	mutation *mutation
	world    *world
	// labels is what the selectors ask, and facts is that and what When does.
	labels, facts []fact
	steps         []*step
	// readsObject is set where an UPDATE can move an object into the match or out of it.
	readsObject bool
}

// pass is a world's steps for one operation.
type pass struct {
	world     *world
	operation ir.Operation
	steps     []*step
	writes    index[*write]
}

type step struct {
	*ir.Step
	rule *rule
	pass *pass
	// id rises through a rule's steps, and is unique.
	id     int
	writes []*write
	reads  []*read
	facts  []fact
	// fickle are the reads that the step or its mutation then changes, so that a
	// second pass may not run the step, or may run it on other input.
	fickle []*read
	// fickleBy are the steps that change them.
	fickleBy []*step
	// spentBy is the step that keeps this one from ever acting twice, if there is one.
	spentBy *step
	// keepsGuard is set in an abstraction, where the guard is all that is known of a value.
	keepsGuard bool
	// itemTerms are the conditions that look at nothing but the item.
	itemTerms []*celast.Node
	// next are the steps that depend on this one, and previous those that it depends on.
	next, previous []*step
}

func (s *step) link(next *step) {
	if len(s.next) == 0 || s.next[len(s.next)-1] != next {
		s.next, next.previous = append(s.next, next), append(next.previous, s)
	}
}

func (r *read) markFickle(by *step) {
	r.step.fickle, r.step.fickleBy = append(r.step.fickle, r), append(r.step.fickleBy, by)
}

func (s *step) mutation() *mutation { return s.rule.mutation }
func (s *step) name() string        { return s.rule.mutation.Name }
func (s *step) pos() diag.Pos       { return partPos(s.mutation().Origin, s.Index) }
func (s *step) target() ir.Path     { return s.Each.Join(s.Target...) }

// precedes reports whether the specs themselves put s first.
func (s *step) precedes(other *step) bool {
	if s.rule == other.rule {
		return s.id < other.id
	}
	return other.mutation().isAfter(s.mutation())
}

func (s *step) isTwinOf(other *step) bool { return s.rule == other.rule && s.Index == other.Index }

// twins returns the steps of a pass that come from the same step of the spec.
func (s *step) twins(in *pass) []*step {
	return filter(s.rule.steps, func(other *step) bool { return other.pass == in && other.Index == s.Index })
}

// newMutations copies the rules too, since the prover marks guarded steps in them.
func newMutations(checked []check.Mutation) []*mutation {
	mutations := make([]*mutation, len(checked))
	for id, m := range checked {
		m.Rules = slices.Clone(m.Rules)
		for i := range m.Rules {
			m.Rules[i].Create, m.Rules[i].Update = slices.Clone(m.Rules[i].Create), slices.Clone(m.Rules[i].Update)
		}
		mutations[id] = &mutation{Mutation: m, id: id}
	}
	return mutations
}

func (p *prover) buildWorlds() {
	p.findWorlds()
	for _, w := range p.worlds {
		w.create, w.update = &pass{world: w, operation: ir.Create}, &pass{world: w, operation: ir.Update}
		for _, written := range w.kind.ServerWrites() {
			w.server.add(w.pathOf(written.Path), written)
		}
		for _, m := range p.mutations {
			for i := range m.Rules {
				if r := &m.Rules[i]; r.Subresource == w.subresource && r.Kind.Covers(w.name.Group, w.name.Kind) {
					p.addRule(&rule{Rule: r, mutation: m, world: w})
					break
				}
			}
		}
	}
}

func (p *prover) findWorlds() {
	for _, m := range p.mutations {
		for i, r := range m.Rules {
			p.addWorld(r.Kind, r.Subresource, m.Kinds[i])
			if r.Match.NamespaceSelector != nil && r.Kind.Covers("", "Namespace") {
				p.addWorld(ir.Kind{Kind: "Namespace"}, ir.MainResource, nil)
			}
		}
	}
	// apps/* and */Deployment meet in a kind that neither names.
	for _, a := range p.worlds {
		for _, b := range p.worlds {
			if a.name.Group != ir.Any && a.name.Kind == ir.Any && b.name.Group == ir.Any && b.name.Kind != ir.Any {
				p.addWorld(ir.Kind{Group: a.name.Group, Kind: b.name.Kind}, ir.MainResource, nil)
			}
		}
	}
	// The core group comes first and * last, so that witnesses are of the plainest kind.
	slices.SortFunc(p.worlds, func(a, b *world) int {
		return cmp.Or(compareBools(a.isWildcard(), b.isWildcard()), cmp.Compare(a.subresource, b.subresource),
			cmp.Compare(a.name.Group, b.name.Group), cmp.Compare(a.name.Kind, b.name.Kind))
	})
}

func (w *world) isWildcard() bool { return w.name.Group == ir.Any || w.name.Kind == ir.Any }

func (p *prover) addWorld(kind ir.Kind, subresource string, facts *kube.Kind) {
	if !slices.ContainsFunc(p.worlds, func(w *world) bool {
		return w.name.Group == kind.Group && w.name.Kind == kind.Kind && w.subresource == subresource
	}) {
		p.worlds = append(p.worlds, p.newWorld(kind, subresource, facts))
	}
}

func (p *prover) newWorld(kind ir.Kind, subresource string, facts *kube.Kind) *world {
	w := &world{name: ir.Kind{Group: kind.Group, Kind: kind.Kind}, subresource: subresource, kind: facts, compiled: &p.compiled}
	if facts == nil || w.isWildcard() {
		w.kind = p.checked.Catalog.Lookup(kind.Group, "", kind.Kind)
	}
	if w.kind == nil {
		w.kind = kube.Schemaless(orExample(kind.Group, "example.org"), "v1", orExample(kind.Kind, "Example"))
	}
	return w
}

func orExample(name, example string) string {
	if name == ir.Any {
		return example
	}
	return name
}

func (p *prover) addRule(r *rule) {
	r.world.rules = append(r.world.rules, r)
	p.findFacts(r)
	matchReads := p.matchReads(r)
	r.readsObject = slices.ContainsFunc(matchReads, func(each read) bool { return each.Root == ir.VarObject })
	for _, in := range r.world.passes() {
		steps := r.Steps(in.operation)
		for i := range steps {
			p.stepCount++
			s := &step{Step: &steps[i], rule: r, pass: in, id: p.stepCount}
			p.findFootprint(s, matchReads)
			r.steps, in.steps = append(r.steps, s), append(in.steps, s)
			for _, w := range s.writes {
				in.writes.add(w.path, w)
			}
		}
	}
}

// pathOf turns one of kube's paths, whose * is an item or a map's entry, into one of ours.
func (w *world) pathOf(pattern kube.Path) ir.Path {
	path := ir.Fields(pattern...)
	for i, name := range pattern {
		if name == ir.Any && w.typeAt(path[:i]) == kube.List {
			path[i] = ir.Segment{Items: &ir.Items{}}
		}
	}
	return path
}

func (w *world) schemaAt(path ir.Path) *kube.Schema { return w.kind.Schema.At(path.Pattern()) }

func (w *world) typeAt(path ir.Path) kube.Type { return typeOf(w.schemaAt(path)) }

func typeOf(schema *kube.Schema) kube.Type {
	if schema == nil {
		return kube.Any
	}
	return schema.Type
}

// dropsZero reports whether the server leaves out an empty value at the path.
func (w *world) dropsZero(path ir.Path) bool {
	schema := w.schemaAt(path)
	return schema != nil && schema.OmitZero && finalItems(path) == nil
}

func filter[T any](list []T, keep func(T) bool) []T {
	var kept []T
	for _, element := range list {
		if keep(element) {
			kept = append(kept, element)
		}
	}
	return kept
}

// compareBools sorts false first.
func compareBools(a, b bool) int {
	switch {
	case a == b:
		return 0
	case b:
		return -1
	}
	return 1
}
