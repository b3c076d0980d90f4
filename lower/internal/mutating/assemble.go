package mutating

import (
	"fmt"
	"slices"

	"github.com/google/cel-go/common/operators"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/lower/internal/celgen"
)

// output is the object that the next stage sees.
func (s *stage) output() *node {
	if len(s.deltas) == 0 {
		return s.input
	}
	output := s.after(&s.cells, cell{})
	s.outputs[output.Name] = s
	return output
}

// after returns a variable with what the stage leaves at a place outside lists, which is null if that is absent.
func (s *stage) after(t *tree, at cell) *node {
	if t.after == nil {
		name, stage := "object", fmt.Sprint(s.prefix, "stage ", s.number)
		if len(at.outer) > 0 {
			name = at.name()
		}
		value := celast.If(s.changedAt(t, at, nil), s.rebuilt(t, at, nil, nil), s.placeIn(at, nil).value())
		t.after = s.define("", stage+" "+name, fmt.Sprintf("%s after %s, for the steps that read it", name, stage), celgen.AsDyn(value))
	}
	return t.after
}

func (s *stage) changedAt(t *tree, at cell, index *node) *node {
	if t.columns != nil && slices.ContainsFunc(t.below(), (*delta).isFolded) { // the change may be in the other list
		return celast.And(celast.Not(isEmpty(s.list(at))), t.changed(index))
	}
	return t.changed(index)
}

// rebuilt gives the new value of a node that has changed, and is at that place.
func (s *stage) rebuilt(t *tree, at cell, index, item *node) *node {
	before := s.placeIn(at, item)
	switch {
	case t.delta != nil:
		return t.delta.after(index, before)
	case t.columns != nil:
		return mapIndexed(s.list(at), func(index, item *node) *node {
			if leader := t.below()[0].leader; leader != nil {
				index = celast.Add(size(s.list(leader.items())), index)
			}
			return celast.If(t.columns.changed(index), s.rebuilt(t.columns, at.items(), index, item), item)
		})
	}
	changes, removes := &node{Kind: celast.MapKind}, false
	for _, name := range t.names {
		child, key := t.fields[name], celast.Literal(name)
		var value *node
		switch {
		case len(t.names) == 1:
			value = s.rebuiltField(child, at.child(name), index, item)
		case child.delta != nil && child.delta.appended == 0:
			value = child.delta.ifChanged(index)
		default:
			changed := s.changedAt(child, at.child(name), index)
			value = celast.Snippet(`_0 ? optional.of(_1) : optional.none()`, changed, s.rebuiltField(child, at.child(name), index, item))
		}
		if len(t.names) > 1 {
			key = &node{Kind: celast.MaybeKind, Target: key}
		}
		changes.Args, removes = append(changes.Args, key, value), removes || child.delta != nil && child.delta.removes
	}
	return withEntries(before.or(celgen.EmptyMap), changes, removes)
}

func (s *stage) rebuiltField(t *tree, at cell, index, item *node) *node {
	if t.delta == nil && !at.isColumn { // a variable keeps expressions small, and their costs apart
		return s.after(t, at)
	}
	return celgen.AsDyn(s.rebuilt(t, at, index, item))
}

// selection is a chain of selections from the output of a stage, as far as the stage has cells there.
type selection struct {
	*stage
	tree *tree
	at   cell
	// ofInput is the same chain from the stage's input. Unless isOptional is set, it leads through maps that are always there.
	ofInput    *node
	isOptional bool
}

func (d *definitions) selection(n *node) (selection, bool) {
	if s := d.outputs[n.Name]; s != nil && celgen.IsVariable(n) {
		return selection{stage: s, tree: &s.cells, ofInput: s.input}, true
	}
	field, selects := n.Field()
	if !selects {
		return selection{}, false
	}
	from, ok := d.selection(n.Target)
	if !ok || from.tree.fields[field] == nil {
		return selection{}, false
	}
	at, isOptional := from.at.child(field), from.isOptional || n.Optional
	return selection{from.stage, from.tree.fields[field], at, withTarget(n, from.ofInput), isOptional}, isOptional || from.keeps(at.outer)
}

func withTarget(n, target *node) *node {
	own := *n
	own.Target = target
	return &own
}

// narrowReads lets each read of a stage's output go to the least part that has the value: to the stage's input
// if the stage does not write there, or else to the map, list or field itself. Mostly the whole object is then never put together.
func (d *definitions) narrowReads(root *node) *node {
	return celast.Rewrite(root, func(n *node, _ celast.Bound) *node {
		if n.Target == nil {
			if n.IsCall(operators.Has) { // which takes no optional selection
				if operand := d.narrowReads(n.Args[0]); operand.Optional {
					return operand.Call("hasValue")
				}
			}
			return nil
		}
		from, ok := d.selection(n.Target)
		if !ok {
			return nil
		}
		field, selects := n.Field()
		isLeaf := from.tree.fields == nil
		switch {
		case selects && !isLeaf && from.tree.fields[field] == nil:
			return d.narrowReads(withTarget(n, from.ofInput))
		case selects && !isLeaf && !from.isOptional && !n.Optional && from.keeps(from.at.child(field).outer):
			return from.after(from.tree.fields[field], from.at.child(field))
		case selects && isLeaf && from.isOptional:
			return from.after(from.tree, from.at).Find(field)
		case !from.isOptional:
		case n.IsCall("orValue") && celgen.IsGet(n):
			return from.after(from.tree, from.at)
		case n.IsCall("orValue") && from.neverNull(from.at.path()):
			value := from.after(from.tree, from.at)
			return celast.If(celgen.Present(value), value, d.narrowReads(n.Args[0]))
		case n.IsCall("hasValue") && from.neverNull(from.at.path()):
			return celgen.Present(from.after(from.tree, from.at))
		}
		return nil
	})
}
