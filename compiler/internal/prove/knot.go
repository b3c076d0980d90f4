package prove

import (
	"cmp"
	"maps"
	"slices"

	"admitc.dev/admitc/compiler/runtime/ir"
)

// trouble is why the rules about pairs could not vouch for some steps. The
// first of a knot's troubles, in this order, words its diagnostic.
type trouble int

const (
	shapeClash    trouble = iota // they take one field for different shapes
	cycle                        // each must run before the other
	writeClash                   // they write one place, in no chosen order
	positionRead                 // a third can tell in which order they append
	lateWrite                    // one reads what a later one writes
	reordering                   // an item is removed and added again, among others
	unsettled                    // the later one may not override the earlier every time
	serverUndoes                 // the server puts back what is removed
	serverChanges                // the server changes what is read
	lostOnUpdate                 // the later one does not run on UPDATE
	rematched                    // the earlier one brings the object into the later one's match on every UPDATE
	volatile                     // it runs on every UPDATE, and reads who asks
	hiddenChange                 // a gate may miss a change
	selfReading                  // it is guarded, unless a witness is found
)

type doubt struct {
	trouble trouble
	at      ir.Path
	steps   []*step
}

func (p *prover) doubt(trouble trouble, at ir.Path, steps ...*step) {
	p.doubts = append(p.doubts, &doubt{trouble: trouble, at: at, steps: steps})
}

// doubtCycles takes the edges that lie on a cycle out of the graph, and leaves
// the order of their mutations to be found by trial.
func (p *prover) doubtCycles() {
	component := p.graph.components()
	for _, w := range p.worlds {
		cycles := map[int]*doubt{}
		for _, s := range w.steps() {
			for _, next := range s.next {
				before, after := s.mutation(), next.mutation()
				if before == after || component[before.id] != component[after.id] {
					continue
				}
				if cycles[component[before.id]] == nil {
					p.doubt(cycle, s.writes[len(s.writes)-1].path)
					cycles[component[before.id]] = p.doubts[len(p.doubts)-1]
				}
				d := cycles[component[before.id]]
				d.steps = append(d.steps, s, next)
				if !after.isAfter(before) {
					p.graph.remove(before, after)
				}
			}
		}
	}
	p.component = component
}

// knot is some steps of one world that are judged together. The rest of the
// world only hands them their input or reads their output.
type knot struct {
	world  *world
	steps  []*step
	doubts []*doubt
	// orders are those of the knot's mutations that are proved, once it is untied.
	orders [][]*mutation
}

func (k *knot) mutations() []*mutation { return mutationsOf(k.steps) }

func mutationsOf(steps []*step) []*mutation {
	mutations := make([]*mutation, len(steps))
	for i, s := range steps {
		mutations[i] = s.mutation()
	}
	slices.SortFunc(mutations, func(a, b *mutation) int { return cmp.Compare(a.id, b.id) })
	return slices.Compact(mutations)
}

func (k *knot) has(troubles ...trouble) bool {
	return slices.ContainsFunc(k.doubts, func(d *doubt) bool { return slices.Contains(troubles, d.trouble) })
}

// chief returns the doubt that says most.
func (k *knot) chief() *doubt {
	return slices.MinFunc(k.doubts, func(a, b *doubt) int { return cmp.Compare(a.trouble, b.trouble) })
}

// knotter grows knots, and merges those that come to share a step.
type knotter map[*step]*knot

func (p *prover) findKnots() []*knot {
	owners := knotter{}
	for _, d := range p.doubts {
		k := owners[d.steps[0]]
		if k == nil {
			k = &knot{world: d.steps[0].pass.world}
		}
		k.doubts = append(k.doubts, d)
		owners.absorb(k, d.steps)
	}
	for _, k := range owners.knots() {
		for size := 0; size < len(k.steps); {
			size = len(k.steps)
			owners.absorb(k, k.companions())
			owners.absorb(k, k.between())
		}
	}
	return append(owners.knots(), p.selfReadingKnots(owners)...)
}

// selfReadingKnots gives each guarded step a knot, in which to look for a witness.
func (p *prover) selfReadingKnots(owners knotter) []*knot {
	var knots []*knot
	for _, w := range p.worlds {
		for _, s := range w.steps() {
			if s.Guarded && owners[s] == nil {
				k := &knot{world: w, doubts: []*doubt{{trouble: selfReading, at: s.target(), steps: []*step{s}}}}
				owners.absorb(k, s.counterparts())
				knots = append(knots, k)
			}
		}
	}
	return knots
}

func (owners knotter) absorb(k *knot, steps []*step) {
	for _, s := range steps {
		switch other := owners[s]; other {
		case k:
		case nil:
			owners[s], k.steps = k, append(k.steps, s)
		default:
			for _, member := range other.steps {
				owners[member] = k
			}
			k.steps, k.doubts = append(k.steps, other.steps...), append(k.doubts, other.doubts...)
			other.steps = nil
		}
	}
}

func (owners knotter) knots() []*knot {
	var knots []*knot
	seen := map[*knot]bool{}
	for _, s := range slices.SortedFunc(maps.Keys(owners), byID) {
		if k := owners[s]; !seen[k] {
			slices.SortFunc(k.steps, byID)
			seen[k], knots = true, append(knots, k)
		}
	}
	return knots
}

func byID(a, b *step) int { return cmp.Compare(a.id, b.id) }

// counterparts returns the step and its forms for other operations and states.
func (s *step) counterparts() []*step {
	return filter(s.rule.steps, func(other *step) bool {
		return other == s || other.Index == s.Index && overlap(other.target(), s.target())
	})
}

// companions returns the steps without which the knot's cannot be judged.
func (k *knot) companions() []*step {
	var steps []*step
	for _, s := range k.steps {
		openers, _ := s.rerun()
		steps = append(steps, slices.Concat(s.counterparts(), openers, s.fickleBy)...)
		for _, other := range s.rule.steps {
			if s.movesMatchOf(other) || other.movesMatchOf(s) {
				steps = append(steps, other)
			}
		}
		for _, w := range s.writes {
			for _, other := range s.pass.writes.overlapping(w.path) {
				if !other.stub && !strangers(other.step, s) && !k.startsFrom(other, w) {
					steps = append(steps, other.step)
				}
			}
		}
	}
	return steps
}

func (s *step) movesMatchOf(other *step) bool {
	return s.pass == other.pass && slices.ContainsFunc(other.reads, func(r *read) bool { return r.use <= forExcuse && s.writesAt(r.Path) })
}

// startsFrom reports whether an earlier write only supplies an item for the knot
// to work on. Each pass then starts on that item afresh, or else not at all.
func (k *knot) startsFrom(earlier, w *write) bool {
	item := firstItem(w.step.Each)
	return earlier.creates() && len(earlier.path) <= item && len(w.path) > item && !w.step.precedes(earlier.step) &&
		!slices.ContainsFunc(k.steps, func(s *step) bool { return !covers(s.Each[:firstItem(s.Each)], w.path, item) || len(s.Each) == 0 })
}

// between returns the steps that both depend on the knot and are depended on by it.
func (k *knot) between() []*step {
	ahead := descendants(k.steps)
	if len(ahead) == 0 {
		return nil
	}
	return filter(k.ancestors(), func(s *step) bool { return ahead[s] })
}

func descendants(steps []*step) map[*step]bool {
	seen := map[*step]bool{}
	for queue := slices.Clone(steps); len(queue) > 0; queue = queue[1:] {
		for _, next := range queue[0].next {
			if !seen[next] {
				seen[next], queue = true, append(queue, next)
			}
		}
	}
	return seen
}

// ancestors returns the knot's steps and all that they depend on.
func (k *knot) ancestors() []*step {
	seen := map[*step]bool{}
	for queue := slices.Clone(k.steps); len(queue) > 0; queue = queue[1:] {
		if s := queue[0]; !seen[s] {
			seen[s] = true
			queue = append(append(queue, s.previous...), s.counterparts()...)
		}
	}
	return slices.SortedFunc(maps.Keys(seen), byID)
}
