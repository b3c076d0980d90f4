package enumerate

import (
	"reflect"
	"slices"

	"admitc.dev/admitc/compiler/internal/lists"
	"admitc.dev/admitc/compiler/internal/prove/model"
	"admitc.dev/admitc/compiler/internal/prove/obligation"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// NeedsTrying reports whether the operation has cases of its own. An UPDATE has
// none where it does what CREATE does, or nothing. Nor has one that only restores
// immutable fields, unless it could tell several orders apart: the server admits
// it only if those fields end up as they are stored.
func (g *Group) NeedsTrying(operation ir.Operation, orders int) bool {
	if operation == ir.Create {
		return len(g.stepsOf(ir.Create)) > 0
	}
	onUpdate := func(s *model.Step) bool { return s.Pass.Operation == ir.Update }
	// A step that is tried without its guard brings the obligations that the guard had discharged.
	losesGuard := func(s *model.Step) bool { return s.Guarded && failsItsGuard(s) }
	if !slices.ContainsFunc(g.Obligations, func(d *obligation.Obligation) bool { return slices.ContainsFunc(d.Steps, onUpdate) }) &&
		!slices.ContainsFunc(g.stepsOf(ir.Update), losesGuard) {
		return false
	}
	return g.hasGateObligation() || slices.ContainsFunc(g.updatesByState(), func(steps []*model.Step) bool {
		return !g.mirrorsCreate(steps) && (orders > 1 || slices.ContainsFunc(steps, (*model.Step).WritesMutable))
	})
}

func (g *Group) hasGateObligation() bool {
	return g.Has(obligation.TargetGate, obligation.TemplateGate, obligation.GateOpening)
}

func (g *Group) stepsOf(operation ir.Operation) []*model.Step {
	steps := lists.Filter(g.Steps, func(s *model.Step) bool { return s.Pass.Operation == operation })
	slices.SortFunc(steps, model.ByID)
	return steps
}

// updatesByState returns the steps of UPDATE for each state of the stored object.
func (g *Group) updatesByState() [][]*model.Step {
	all := g.stepsOf(ir.Update)
	var states []string
	for _, s := range all {
		if s.Stored != nil && !slices.Contains(states, s.Stored.Source) {
			states = append(states, s.Stored.Source)
		}
	}
	if len(states) != 2 { // a state and its negation
		return [][]*model.Step{all}
	}
	return [][]*model.Step{
		lists.Filter(all, func(s *model.Step) bool { return s.Stored == nil || s.Stored.Source == states[0] }),
		lists.Filter(all, func(s *model.Step) bool { return s.Stored == nil || s.Stored.Source == states[1] }),
	}
}

func (g *Group) mirrorsCreate(update []*model.Step) bool {
	return slices.EqualFunc(g.stepsOf(ir.Create), update, func(created, s *model.Step) bool {
		bare := *s.Step
		bare.Gate, bare.Stored = "", nil
		return s.Rule == created.Rule && s.Gate == update[0].Gate && s.Gate != ir.TargetChanged &&
			!s.Rule.Match.OldLabelsToo && reflect.DeepEqual(bare, *created.Step)
	})
}
