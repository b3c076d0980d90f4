package mutating

import (
	"reflect"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/runtime/ir"
	"admitc.dev/admitc/lower/internal/celgen"
)

func (l link) appends() bool { return l[0].appendedKeys() != nil }

// appendedKeys returns the constant keys by which the unit looks for the very item that it would append, if that is what it does.
func (u unit) appendedKeys() []ir.Key {
	edit := u.edits[0]
	if len(u.walk) > 0 || edit.Op != ir.Default || edit.First || len(u.entered) == 0 || len(u.inside()) != 1 || u.inside()[0].Items == nil {
		return nil
	}
	keys := u.inside()[0].Items.Where
	for _, key := range keys {
		own := edit.Value.Part(key.Field...)
		if key.Stored != nil || !key.Value.IsConst() || !own.IsConst() && !own.IsAbsent() || !key.MayHold(edit.Value) {
			return nil
		}
	}
	return keys
}

func identityFields(keys []ir.Key) []ir.KeyField {
	fields := make([]ir.KeyField, len(keys))
	for i, key := range keys {
		fields[i] = key.KeyField
	}
	return fields
}

// appended gives the items that the list lacks.
func (l link) appended(index, item *node, before place) write {
	identity := identityFields(l[0].appendedKeys())
	if a := l[0]; len(l) == 1 {
		at := a.cursorAt(a.cell, index, item)
		found := celgen.Over(before.items(), "exists", "e", func(e *node) *node { return selects(e, constantKeys(a.appendedKeys())) })
		return write{when: a.onlyWhereDue(at, index, celast.Not(found)), value: celast.List(editor{names: at.names}.value(a.edits[0].Value))}
	}
	keys := before.items()
	if len(identity) > 1 || len(identity[0].Field) > 0 {
		keys = celgen.Over(keys, "map", "e", func(e *node) *node { return identityOf(e, identity) })
	}
	added := celgen.Let("keys", keys, func(keys *node) *node {
		var parts []*node
		for rest := l; len(rest) > 0; {
			alike := rest.leadingConstants()
			parts, rest = append(parts, alike.lacking(keys, index, item, l.runs())), rest[len(alike):]
		}
		return celast.Sum(parts...)
	})
	return write{celgen.True, added, true}
}

// leadingConstants returns the first action, with those after it that add constants under the same conditions.
func (l link) leadingConstants() link {
	first, count := l[0], 1
	for count < len(l) && first.edits[0].Value.IsConst() && l[count].edits[0].Value.IsConst() && first.hasConditionsOf(l[count]) {
		count++
	}
	return l[:count]
}

// hasConditionsOf reports whether the actions' steps are sure to edit the same items.
func (a action) hasConditionsOf(other action) bool {
	return a.stepper == other.stepper ||
		a.runs == other.runs && !hasConditions(a.step) && !hasConditions(other.step) && reflect.DeepEqual(a.step.Each, other.step.Each)
}

// lacking gives the items of actions with the same conditions that are not among the keys. tested is known to hold.
func (l link) lacking(keys, index, item, tested *node) *node {
	first := l[0]
	at, identity := first.cursorAt(first.cell, index, item), identityFields(first.appendedKeys())
	var test, items *node
	if len(l) == 1 {
		wanted := make([]*node, len(identity))
		for i, key := range first.appendedKeys() {
			wanted[i] = celast.Literal(key.Value.Const)
		}
		test, items = celast.Not(celast.In(tuple(wanted), keys)), celast.List(celgen.AsDyn(editor{names: at.names}.value(first.edits[0].Value)))
	} else {
		table := make([]any, len(l))
		for i, a := range l {
			table[i] = a.edits[0].Value.Const
		}
		test, items = celgen.True, celgen.Over(celast.Dyn(celast.Literal(table)), "filter", "e", func(e *node) *node {
			if len(identity) == 1 && identity[0].Default == nil { // so each item has the key
				return celast.Not(celast.In(e.Select(identity[0].Field...), keys))
			}
			return celast.Not(celast.In(identityOf(e, identity), keys))
		})
	}
	test = first.onlyWhereDue(at, index, test)
	if !first.runs.Same(tested) {
		if test = celast.And(first.runs, test); first.rule.matchMayFail() {
			first.check(first.runs)
		}
	}
	return celast.If(test, items, celgen.EmptyList)
}
