package mutating

import (
	"slices"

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
	written, read index
}

func schedule(rules []rule) [][]task {
	var s scheduler
	for i := range rules {
		rule := &rules[i]
		matched := s.place(task{rule: rule}, 0, rule.matchReads())
		for _, step := range rule.steps {
			units, reads := unitsOf(step), readsOf(step)
			s.place(task{rule: rule, step: step, units: units}, matched, reads)
			if step.Guarded {
				for _, unit := range units {
					reads = append(reads, ir.Read{Path: unit.path()})
				}
				s.place(task{rule: rule, step: step, units: units, isGuard: true}, matched, reads)
			}
		}
	}
	return s.stages
}

func (s *scheduler) place(t task, stage int, reads []ir.Read) int {
	for _, read := range reads {
		writes := s.written.find(read.Path)
		if read.Shallow && len(read.Path) > 0 && read.Path[len(read.Path)-1].Items != nil {
			writes.inside = 0 // editing items leaves their number
		}
		stage = max(stage, writes.any())
	}
	writes := t.units
	if t.isGuard {
		writes = nil
	}
	for _, unit := range writes {
		earlier := s.written.find(unit.path())
		// Edits of a cell can chain within a stage, but for a removal: the maps
		// that an earlier write created must stay.
		if !unit.effects().removes {
			earlier.same--
		}
		stage = max(stage, s.open, earlier.any(), s.read.find(unit.path()).any())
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
		s.open = stage + 1
	}
	return stage
}

// matchReads returns what the rule's match and Exceptions read of the object.
func (r *rule) matchReads() []ir.Read {
	var reads []ir.Read
	for _, match := range r.matches() {
		reads = append(reads, objectReads(match.When, match.WhenStored)...)
		keys := labelKeys(match.LabelSelector)
		if r.Kind.Covers("", "Namespace") {
			keys = append(keys, labelKeys(match.NamespaceSelector)...)
		}
		for _, key := range keys {
			reads = append(reads, ir.Read{Path: ir.Fields("metadata", "labels", key)})
		}
		if len(match.Names) > 0 {
			reads = append(reads, ir.Read{Path: ir.Fields("metadata", "name")}, ir.Read{Path: ir.Fields("metadata", "generateName")})
		}
	}
	return reads
}

// readsOf returns what a step reads of the object, but for the cells that it edits.
func readsOf(step *ir.Step) []ir.Read {
	reads := objectReads(step.Exprs()...)
	if step.Gate == ir.TargetChanged {
		reads = append(reads, ir.Read{Path: step.Each.Join(step.Target...)})
	}
	pairs := step.Gate == ir.TargetChanged || slices.ContainsFunc(step.Edits, func(edit ir.Edit) bool { return edit.Op.Restores() })
	for i, segment := range step.Each {
		if segment.Items == nil {
			continue
		}
		var keys []ir.KeyField
		for _, key := range segment.Items.Where {
			keys = append(keys, key.KeyField)
		}
		if pairs || segment.Items.OnlyNew {
			keys = append(keys, segment.Items.Identity...)
		}
		for _, key := range keys {
			reads = append(reads, ir.Read{Path: step.Each[:i+1].Join(ir.Fields(key.Field...)...)})
		}
	}
	return reads
}

func objectReads(exprs ...*ir.Expr) []ir.Read {
	var reads []ir.Read
	for _, expr := range exprs {
		if expr == nil {
			continue
		}
		for _, read := range expr.Reads {
			if read.Root == ir.VarObject {
				reads = append(reads, read)
			}
		}
	}
	return reads
}
