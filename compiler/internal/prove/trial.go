package prove

import (
	"slices"

	"admitc.dev/admitc/compiler/runtime/eval"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// breach is a way in which a pass was not enough.
type breach int

const (
	secondPass    breach = iota // the next pass changes the result
	afterDefaults               // it does so once the server has defaulted it
	onUpdate                    // it does so when the stored object comes back
	overridden                  // a step's effect does not survive the pass
	restored                    // it does not survive the server
)

type fault struct {
	breach  breach
	request *request
	order   []*mutation
	// result is what the first pass gave, and next is what became of it.
	result, next object
	// step is the one whose effect is lost.
	step *step
}

// trial is one request in one order.
type trial struct {
	*judge
	order   []*mutation
	request *request
	events  []eval.Event
}

// try returns what the order gives, or nil for a denial, and the first fault in that.
// A later pass that denies the request changes nothing, and so is none.
func (j *judge) try(order []*mutation, r *request) (object, *fault) {
	t := &trial{judge: j, order: order, request: r}
	result, changed := t.pass(r, r.object)
	if result == nil {
		return nil, nil
	}
	result, f := t.examine(result, changed)
	if f != nil && j.isRefused(r, result) {
		return result, nil
	}
	return result, f
}

// isRefused reports whether the result of an UPDATE still changes an immutable field that a step keeps.
func (j *judge) isRefused(r *request, result object) bool {
	return r.old != nil && slices.ContainsFunc(differences(r.old, j.world.stored(result)), func(d difference) bool {
		return j.world.kind.Mutability(d.path.Pattern()).Immutable && slices.ContainsFunc(j.steps, func(s *step) bool {
			return slices.ContainsFunc(s.writes, func(w *write) bool { return w.restores() && !w.stub && overlap(w.path, d.path) })
		})
	})
}

func (t *trial) examine(result object, changed bool) (object, *fault) {
	// Where a pass changes nothing, no step alone would either.
	if changed {
		switch next, changed := t.pass(t.request, result); {
		case next != nil && !changed:
		case next != nil && !ir.Equal(next, result):
			return result, t.fault(secondPass, result, next, nil)
		default:
			if f := t.lostEffect(result, false); f != nil {
				return result, f
			}
		}
	}
	if t.request.raw {
		return result, nil
	}
	stored := result
	if changed {
		if stored = t.world.stored(result); stored == nil {
			return nil, nil
		}
	}
	if changed && !ir.Equal(stored, result) {
		if f := t.examineDefaulted(stored); f != nil {
			return stored, f
		}
	}
	return stored, t.sendBack(stored)
}

func (t *trial) examineDefaulted(stored object) *fault {
	next, changed := t.pass(t.request, stored)
	if next != nil && !changed {
		return nil
	}
	if next = t.world.stored(next); next != nil && !ir.Equal(next, stored) {
		return t.fault(afterDefaults, stored, next, nil)
	}
	return t.lostEffect(stored, true)
}

func (t *trial) sendBack(stored object) *fault {
	if !t.actsOnStored {
		return nil
	}
	back := *t.request
	back.old, back.user = stored, anotherUser
	if next, changed := t.pass(&back, stored); changed {
		if next = t.world.stored(next); next != nil && !ir.Equal(next, stored) {
			return t.fault(onUpdate, stored, next, nil)
		}
	}
	return nil
}

func (t *trial) fault(breach breach, result, next object, s *step) *fault {
	return &fault{breach: breach, request: t.request, order: t.order, result: result, next: next, step: s}
}

// pass reports whether any step changed anything, even if another changed it back.
func (t *trial) pass(r *request, o object) (result object, changed bool) {
	result, _, _ = t.world.run(t.inOrder(t.order), r, o, func(e eval.Event) {
		t.events, changed = append(t.events, e), changed || e.Kind == eval.StepChanged
	})
	return result, changed
}

// lostEffect runs each step alone on the result.
func (t *trial) lostEffect(result object, defaulted bool) *fault {
	for _, s := range t.steps {
		if (s.pass.operation == ir.Update) != (t.request.old != nil) {
			continue
		}
		next, changed, _ := t.world.run(t.alone[s], t.request, result, nil)
		if !changed {
			continue
		}
		lost := differences(result, next)
		if defaulted {
			if t.isRestored(s, result, next) {
				return t.fault(restored, result, next, s)
			}
			// What a step does not state is the server's to fill in.
			written := next
			next = t.world.stored(next)
			lost = filter(differences(result, next), func(d difference) bool { return next != nil && (d.in(written) != nil || s.removes(d.path)) })
		}
		if slices.ContainsFunc(lost, func(d difference) bool { return !t.excuses(s, d) }) {
			return t.fault(overridden, result, next, s)
		}
	}
	return nil
}

func (s *step) removes(path ir.Path) bool {
	return slices.ContainsFunc(s.writes, func(w *write) bool { return w.erases() && overlap(w.path, path) })
}

// isRestored reports whether the stored object has what the step takes out or replaces.
func (t *trial) isRestored(s *step, stored, next object) bool {
	return slices.ContainsFunc(differences(stored, next), func(d difference) bool {
		return d.before != nil && !isZero(d.before) && !t.excuses(s, d) && slices.ContainsFunc(s.writes, func(w *write) bool {
			return overlap(w.path, d.path) && w.undone
		})
	})
}

// made reports whether a write took place. One that sets does so even if it finds its value there.
func (t *trial) made(w *write) bool {
	event := eval.Event{Kind: eval.StepChanged, Name: w.step.name(), Index: w.step.Index}
	if w.verb == sets {
		event.Kind = eval.StepRan
	}
	return slices.Contains(t.events, event)
}

// excuses reports whether a step that may override s, or refine it, wrote the place.
func (t *trial) excuses(s *step, d difference) bool {
	return slices.ContainsFunc(t.steps, func(other *step) bool {
		return other.pass == s.pass && !other.isTwinOf(s) && slices.ContainsFunc(other.writes, func(w *write) bool {
			// What only works inside a list's items cannot account for their number, unless it changes their keys.
			inside := len(other.Each) > len(d.path) && len(w.path) > len(d.path)+1 &&
				!slices.ContainsFunc(s.writes, func(own *write) bool { return w.writesKeyOf(own.path) })
			return !w.stub && overlap(w.path, d.path) && !inside && t.made(w) && slices.ContainsFunc(s.writes, func(own *write) bool {
				return overlap(own.path, w.path) && (s.precedes(other) || own.verb == sets && len(own.path) < len(w.path))
			})
		})
	})
}
