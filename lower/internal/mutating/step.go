package mutating

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/runtime/ir"
	"admitc.dev/admitc/lower/internal/celgen"
)

// cursor is an item that a step walks, or the object, in all the versions that matter.
type cursor struct {
	names celgen.Names
	// value is as the step finds it. stored and baseline are its counterparts.
	value, stored, baseline *node
	// storedList is the stored list that an item's counterpart would be in, and
	// identity that list's keys.
	storedList *node
	identity   []ir.KeyField
	// selected tells whether the selector that led here takes the item.
	selected *node
}

// enter returns the cursor of an item of the list at those fields.
func (s cursor) enter(fields []string, items *ir.Items, index, item *node) cursor {
	inner := cursor{names: celgen.Names{Object: s.names.Object, Item: item, Parent: s.names.Item}, value: item}
	inner.storedList, inner.identity = celgen.Get(s.stored, fields...), items.Identity
	inner.stored = counterpart(inner.storedList, index, item, items.Identity)
	if s.baseline != nil {
		inner.baseline = counterpart(celgen.Get(s.baseline, fields...), index, item, items.Identity)
	}
	inner.selected = selects(item, constantKeys(items.Where))
	if items.Index != nil {
		inner.selected = celast.Equals(index, celast.Literal(*items.Index))
	}
	if items.OnlyNew {
		inner.selected = celast.And(inner.selected, celgen.Absent(inner.stored))
	}
	return inner
}

// stepper turns one task into variables.
type stepper struct {
	*pass
	task
	stage *stage
	root  cursor
	// runs is the part of the step's conditions that is the same for all items.
	runs *node
	// applies, if set, is a variable with the whole condition, or a column of them.
	applies *node
}

// runStep defines the step's variables, and makes them the latest of their cells.
func (p *pass) runStep(t task, in *stage, cells *tree) {
	s := stepper{pass: p, task: t, stage: in}
	s.root = cursor{names: celgen.Names{Object: in.input}, value: in.input, stored: celgen.OldObject, selected: celgen.True}
	if t.step.Gate == ir.TargetChanged {
		// A baseline that is the very object at hand has nothing to add.
		if baseline := p.gates.targetBaseline(); baseline != in.input {
			s.root.baseline = baseline
		}
	}
	if s.runs = s.due(); s.runs.IsBool(false) {
		return
	}
	if t.rule.matchMayFail() {
		s.runs = p.name(t.rule, s.label("runs"), s.comment("whether it runs"), s.runs)
		p.check(t.rule, s.runs)
	}
	if len(t.units) > 1 && (len(t.step.When) > 0 || len(t.step.Excuses) > 0 || t.step.Gate == ir.TargetChanged) {
		applies := s.overCell(t.units[0].cell, func(_ *node, at cursor) *node { return s.condition(at) })
		s.applies = p.define(t.rule, s.label("applies"), s.comment("where it applies"), applies)
	}
	for _, u := range t.units {
		s.runUnit(u, cells)
	}
}

func (s *stepper) label(suffix string) string {
	if s.isGuard {
		suffix = "again " + suffix
	}
	return fmt.Sprintf("step%d %s", s.step.Index+1, suffix)
}

func (s *stepper) comment(text string) string {
	if s.isGuard {
		return fmt.Sprintf("step %d, run again: %s", s.step.Index+1, text)
	}
	return fmt.Sprintf("step %d: %s", s.step.Index+1, text)
}

// due judges Stored, Needs and a gate on the template.
func (s *stepper) due() *node {
	verdicts := s.verdicts[s.rule]
	gate := celgen.True
	if s.step.Gate == ir.TemplateChanged {
		gate = verdicts.onlyNew()
		if s.step.Needs != ir.NewMatches && s.step.Needs != ir.OnlyNewMatch {
			gate = celast.Not(verdicts.stored)
		}
		if s.gates != nil {
			gate = celast.Or(gate, s.gates.templateChanged(s.rule.Template))
		}
	}
	needs := celgen.Then(verdicts.meet(s.step.Needs), !s.rule.matchMayFail(), gate)
	return celast.And(s.root.names.Condition(s.step.Stored), needs)
}

// condition tells whether the step edits an item.
func (s *stepper) condition(at cursor) *node {
	terms := []*node{s.runs, at.selected}
	if s.step.Gate == ir.TargetChanged {
		terms = append(terms, targetChanged(at, s.step.Target))
	}
	for _, excuse := range s.step.Excuses {
		terms = append(terms, celast.Not(celast.And(s.verdicts[s.rule].exceptions[excuse.Exception], at.names.Expr(&excuse.Items))))
	}
	when := celgen.True
	for _, expr := range slices.Backward(s.step.When) {
		when = celgen.Then(at.names.Expr(&expr), expr.Total, when)
	}
	return celast.And(append(terms, when)...)
}

// overCell evaluates the body once, or for a column once for each item.
func (s *stepper) overCell(c cell, body func(index *node, at cursor) *node) *node {
	if !c.isColumn {
		return body(nil, s.root)
	}
	return mapIndexed(s.itemsAt(s.stage, c.outer), func(index, item *node) *node {
		return body(index, s.enter(s.root, c.outer, s.step.Each[len(c.outer)].Items, index, item))
	})
}

func (s *stepper) enter(from cursor, fields []string, items *ir.Items, index, item *node) cursor {
	at := from.enter(fields, items, index, item)
	if !s.typed() {
		at.selected = celast.And(celgen.Present(item), at.selected)
	}
	return at
}

func (s *stepper) runUnit(u unit, cells *tree) {
	written, fields := cells.at(u.outer), u.outer
	if u.isColumn {
		written, fields = cells.column(u.outer, s.itemsAt(s.stage, u.outer), u.inner), u.inner
	}
	if written.value == nil && u.isList() {
		written.before = s.found(fields[len(fields)-1], celgen.Get(s.stage.input, fields...))
	}
	value := s.overCell(u.cell, func(index *node, at cursor) *node {
		before := cmp.Or(written.before, celgen.Get(at.value, fields...))
		if written.value != nil {
			before = written.valueAt(index)
		}
		return celgen.AsDyn(s.after(u, index, at, fields, before))
	})
	edit := u.edits[0]
	path := strings.TrimSuffix(s.step.Each.Join(edit.Path...).String(), "[=…]")
	written.value = s.define(s.rule, s.label(""), s.comment(string(edit.Op)+" "+path), value)
	written.changes = written.and(u.changes())
	if !s.typed() || !total(s.step.Exprs()...) || slices.ContainsFunc(u.edits, mayFail) {
		s.check(s.rule, written.value)
	}
}

// after returns the next value of the cell, which is at those fields of the cursor.
func (s *stepper) after(u unit, index *node, at cursor, fields []string, before *node) *node {
	if len(u.walk) > 0 {
		return celast.If(celast.And(s.runs, at.selected), s.walk(at, fields, u.walk, before), before)
	}
	condition := s.applies
	switch {
	case condition == nil:
		condition = s.condition(at)
	case index != nil:
		condition = condition.Index(index)
	}
	edit := u.edits[0]
	edited := editor{at.names, edit}.apply(before, celgen.Get(at.stored, fields...), edit.Path[len(fields):])
	return celast.If(condition, celast.If(s.wrongShape(u.cell, at.value), celgen.Fail(s.shapeError(u.cell)), edited), before)
}

// walk edits the items of a list, which is at those fields of the cursor, or the
// items further down the path.
func (s *stepper) walk(from cursor, fields []string, path ir.Path, list *node) *node {
	inner, rest := leadingFields(path[1:])
	return celgen.Let("items", list, func(list *node) *node {
		edited := mapIndexed(list, func(index, item *node) *node {
			at := s.enter(from, fields, path[0].Items, index, item)
			if len(rest) > 0 {
				deeper := func(list *node) *node { return s.walk(at, inner, rest, list) }
				return celast.If(at.selected, inFields(item, inner, deeper), item)
			}
			own := *s
			own.runs = celgen.True // already tested, for the whole list
			return celast.If(own.condition(at), s.editItem(at, item, s.step.Edits), item)
		})
		if len(rest) == 0 && slices.ContainsFunc(s.step.Edits, deletesItem) {
			edited = celast.Snippet(`_0.filter(kept, kept != null)`, edited)
		}
		return celast.If(celgen.Absent(list), list, edited)
	})
}

// editItem gives null for an item that is to go.
func (s *stepper) editItem(at cursor, item *node, edits []ir.Edit) *node {
	edit := edits[0]
	var edited *node
	if edit.Op == ir.RemoveNew {
		identity := edit.Identity
		if len(identity) == 0 {
			identity = at.identity
		}
		edited = celast.If(contains(itemsOf(at.storedList), at.value, identity), item, celgen.Null)
	} else {
		edited = editor{at.names, edit}.apply(item, at.stored, edit.Path)
	}
	if len(edits) == 1 {
		return edited
	}
	return celgen.Let("edited", edited, func(item *node) *node { return s.editItem(at, item, edits[1:]) })
}
