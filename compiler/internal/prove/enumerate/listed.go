package enumerate

import (
	"slices"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/effects"
	"admitc.dev/admitc/compiler/internal/lists"
	"admitc.dev/admitc/compiler/internal/prove/model"
	"admitc.dev/admitc/compiler/internal/prove/place"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// listed returns what a read sees of a list in a case, or nil if that may not show each change. It can
// only where the group adds and removes items by constant keys, since the cases have those items.
func (a *abstraction) listed(r *model.Read, within reader) *celast.Node {
	list, walked := r.Read.Read, 0
	if r.Local {
		walked = min(len(within.Each), len(r.Path))
	}
	if item := place.FirstItem(r.Path[walked:]); item > 0 {
		list.Path = r.Path[:walked+item-1]
	}
	from, fields := route(within.Scope, list)
	depth, changers := len(list.Path)+1, a.group.changers(r)
	if from == nil || len(changers) == 0 || !lists.All(changers, func(w *model.Write) bool { return isByConstantKeys(w, depth) }) {
		return nil
	}
	seesCount := r.Shallow && len(r.Path) == depth
	seesKey := len(r.Path) > depth && lists.All(changers, func(w *model.Write) bool {
		keys := w.Path[depth-1].Items.Where
		return len(keys) == 1 && slices.Equal(keys[0].Field, r.Path[depth:].Pattern())
	})
	// A case has one item for each key, and few others. So it could come back to what it was where a request does not.
	isOneWay := lists.All(changers, func(w *model.Write) bool {
		return w.Creates() == changers[0].Creates() && !w.Restores() && (w.Verb != effects.Sets || seesCount || seesKey)
	})
	hasNoRepeats := within.Of.HoldsContainers(list.Path) && (seesCount || seesKey && !r.SeesPositions(false))
	if !isOneWay && !hasNoRepeats || a.group.isDefaulted(r) && !seesCount {
		return nil
	}
	a.searched = append(a.searched, list.Path.Join(effects.EveryItem))
	items := celast.Dyn(from.FindOr(fields, celast.Dyn(celast.List())))
	switch item := celast.Ident("e"); {
	case seesCount && (hasNoRepeats || changers[0].Creates()): // a removal may take several items with one key
		return items.Call("size")
	case seesKey:
		return items.Call("map", item, item.FindOr(r.Path[depth:].Pattern(), celast.Dyn(celast.Literal(absentArgument))))
	}
	return items
}

// isByConstantKeys reports whether the write is of whole items at that depth, of which it looks at nothing but constant keys.
func isByConstantKeys(w *model.Write, depth int) bool {
	items := place.FinalItems(w.Path)
	return len(w.Path) == depth && items != nil && len(items.Where) > 0 && items.Index == nil &&
		(len(w.Step.Each) < depth || w.Step.IsUnconditional()) && lists.All(items.Where, func(key ir.Key) bool { return key.Value.IsConst() })
}
