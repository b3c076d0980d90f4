package mutating

import (
	"fmt"
	"slices"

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

// stepper turns one task into expressions.
type stepper struct {
	*pass
	task
	stage *stage
	root  cursor
	// runs is the part of the step's conditions that is the same for all items.
	runs *node
	// applies, if set, is a variable with the rest of the conditions, or a column of them.
	applies *node
}

// addStep adds the step's units to the chains of their cells.
func (p *pass) addStep(t task, to *stage) {
	s := &stepper{pass: p, task: t, stage: to}
	s.root = cursor{names: celgen.Names{Object: to.input}, value: to.input, stored: celgen.OldObject, selected: celgen.True}
	if t.step.Gate == ir.TargetChanged {
		// A baseline that is the very object at hand has nothing to add.
		if baseline := p.gates.targetBaseline(); baseline != to.input {
			s.root.baseline = baseline
		}
	}
	if s.runs = p.name(t.rule, "runs", "whether it runs", s.due()); s.runs.IsBool(false) {
		return
	}
	if first := t.units[0]; first.isColumn && !s.typed() { // a macro would walk a map too, by its keys
		isList := celast.If(celast.Snippet(isListOrAbsent, celgen.Get(to.input, first.outer...)), celgen.True, celgen.Fail(notAList))
		s.runs = p.name(t.rule, s.label("runs"), s.comment("whether it runs"), celast.If(s.runs, isList, celgen.False))
		p.check(s.runs)
	}
	if s.mayFail() || t.rule.matchMayFail() {
		p.fallible = append(p.fallible, t.rule.mutations...)
	}
	for _, u := range t.units {
		if u.appendedKeys() != nil && u.edits[0].Value.Expr == nil {
			edit := u.edits[0]
			edit.Value = s.withPlainParts(edit.Value, t.step.Each.Join(edit.Path...))
			u.edits = []ir.Edit{edit}
		}
		to.add(action{s, u})
	}
}

func (s *stepper) mayFail() bool {
	return !s.typed() || s.isGuard || !s.conditionIsTotal() || slices.ContainsFunc(s.step.Edits, mayFail)
}

func (s *stepper) conditionIsTotal() bool {
	return !slices.ContainsFunc(s.step.When, func(expr ir.Expr) bool { return !expr.Total })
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

// condition tells whether a step that runs edits an item.
func (s *stepper) condition(at cursor) *node {
	terms := []*node{at.selected}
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

// hasConditions reports whether the step may leave alone an item that it selects.
func hasConditions(step *ir.Step) bool {
	return len(step.When) > 0 || len(step.Excuses) > 0 || step.Gate == ir.TargetChanged
}

// conditionAt is condition, which a step that has several units judges once for all.
func (s *stepper) conditionAt(c cell, at cursor, index *node) *node {
	if len(s.units) == 1 || !hasConditions(s.step) {
		return s.condition(at)
	}
	if s.applies == nil {
		applies := s.stage.overCell(c, func(index, item *node) *node { return s.condition(s.cursorAt(c, index, item)) })
		s.applies = s.defineFor(s.rule, s.label("applies"), s.comment("where it applies"), applies)
	}
	return indexInto(s.applies, index)
}

// cursorAt returns the cursor of an item of a column's list, or else that of the object.
func (s *stepper) cursorAt(c cell, index, item *node) cursor {
	if !c.isColumn {
		return s.root
	}
	items := s.step.Each[len(c.outer)].Items
	return s.enter(s.root, c.outer, items, index, item, func(version *node) *node {
		return s.stage.counterparts(version, c, items.Identity).Index(index)
	})
}

// enter returns the cursor of an item of the list at those fields. pair finds the item in another version of the list's owner.
func (s *stepper) enter(from cursor, fields []string, items *ir.Items, index, item *node, pair func(version *node) *node) cursor {
	at := cursor{names: celgen.Names{Object: from.names.Object, Item: item, Parent: from.names.Item}, value: item, stored: celgen.Null}
	at.storedList, at.identity = celgen.Get(from.stored, fields...), items.Identity
	if s.operation == ir.Update {
		at.stored = pair(from.stored)
	}
	if from.baseline != nil {
		at.baseline = pair(from.baseline)
	}
	at.selected = selects(item, constantKeys(items.Where))
	if items.Index != nil {
		at.selected = celast.Equals(index, celast.Literal(*items.Index))
	}
	if items.OnlyNew {
		at.selected = celast.And(at.selected, celgen.Absent(at.stored))
	}
	if !s.typed() {
		at.selected = celast.And(celgen.Present(item), at.selected)
	}
	return at
}

// walk edits the items of a list, which is at those fields of the cursor, or the
// items further down the path.
func (s *stepper) walk(from cursor, fields []string, path ir.Path, list *node) *node {
	inner, rest := leadingFields(path[1:])
	if !s.typed() {
		list = checked(list, isListOrAbsent, notAList)
	}
	return celgen.Let("items", list, func(list *node) *node {
		edited := mapIndexed(list, func(index, item *node) *node {
			at := s.enter(from, fields, path[0].Items, index, item, func(version *node) *node {
				return counterpart(itemsOf(celgen.Get(version, fields...)), index, item, path[0].Items.Identity)
			})
			if len(rest) > 0 {
				deeper := func(list *node) *node { return s.walk(at, inner, rest, list) }
				return celast.If(at.selected, inFields(item, inner, deeper), item)
			}
			return celast.If(s.condition(at), s.editItem(at, item, s.step.Edits), item)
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
		edited = editor{at.names, edit, !s.typed()}.apply(item, at.stored, edit.Path)
	}
	if len(edits) == 1 {
		return edited
	}
	return celgen.Let("edited", edited, func(item *node) *node { return s.editItem(at, item, edits[1:]) })
}
