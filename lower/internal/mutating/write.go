package mutating

import (
	"strings"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/runtime/ir"
	"admitc.dev/admitc/lower/internal/celgen"
)

// action is a unit of a step.
type action struct {
	*stepper
	unit
}

// write gives a cell a value, or null, where when holds.
type write struct {
	when, value *node
	// mayBeIdle says that the write may then still change nothing.
	mayBeIdle bool
}

func (a action) description() string {
	edit := a.edits[0]
	path := a.step.Each.Join(edit.Path...)
	if a.withInit { // as the spec names it
		path = path[len(a.outer)-1:]
	}
	return a.comment(string(edit.Op) + " " + strings.TrimSuffix(path.String(), "[=…]"))
}

// write says what the action does if its step runs. The index and item are nil outside a list.
func (a action) write(index, item *node, before place) write {
	at := a.cursorAt(a.cell, index, item)
	if len(a.unit.walk) > 0 {
		return write{at.selected, a.stepper.walk(at, a.fields(), a.unit.walk, before.value()), true}
	}
	e, stored := editor{at.names, a.edits[0], !a.typed()}, place{from: at.stored, fields: a.fields()}
	// An item without a counterpart is null, which has() does not take.
	stored.neverNull = a.neverNull(a.path()) && (len(a.inner) > 1 || !a.isColumn)
	w, isDirect := e.direct(before, stored)
	if !isDirect || len(a.inside()) > 0 {
		w = write{celgen.True, e.apply(before.value(), stored.value(), a.inside()), true}
	}
	w.when = a.onlyWhereDue(at, index, w.when)
	return w
}

// onlyWhereDue adds the step's conditions to a test of the cell, and fails where the evaluator would.
func (a action) onlyWhereDue(at cursor, index, test *node) *node {
	test = celast.If(a.wrongShape(a.cell, at.value), celgen.Fail(a.shapeError(a.cell)), test)
	if !a.typed() && a.appendedKeys() != nil {
		test = celast.If(celast.Snippet(isListOrAbsent, celgen.Get(at.value, a.fields()...)), test, celgen.Fail(notAList))
	}
	return celgen.Then(a.conditionAt(a.cell, at, index), a.conditionIsTotal(), test)
}

// direct gives the write of an edit of a whole cell, if a test can tell beforehand whether it changes anything.
func (e editor) direct(before, stored place) (write, bool) {
	switch _, isConstant := constant(e.Value); {
	case e.Op == ir.Default:
		return write{when: before.absent(), value: e.value(e.Value)}, true
	case e.Op == ir.Set && isConstant:
		return write{when: celgen.Differ(before.value(), e.value(e.Value)), value: e.value(e.Value)}, true
	case e.Op == ir.Remove:
		return write{when: before.present(), value: celgen.Null}, true
	case e.Op == ir.Restore:
		return write{when: celgen.Differ(before.value(), stored.value()), value: stored.value()}, true
	case e.Op == ir.RestoreOmitted:
		return write{when: celast.And(before.absent(), stored.present()), value: stored.known()}, true
	case e.Op == ir.Rewrite:
		w := e.rewriting().write(before.known())
		w.when = celast.And(before.present(), w.when)
		return w, true
	}
	return write{}, false
}
