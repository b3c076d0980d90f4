package mutating

import (
	"reflect"
	"slices"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/lower/internal/celgen"
)

// link is the actions on a cell that one variable stands for: any one, or several on different items of a list.
type link []action

// maxItems keeps a link inside the limit on cost with 200 containers.
const maxItems = 128

// linksOf joins each run of actions that append, or set, different items. The list is then
// searched and written once, and not once for each item.
func (s *stage) linksOf(actions []action) (links []link) {
	length := 0
	for _, a := range actions {
		length += a.length()
		if last := len(links) - 1; last >= 0 && length < maxTableLength && s.mayJoin(links[last], a) {
			links[last] = append(links[last], a)
		} else {
			links, length = append(links, link{a}), a.length()
		}
	}
	return links
}

func (s *stage) mayJoin(l link, a action) bool {
	bothAppend := l.appends() && reflect.DeepEqual(identityFields(a.appendedKeys()), identityFields(l[0].appendedKeys()))
	overlaps := func(other action) bool { return other.inside().Overlaps(a.inside()) }
	return len(l) < maxItems && (!s.records || a.rule == l[0].rule) && (bothAppend || a.upsertsLike(l[0])) && !slices.ContainsFunc(l, overlaps)
}

// runs is the condition that the link's steps have in common.
func (l link) runs() *node {
	if slices.ContainsFunc(l, func(a action) bool { return a.runs != l[0].runs }) {
		return celgen.True
	}
	return l[0].runs
}

func (l link) write(index, item *node, before place) write {
	if l.appends() {
		return l.appended(index, item, before)
	}
	if len(l) > 1 {
		return l.upserted(index, item, before)
	}
	return l[0].write(index, item, before)
}

func (l link) next(index, item *node, before place) *node {
	w := l.write(index, item, before)
	switch {
	case l.appends() && w.mayBeIdle:
		w.value = celgen.Let("added", w.value, func(added *node) *node {
			return celast.If(isEmpty(added), before.value(), celast.Dyn(celast.Add(before.items(), added)))
		})
	case l.appends():
		w.value = celast.Dyn(celast.Add(before.items(), celast.Dyn(w.value)))
	}
	return celgen.AsDyn(celast.If(celast.And(l.runs(), w.when), w.value, before.value()))
}

func (l link) define(value *node) *node {
	first := l[0]
	if len(l) == 1 {
		return first.defineFor(first.rule, first.label(first.listName()), first.description(), value)
	}
	name, verb := "added ", "Add to "
	if !l.appends() {
		name, verb = "set ", "Set in "
	}
	return defineForAll(l, name+first.cell.name(), verb+first.path().String(), value)
}

// listName tells apart the variables of a step that goes through several lists of containers.
func (a action) listName() string {
	if a.isColumn && a.outer[len(a.outer)-1] == initList {
		return initList
	}
	return ""
}
