package eval

import (
	"errors"
	"slices"

	"admitc.dev/admitc/compiler/runtime/ir"
)

var errUnsettled = errors.New("the step would change its own result again, so no stable value can be written")

// runStep returns a *MutationError.
func (p *pass) runStep(s *step) error {
	err := p.runIfDue(s)
	if _, named := errors.AsType[*MutationError](err); err == nil || named {
		return err
	}
	return &MutationError{p.rule.mutation, s.Index, err}
}

func (p *pass) runIfDue(s *step) error {
	if s.Stored != nil {
		if holds, err := p.scope.test(s.Stored); !holds {
			return err
		}
	}
	if due, err := p.meets(s.Needs); !due {
		return err
	}
	recorded := len(p.patch)
	ran, err := p.editItems(s)
	if ran {
		p.scope.report(StepRan, s.Index)
	}
	if err != nil || len(p.patch) == recorded {
		return err
	}
	p.scope.report(StepChanged, s.Index)
	if !s.Guarded {
		return nil
	}
	recorded = len(p.patch)
	if _, err := p.editItems(s); err != nil || len(p.patch) == recorded {
		return err
	}
	return errUnsettled
}

// task is an item that a step is to edit, with all that the edits need to know
// of the object as it was before the step.
type task struct {
	pass    *pass
	step    *step
	item    *location
	results []result // one for each of step.computed
	// stored is the item's counterpart, and isNew says that the stored list lacks
	// it. Each is set only if an edit asks.
	stored any
	isNew  bool
}

// result holds a failure back until the value is written.
type result struct {
	value any
	err   error
}

// editItems first judges every item, and only then writes, which is what lets it
// work in place.
func (p *pass) editItems(s *step) (ran bool, err error) {
	const taskBytes, worthKeeping = 2 * 88, 1024
	if p.tasks = p.tasks[:0]; cap(p.tasks) > worthKeeping {
		p.tasks = nil
	}
	err = p.arena.root(p.scope.object).each(s.Each, p.plan.request.OldObject, func(item *location) error {
		p.scope.item, p.scope.parent = item.innermostItems()
		admitted, err := p.admits(s, item)
		if admitted {
			p.arena.reserve(taskBytes + 32*len(s.computed))
			p.tasks = append(p.tasks, p.newTask(s, item))
		}
		return err
	})
	p.scope.item, p.scope.parent = nil, nil
	if err != nil {
		return false, err
	}
	for i := range p.tasks {
		if err := p.tasks[i].edit(); err != nil {
			return true, err
		}
	}
	p.removePending()
	return len(p.tasks) > 0, nil
}

func (p *pass) admits(s *step, item *location) (bool, error) {
	if open, err := p.opens(s, item); !open {
		return false, err
	}
	if p.scope.excused(s.Excuses, p.inForce) {
		return false, nil
	}
	for i := range s.When {
		if holds, err := p.scope.test(&s.When[i]); !holds {
			return false, err
		}
	}
	return true, nil
}

func (p *pass) newTask(s *step, item *location) task {
	t := task{pass: p, step: s, item: item}
	for _, expr := range s.computed {
		value, err := p.scope.compute(expr)
		t.results = append(t.results, result{value, err})
	}
	old := p.plan.request.OldObject
	for i := range s.Edits {
		if edit := &s.Edits[i]; edit.Op == ir.RemoveNew {
			identity := edit.Identity
			if len(identity) == 0 {
				identity = item.items.Identity
			}
			storedList, _ := item.parent.counterpartIn(old).([]any)
			t.isNew = !contains(storedList, item.value, identity)
		} else if edit.Op.Restores() {
			t.stored = item.counterpartIn(old)
		}
	}
	return t
}

func (t *task) compute(expr *ir.Expr) (any, error) {
	i := slices.Index(t.step.computed, expr)
	return t.results[i].value, t.results[i].err
}

func (t *task) reserve(bytes int) bool { return t.pass.plan.reserve(bytes) }

func (t *task) edit() error {
	if t.step.looksUp && t.lacksAnswer() {
		return nil
	}
	for i := range t.step.Edits {
		if err := t.apply(i); err != nil && !errors.Is(err, errNoAnswer) {
			return err
		}
	}
	return nil
}
