package prove

import (
	"slices"

	"admitc.dev/admitc/compiler/runtime/ir"
)

// requireOverrideOnUpdate looks at the result coming back as an UPDATE. If the
// first write is made again then, the second must be too.
func (p *prover) requireOverrideOnUpdate(first, second *write) {
	update := first.step.pass.world.update
	for _, again := range first.step.twins(update) {
		openers, runs := again.rerun()
		switch at := deeper(first.path, second.path); {
		case !runs || !again.writesAt(first.path):
		case !second.overridesOnUpdate(first):
			p.doubt(lostOnUpdate, at, append(openers, first.step, second.step)...)
		case first.step.rule != second.step.rule && second.step.movesMatchOf(second.step):
			p.doubt(rematched, at, append(openers, first.step, second.step)...)
		}
	}
	// Coming into a match opens one rule's gate. Coming back, the result opens them all.
	if first.step.isUngated() && !first.restores() && second.step.Gate == ir.TemplateChanged && second.step.matchReadsObject() {
		p.doubtTemplateGates(first.step, second.step)
	}
}

func (s *step) isUngated() bool { return s.Gate == "" }

func (s *step) writesAt(path ir.Path) bool {
	return slices.ContainsFunc(s.writes, func(w *write) bool { return overlap(w.path, path) })
}

// rerun reports whether the step may make its own edits on an UPDATE that
// changes nothing, and which steps would open its gate for that.
func (s *step) rerun() (openers []*step, runs bool) {
	if s.Needs == ir.OnlyNewMatch || !slices.ContainsFunc(s.writes, func(w *write) bool { return !w.restores() }) ||
		slices.ContainsFunc(s.Each, func(segment ir.Segment) bool { return segment.Items != nil && segment.Items.OnlyNew }) {
		return nil, false
	}
	if s.isUngated() {
		return nil, true
	}
	for _, w := range s.pass.writes.overlapping(s.watched()) {
		if w.step.isUngated() && !w.restores() && w.step.Needs != ir.OnlyNewMatch && !strangers(w.step, s) {
			openers = append(openers, w.step)
		}
	}
	return openers, len(openers) > 0
}

// watched returns the place that the step's gate compares.
func (s *step) watched() ir.Path {
	if s.Gate == ir.TemplateChanged {
		return s.rule.Template
	}
	return s.target()
}

func (w *write) overridesOnUpdate(first *write) bool {
	place := deeper(first.path, w.path)
	if !w.step.judgesNewObject() && w.step.matchReadsObject() {
		return false // not after the UPDATE that takes the object out of the match
	}
	return slices.ContainsFunc(w.step.twins(w.step.pass.world.update), func(again *step) bool {
		if again.Needs == ir.OnlyNewMatch || again.Needs == ir.StoredMatches && len(w.step.fickle) > 0 || again.isVolatile() {
			return false
		}
		return slices.ContainsFunc(again.writes, func(other *write) bool {
			return !other.stub && len(other.path) <= len(place) && overlap(other.path, place) && (other.verb != fills || w.verb == fills)
		})
	})
}

// isVolatile reports whether the step reads what differs from one request to the next.
func (s *step) isVolatile() bool {
	return slices.ContainsFunc(s.reads, func(r *read) bool { return isVolatile(r.Read) })
}

var steadyRequestFields = []string{"namespace", "name", "kind", "resource", "requestKind", "requestResource", "subResource"}

func isVolatile(r ir.Read) bool {
	return r.Root == ir.VarOldObject ||
		r.Root == ir.VarRequest && (len(r.Path) == 0 || !slices.Contains(steadyRequestFields, r.Path[0].Field))
}

func (s *step) matchReadsObject() bool { return s.rule.readsObject }

// orderGates makes sure that a gate which is shut in one pass stays shut in the
// next. A gate sees the baseline, so what counts is the writes that it hides.
func (p *prover) orderGates(in *pass) {
	for _, s := range in.steps {
		if s.isVolatile() {
			if openers, runs := s.rerun(); runs {
				p.doubt(volatile, s.target(), append(openers, s)...)
			}
		}
		if s.Gate == ir.TargetChanged {
			p.orderTargetGate(s)
		}
		if len(s.rule.Template) == 0 || !s.writesAt(s.rule.Template) {
			continue
		}
		if s.Gate == ir.TargetChanged {
			p.doubtTemplateGates(s)
		} else if s.isUngated() || s.matchReadsObject() {
			if source := s.hiddenSource(ir.TargetChanged); source != nil {
				p.doubtTemplateGates(s, source)
			}
		}
	}
}

func (p *prover) orderTargetGate(s *step) {
	target := s.target()
	for _, w := range s.pass.writes.overlapping(target) {
		writer := w.step
		switch {
		case writer == s || strangers(writer, s):
		case writer.Gate == ir.TargetChanged && len(writer.target()) >= len(target):
			// What opened the writer's gate opens this one too.
		case s.precedes(writer) && writer.isUngated() && writer.hiddenSource(ir.TargetChanged, ir.TemplateChanged) == nil:
			// The gate sees the write in the baseline.
		case s.precedes(writer):
			p.doubt(hiddenChange, target, s, writer)
		default:
			p.depend(writer, s, "%[1]s writes %[3]s, and on UPDATE %[2]s runs only if that changed", target)
		}
	}
}

// hiddenSource returns a step with one of the gates whose writes s reads, however indirectly.
func (s *step) hiddenSource(gates ...ir.Gate) *step {
	seen := map[*step]bool{s: true}
	for queue := []*step{s}; len(queue) > 0; queue = queue[1:] {
		for _, r := range queue[0].reads {
			for _, w := range r.writers() {
				if seen[w.step] || w.feedsOwnMatch(r) {
					continue
				}
				if slices.Contains(gates, w.step.Gate) {
					return w.step
				}
				seen[w.step], queue = true, append(queue, w.step)
			}
		}
	}
	return nil
}

// doubtTemplateGates is for steps that may change a template unseen by the gates on it.
func (p *prover) doubtTemplateGates(steps ...*step) {
	gated := filter(steps[0].pass.steps, func(s *step) bool {
		return s.Gate == ir.TemplateChanged && !slices.Contains(steps, s) && !strangers(s, steps[0])
	})
	if len(gated) > 0 {
		p.doubt(hiddenChange, gated[0].rule.Template, append(steps, gated...)...)
	}
}
