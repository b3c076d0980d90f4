package enumerate

import (
	"cmp"
	"slices"

	"admitc.dev/admitc/compiler/effects"
	"admitc.dev/admitc/compiler/internal/lists"
	"admitc.dev/admitc/compiler/internal/prove/model"
	"admitc.dev/admitc/compiler/internal/prove/sample"
	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/runtime/eval"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// faultKind is a way in which a pass was not enough.
type faultKind int

const (
	SecondPass    faultKind = iota // the next pass changes the result
	AfterDefaults                  // it does so once the server has defaulted it
	OnUpdate                       // it does so when the stored object comes back
	Overridden                     // a step's effect does not survive the pass
	Restored                       // it does not survive the server
)

type Fault struct {
	Kind    faultKind
	Request *Request
	Order   []*model.Mutation
	// Result is what the first pass gave, and next is what became of it.
	Result, Next sample.Object
	// Step is the one whose effect is lost.
	Step *model.Step
}

// trial is one request in one order.
type trial struct {
	*Judge
	order   []*model.Mutation
	request *Request
	events  []eval.Event
}

// try returns what the order gives, or nil for a denial, and the first fault in that.
// A later pass that denies the request changes nothing, and so is none.
func (j *Judge) try(order []*model.Mutation, r *Request) (sample.Object, *Fault) {
	t := &trial{Judge: j, order: order, request: r}
	r.interpretation.beginTrial(order)
	result, changed := t.run(r, r.Object)
	if result == nil {
		return nil, nil
	}
	result, f := t.examine(result, changed || r.interpretation.mayMissChange())
	if f != nil && t.isRefused(result) {
		return result, nil
	}
	return result, f
}

// isRefused reports whether the result of an UPDATE still changes an immutable field that a step keeps.
func (t *trial) isRefused(result sample.Object) bool {
	old := t.request.Old
	return old != nil && slices.ContainsFunc(sample.Differences(old, t.KindScope.Stored(result)), func(d sample.Difference) bool {
		mutability := t.KindScope.Kind.Mutability(d.Path.Pattern())
		return slices.ContainsFunc(t.steps, func(s *model.Step) bool {
			return slices.ContainsFunc(s.AllWrites, func(w *model.Write) bool { return w.Restores() && !w.Stub && w.Path.Overlaps(d.Path) }) &&
				(mutability.Immutable && mutability.ThawedWhen == "" || mutability != kube.Mutability{} && s.IsFrozen && t.isInStateOf(s))
		})
	})
}

// isInStateOf reports whether the stored object is in the state that the step asks for.
func (t *trial) isInStateOf(s *model.Step) bool {
	probe := ir.Step{Stored: s.Stored, Edits: []ir.Edit{{Op: ir.Remove, Path: ir.Fields("kind")}}}
	rule := ir.Rule{Kind: s.Rule.Kind, Subresource: s.Rule.Subresource, Update: []ir.Step{probe}}
	_, holds, _ := Run(t.KindScope, t.KindScope.EvaluatorOf(ir.Program{Mutations: []ir.Mutation{{Rules: []ir.Rule{rule}}}}), t.request, t.request.Object, nil)
	return holds
}

func (t *trial) examine(result sample.Object, changed bool) (sample.Object, *Fault) {
	// Where a pass changes nothing, no step alone would either.
	if changed {
		switch next, changed := t.pass(t.request, result); {
		case next != nil && !changed:
		case next != nil && !ir.Equal(next, result):
			return result, t.fault(SecondPass, result, next, nil)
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
		if stored = t.KindScope.Stored(result); stored == nil {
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

func (t *trial) examineDefaulted(stored sample.Object) *Fault {
	next, changed := t.pass(t.request, stored)
	if next != nil && !changed {
		return nil
	}
	if next = t.KindScope.Stored(next); next != nil && !ir.Equal(next, stored) {
		return t.fault(AfterDefaults, stored, next, nil)
	}
	return t.lostEffect(stored, true)
}

func (t *trial) sendBack(stored sample.Object) *Fault {
	if !t.actsOnStored {
		return nil
	}
	back := *t.request
	back.Old, back.User = stored, AnotherUser
	if back.interpretation != nil {
		back.interpretation.isSentBack = true
	}
	if next, changed := t.pass(&back, stored); changed {
		if next = t.KindScope.Stored(next); next != nil && !ir.Equal(next, stored) {
			return t.fault(OnUpdate, stored, next, nil)
		}
	}
	return nil
}

func (t *trial) fault(breach faultKind, result, next sample.Object, s *model.Step) *Fault {
	return &Fault{Kind: breach, Request: t.request, Order: t.order, Result: result, Next: next, Step: s}
}

// pass makes a pass after the first.
func (t *trial) pass(r *Request, o sample.Object) (result sample.Object, changed bool) {
	r.interpretation.begin("again")
	return t.run(r, o)
}

// run reports whether any step changed anything, even if another changed it back.
func (t *trial) run(r *Request, o sample.Object) (result sample.Object, changed bool) {
	result, _, _ = Run(t.KindScope, t.InOrder(t.order), r, o, func(e eval.Event) {
		t.events, changed = append(t.events, e), changed || e.Kind == eval.StepChanged
	})
	return result, changed
}

// lostEffect runs each step alone on the result.
func (t *trial) lostEffect(result sample.Object, defaulted bool) *Fault {
	for _, s := range t.steps {
		if (s.Pass.Operation == ir.Update) != (t.request.Old != nil) {
			continue
		}
		t.request.interpretation.begin("alone")
		next, changed, _ := Run(t.KindScope, t.Alone[s], t.request, result, nil)
		if !changed {
			continue
		}
		lost := sample.Differences(result, next)
		if defaulted {
			if t.isRestored(s, result, next) {
				return t.fault(Restored, result, next, s)
			}
			// What a step does not state is the server's to fill in.
			written := next
			next = t.KindScope.Stored(next)
			lost = lists.Filter(sample.Differences(result, next), func(d sample.Difference) bool {
				return next != nil && s.Touches(d.Path) && (d.ValueIn(written) != nil || s.Removes(d.Path))
			})
		}
		if slices.ContainsFunc(lost, func(d sample.Difference) bool { return !t.excuses(s, d, next) }) {
			return t.fault(Overridden, result, next, s)
		}
	}
	return nil
}

// isRestored reports whether the stored object has what the step takes out or replaces.
func (t *trial) isRestored(s *model.Step, stored, next sample.Object) bool {
	return slices.ContainsFunc(sample.Differences(stored, next), func(d sample.Difference) bool {
		return d.Before != nil && !sample.IsZero(d.Before) && !t.excuses(s, d, next) && slices.ContainsFunc(s.AllWrites, func(w *model.Write) bool {
			return w.Path.Overlaps(d.Path) && w.Undone
		})
	})
}

// made reports whether a write took place. One that sets does so even if it finds its value there.
func (t *trial) made(w *model.Write) bool {
	event := eval.Event{Kind: eval.StepChanged, Name: w.Step.Name(), Index: w.Step.Index}
	if w.Verb == effects.Sets {
		event.Kind = eval.StepRan
	}
	return slices.Contains(t.events, event)
}

// mayLandOn reports whether a write with computed keys may be one of that place. An enumeration must be sure of it.
func (t *trial) mayLandOn(w *model.Write, d sample.Difference, next sample.Object) bool {
	if w.Edit.Op != ir.Merge && len(ir.Edit{Path: w.Edit.Path}.Exprs()) == 0 || t.request.interpretation == nil {
		return true
	}
	again, changed, _ := Run(t.KindScope, t.Alone[w.Step], t.request, next, nil)
	return changed && !ir.Equal(d.ValueIn(again), d.After)
}

// excuses reports whether a step that may override s, or refine it, wrote the place. Next is what s makes of the result.
func (t *trial) excuses(s *model.Step, d sample.Difference, next sample.Object) bool {
	return slices.ContainsFunc(t.steps, func(other *model.Step) bool {
		return other.Pass == s.Pass && !other.IsTwinOf(s) && slices.ContainsFunc(other.AllWrites, func(w *model.Write) bool {
			// What only works inside a list's items cannot account for their number, unless it changes their keys.
			inside := len(other.Each) > len(d.Path) && len(w.Path) > len(d.Path)+1 &&
				!slices.ContainsFunc(s.AllWrites, func(own *model.Write) bool { return w.WritesKeyOf(own.Path) })
			return !w.Stub && w.Path.Overlaps(d.Path) && !inside && t.made(w) && slices.ContainsFunc(s.AllWrites, func(own *model.Write) bool {
				return own.Path.Overlaps(w.Path) && (s.Precedes(other) || own.Verb == effects.Sets && len(own.Path) < len(w.Path))
			}) && t.mayLandOn(w, d, next) && !t.isReplacedLater(w)
		})
	})
}

// isReplacedLater reports whether a later step replaced a whole of which w wrote a part. Then w accounts for nothing in the result.
func (t *trial) isReplacedLater(w *model.Write) bool {
	position := func(s *model.Step) int { return slices.Index(t.order, s.Owner()) }
	return slices.ContainsFunc(t.steps, func(later *model.Step) bool {
		return later.Pass == w.Step.Pass && cmp.Or(position(later)-position(w.Step), later.Index-w.Step.Index) > 0 &&
			slices.ContainsFunc(later.AllWrites, func(whole *model.Write) bool {
				return whole.Edit.Op == ir.Set && len(whole.Path) < len(w.Path) && whole.Path.Overlaps(w.Path) && t.made(whole)
			})
	})
}
