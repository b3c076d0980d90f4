package prove

import (
	"reflect"
	"slices"

	"admitc.dev/admitc/compiler/runtime/ir"
)

// needsTrying reports whether the operation has cases of its own. An UPDATE has
// none where it does what CREATE does, or nothing. Nor has one that only restores
// immutable fields, unless it could tell several orders apart: the server admits
// it only if those fields end up as they are stored.
func (k *knot) needsTrying(operation ir.Operation, orders int) bool {
	if operation == ir.Create {
		return len(k.stepsOf(ir.Create)) > 0
	}
	onUpdate := func(s *step) bool { return s.pass.operation == ir.Update }
	if !slices.ContainsFunc(k.doubts, func(d *doubt) bool { return slices.ContainsFunc(d.steps, onUpdate) }) {
		return false
	}
	return k.has(hiddenChange) || slices.ContainsFunc(k.updatesByState(), func(steps []*step) bool {
		return !k.mirrorsCreate(steps) && (orders > 1 || slices.ContainsFunc(steps, (*step).writesMutable))
	})
}

func (k *knot) stepsOf(operation ir.Operation) []*step {
	steps := filter(k.steps, func(s *step) bool { return s.pass.operation == operation })
	slices.SortFunc(steps, byID)
	return steps
}

// updatesByState returns the steps of UPDATE for each state of the stored object.
func (k *knot) updatesByState() [][]*step {
	all := k.stepsOf(ir.Update)
	var states []string
	for _, s := range all {
		if s.Stored != nil && !slices.Contains(states, s.Stored.Source) {
			states = append(states, s.Stored.Source)
		}
	}
	if len(states) != 2 { // a state and its negation
		return [][]*step{all}
	}
	return [][]*step{
		filter(all, func(s *step) bool { return s.Stored == nil || s.Stored.Source == states[0] }),
		filter(all, func(s *step) bool { return s.Stored == nil || s.Stored.Source == states[1] }),
	}
}

func (k *knot) mirrorsCreate(update []*step) bool {
	return slices.EqualFunc(k.stepsOf(ir.Create), update, func(created, s *step) bool {
		bare := *s.Step
		bare.Gate, bare.Stored = "", nil
		return s.rule == created.rule && s.Gate == update[0].Gate && s.Gate != ir.TargetChanged &&
			!s.rule.Match.OldLabelsToo && reflect.DeepEqual(bare, *created.Step)
	})
}

func (s *step) writesMutable() bool {
	return slices.ContainsFunc(s.writes, func(w *write) bool {
		return !w.restores() || s.Stored == nil && !s.pass.world.kind.Mutability(w.path.Pattern()).Immutable
	})
}
