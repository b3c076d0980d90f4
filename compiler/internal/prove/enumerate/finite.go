package enumerate

import (
	"fmt"
	"slices"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/effects"
	"admitc.dev/admitc/compiler/internal/lists"
	"admitc.dev/admitc/compiler/internal/prove/model"
	"admitc.dev/admitc/compiler/internal/prove/obligation"
	"admitc.dev/admitc/compiler/internal/prove/place"
	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// requireFinite looks at all of a step but its conditions and values.
func (a *abstraction) requireFinite(s *model.Step) {
	// The cases lack the other items that would move one to another position.
	for _, w := range lists.Filter(s.AllWrites, (*model.Write).Restores) {
		for _, other := range s.Pass.WritesAt(w.Path) {
			unordered := other.Step != s && !other.Step.Precedes(s) && !s.Precedes(other.Step)
			if unordered && other.Restores() && model.PairDifferently(w, other) && slices.Contains(a.group.Steps, other.Step) && !model.Exclusive(s, other.Step) {
				a.refuse("on UPDATE, one of %s and %s finds the stored item by its key and the other by its position", s.Name(), other.Step.Name())
			}
		}
	}
	for _, written := range a.group.derivedDefaults(s) {
		if !a.group.hasFewSources(written) && !a.linksDefault(written) {
			a.refuse("the API server derives a default there from other fields")
		}
	}
	if s.Pass.Operation == ir.Update && !a.triesUpdate {
		return // it runs only on an object that equals the stored one, and does there what it does on CREATE, or nothing
	}
	for _, r := range s.Reads {
		if r.Use == effects.ForPosition && len(r.Writers()) > 0 {
			a.refuse("the items of %s have no keys by which to compare them on UPDATE", place.ParentOf(r.Path))
		}
		if r.IsByIndex() && !a.keepsItsIndex(r) {
			a.refuse("%s finds an item of %s by its index", s.Name(), place.ParentOf(r.Path))
		}
		// The cases have one item for each selector, and none that is about to be selected.
		for _, w := range r.Writers() {
			if r.Item > 0 && slices.Contains(a.group.Steps, w.Step) && !w.IsIdle() {
				a.refuse("%s writes %s, by which %s finds its items", w.Step.Name(), w.Path, s.Name())
			}
		}
	}
}

// hasFewSources reports whether a default is a constant, and the fields that decide about it have finitely many cases.
func (g *Group) hasFewSources(written *model.ServerWrite) bool {
	return written.Value != nil && !written.Overwrites && lists.All(written.From, func(from kube.Path) bool {
		schema := g.KindScope.Kind.Schema.At(from)
		return written.Only != nil && slices.Equal(written.Only.Path, from) || schema != nil && (len(schema.Enum) > 0 || schema.Type == kube.List)
	})
}

// keepsItsIndex reports whether an item that is at the index stays there, and has a key by which to tell it.
func (a *abstraction) keepsItsIndex(r *model.Read) bool {
	depth := len(r.Path)
	keys := r.Step.Each[depth-1].Items.Identity
	if len(keys) != 1 || a.group.Has(obligation.Position) {
		return false
	}
	key := r.Path.Join(ir.Fields(keys[0].Field...)...)
	return a.group.KindScope.TypeAt(key) == kube.String && itemVariable(r.Step.Each, depth) != nil &&
		lists.All(a.group.writes(), func(w *model.Write) bool {
			inPlace := len(w.Path) == depth && w.Creates() && !w.Edit.First && !w.Restores()
			return w.Step.Pass != r.Step.Pass || !w.Path.Overlaps(key) || inPlace
		})
}

// withoutIndexes makes the step walk every item, and ask an unknown function of its key whether it is the one at the index.
func (a *abstraction) withoutIndexes(s *model.Step) {
	s.Each = slices.Clone(s.Each)
	for i, segment := range s.Each {
		item := itemVariable(s.Each, i+1)
		if segment.Items == nil || segment.Items.Index == nil || len(segment.Items.Identity) != 1 || item == nil {
			continue
		}
		isThere := function{meaning: s.Each[:i].String() + fmt.Sprint(*segment.Items.Index)}
		all := *segment.Items
		all.Index, s.Each[i].Items = nil, &all
		key := item.FindOr(all.Identity[0].Field, celast.Literal(absentArgument))
		s.When = slices.Insert(s.When, 0, *ir.NewExpr(a.callWith(isThere, key)))
	}
}

// itemVariable names the item at that depth, if an expression of the step can.
func itemVariable(each ir.Path, depth int) *celast.Node {
	switch inner := each[depth:]; {
	case len(inner) == 0:
		return celast.Ident(ir.VarItem)
	case place.FirstItem(inner) == len(inner):
		return celast.Ident(ir.VarParent)
	}
	return nil
}

// requireSteadyItems refuses a search for an item by a field that is no key, if the group writes that field.
func (a *abstraction) requireSteadyItems(found ir.Path) {
	items, list := place.FinalItems(found), a.group.KindScope.SchemaAt(place.ParentOf(found))
	if items == nil || len(items.Where) != 1 || len(items.Where[0].Field) == 0 || list == nil || slices.Contains(list.Keys, items.Where[0].Field[0]) {
		return
	}
	if slices.ContainsFunc(a.group.writes(), func(w *model.Write) bool { return w.Path.Overlaps(found) && w.WritesKeyOf(found) }) {
		a.refuse("these steps write the field by which %s is looked for", found)
	}
}

// selectsBy reports whether the place is a key by which items are selected or paired.
func (g *Group) selectsBy(path ir.Path) bool {
	for end, segment := range path {
		list := g.KindScope.SchemaAt(path[:end])
		if segment.Items != nil && end+1 < len(path) && list != nil && slices.Contains(list.Keys, path[end+1].Field) {
			return true
		}
	}
	return slices.ContainsFunc(g.Steps, func(s *model.Step) bool {
		return slices.ContainsFunc(s.Reads, func(r *model.Read) bool { return selectsBy(r, path) })
	})
}

func selectsBy(r *model.Read, path ir.Path) bool {
	if items := place.FinalItems(r.Path); items != nil && r.Shallow && r.Item == 0 {
		return slices.ContainsFunc(items.Where, func(key ir.Key) bool { return r.Path.Join(ir.Fields(key.Field...)...).Overlaps(path) })
	}
	return r.Item > 0 && r.Path.Overlaps(path)
}
