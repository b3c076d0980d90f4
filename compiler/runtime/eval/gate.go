package eval

import (
	"slices"

	"admitc.dev/admitc/compiler/runtime/ir"
)

// baseline starts as a copy of the request's object, and has its pass when a
// gate first asks.
type baseline struct {
	object map[string]any
	done   bool
	err    error
}

func (p *pass) baselineObject() (map[string]any, error) {
	b := p.baseline
	if !b.done {
		b.done, b.err = true, p.plan.ungatedPass(b.object, nil).runAll()
	}
	return b.object, b.err
}

// opens judges a step's gate for one item.
func (p *pass) opens(s *step, item *location) (bool, error) {
	switch s.Gate {
	case ir.TargetChanged:
		if p.baseline == nil {
			return false, nil
		}
		return p.targetChanged(s.Target, item)
	case ir.TemplateChanged:
		return p.templateChanged()
	}
	return true, nil
}

func (p *pass) targetChanged(target ir.Path, item *location) (bool, error) {
	stored := item.counterpartIn(p.plan.request.OldObject)
	if differs(item.value, stored, target) {
		return true, nil
	}
	baseline, err := p.baselineObject()
	return err == nil && differs(item.counterpartIn(baseline), stored, target), err
}

func (p *pass) templateChanged() (bool, error) {
	stored := p.judgeStored()
	if !stored.holds && stored.err == nil {
		return true, nil
	}
	if p.baseline == nil {
		// A failure to judge the stored object is left to the pass that follows,
		// where a changed template absorbs it.
		return false, nil
	}
	baseline, err := p.baselineObject()
	if err != nil {
		return false, err
	}
	if differs(baseline, p.plan.request.OldObject, p.rule.Template) {
		return true, nil
	}
	return false, stored.err
}

func differs(a, b any, path ir.Path) bool {
	return !slices.EqualFunc(collect(nil, a, path), collect(nil, b, path), ir.Equal)
}

// collect appends the values that a path with constant keys reaches.
func collect(found []any, value any, path ir.Path) []any {
	switch {
	case value == nil:
		return found
	case len(path) == 0:
		return append(found, value)
	case path[0].Items == nil:
		fields, _ := value.(map[string]any)
		return collect(found, fields[path[0].Field], path[1:])
	}
	list, _ := value.([]any)
	for _, item := range list {
		if selected(item, path[0].Items.Where) {
			found = collect(found, item, path[1:])
		}
	}
	return found
}
