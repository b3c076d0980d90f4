package mutating

import (
	"slices"

	"admitc.dev/admitc/compiler/effects"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// task is something that is evaluated in a stage: a rule's match if there is no
// step, else a step, or its second run if it is guarded.
type task struct {
	rule    *rule
	step    *ir.Step
	units   []unit
	isGuard bool
}

// maxUnits keeps the expressions that gather a stage's cells inside the limit on length.
const maxUnits = 300

// scheduler puts each task in the first stage where it sees what it would see,
// and leaves what it would leave, if all ran one after another.
type scheduler struct {
	stages [][]task
	units  []int // how many each stage has
	open   int   // the stages before this one are full
	// written is marked with the first stage that sees a write, and read with the
	// last stage that reads.
	written, read marks
}

// schedule gives each rule for which alone holds stages in which no other rule writes.
func (t *target) schedule(rules []rule, alone func(*rule) bool) [][]task {
	var s scheduler
	for i := range rules {
		rule := &rules[i]
		isAlone := alone(rule)
		if isAlone {
			s.open = len(s.stages)
		}
		matched := s.place(task{rule: rule}, 0, t.matchNeeds(rule.Rule))
		for _, step := range rule.steps {
			units, reads := unitsOf(step), t.stepNeeds(step)
			if !rule.isRecheck {
				s.place(task{rule: rule, step: step, units: units}, matched, reads)
			}
			if step.Guarded || rule.isRecheck {
				for _, unit := range units {
					reads = append(reads, ir.Read{Path: unit.path()})
				}
				s.place(task{rule: rule, step: step, units: units, isGuard: true}, matched, reads)
			}
		}
		if isAlone {
			s.open = len(s.stages)
		}
	}
	return s.stages
}

func (s *scheduler) place(t task, stage int, reads []ir.Read) int {
	for _, read := range reads {
		around, same, inside := s.written.find(read.Path)
		if read.Shallow && len(read.Path) > 0 && read.Path[len(read.Path)-1].Items != nil {
			inside = 0 // editing items leaves their number
		}
		stage = max(stage, around, same, inside)
	}
	writes := t.units
	if t.isGuard {
		writes = nil
	}
	for _, unit := range writes {
		around, same, inside := s.written.find(unit.path())
		// Edits of a cell can chain within a stage, but for a removal: the maps
		// that an earlier write created must stay.
		if !unit.changes().removes {
			same--
		}
		readAround, readSame, readInside := s.read.find(unit.path())
		stage = max(stage, s.open, around, same, inside, readAround, readSame, readInside)
	}
	for _, read := range reads {
		s.read.mark(read.Path, stage)
	}
	for _, unit := range writes {
		s.written.mark(unit.path(), stage+1)
	}
	for len(s.stages) <= stage {
		s.stages, s.units = append(s.stages, nil), append(s.units, 0)
	}
	s.stages[stage] = append(s.stages[stage], t)
	if s.units[stage] += len(writes); s.units[stage] >= maxUnits {
		s.open = max(s.open, stage+1)
	}
	return stage
}

// marks has the highest mark for each path. It takes all items of a list for one.
type marks struct{ effects.Index[int] }

func (m *marks) mark(path ir.Path, mark int) {
	at := m.At(effects.AnyItems(path))
	*at = max(*at, mark)
}

func (m *marks) markCells(steps []*ir.Step) {
	for _, step := range steps {
		for _, path := range cellsOf(step) {
			m.mark(path, 1)
		}
	}
}

// find returns the highest marks of the paths that hold a path, are it, and lie inside it.
func (m *marks) find(path ir.Path) (around, same, inside int) {
	path = effects.AnyItems(path)
	for _, entry := range m.Overlapping(path) {
		switch {
		case slices.Equal(entry.Path, path):
			same = entry.Value
		case len(entry.Path) > len(path) && slices.Equal(entry.Path[:len(path)], path):
			inside = max(inside, entry.Value)
		default:
			around = max(around, entry.Value)
		}
	}
	return around, same, inside
}

// matchReads returns what the rule's match and Exceptions read of the object.
func matchReads(r *ir.Rule) []ir.Read {
	return objectReads(effects.MatchReads(r.Kind, r.Match, r.Exceptions...))
}

// readsOf returns what a step reads of the object, but for the cells that it edits.
func readsOf(step *ir.Step) []ir.Read {
	return objectReads(slices.DeleteFunc(effects.StepReads(step), func(read effects.Read) bool {
		return read.Use == effects.ForPosition || read.Item > len(step.Each)
	}))
}

// matchNeeds is matchReads, with the maps without which the match may fail.
func (t *target) matchNeeds(r *ir.Rule) []ir.Read {
	return append(matchReads(r), t.neededMaps(r.Match.When)...)
}

// stepNeeds is readsOf, with the maps without which the step may fail.
func (t *target) stepNeeds(step *ir.Step) []ir.Read {
	return append(readsOf(step), t.neededMaps(step.Exprs()...)...)
}

// neededMaps returns the maps around what is read by expressions that can fail. Writing any other field there creates the map.
func (t *target) neededMaps(exprs ...*ir.Expr) (maps []ir.Read) {
	for _, expr := range exprs {
		if expr == nil || expr.Total {
			continue
		}
		for _, read := range expr.Reads {
			for i := 1; i < len(read.Path) && read.Root == ir.VarObject; i++ {
				inMap := read.Path[i-1].Items == nil && read.Path[i].Items == nil
				if inMap && !t.alwaysPresent(read.Path[:i].Pattern()) {
					maps = append(maps, ir.Read{Root: ir.VarObject, Path: read.Path[:i]})
				}
			}
		}
	}
	return maps
}

func objectReads(all []effects.Read) (reads []ir.Read) {
	for _, read := range all {
		if read.Root == ir.VarObject {
			reads = append(reads, read.Read)
		}
	}
	return reads
}
