package enumerate

import (
	"slices"

	"github.com/google/cel-go/common/operators"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/effects"
	"admitc.dev/admitc/compiler/internal/lists"
	"admitc.dev/admitc/compiler/internal/prove/condition"
	"admitc.dev/admitc/compiler/internal/prove/model"
	"admitc.dev/admitc/compiler/internal/prove/place"
	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// link is places that are copied to each other, or compared.
type link struct {
	places   []ir.Path
	compares bool
}

// linkedPlace returns the place of a scalar that can be compared or copied as it is.
func linkedPlace(n *celast.Node, within condition.Scope) (condition.Lookup, bool) {
	at, ok := within.Lookup(n)
	schema := within.Of.SchemaAt(at.Path)
	isPlain := slices.Contains([]kube.Type{kube.Int, kube.Quantity, kube.Any}, place.TypeOf(schema)) || isPlainText(schema)
	return at, ok && at.Root == ir.VarObject && isPlain && !at.Optional &&
		place.FirstItem(at.Path[at.ItemDepth:]) == 0 && (!at.Local || at.ItemDepth == len(within.Each))
}

// linksCopy reports whether the value is kept as a copy of a place, or else a constant.
func (a *abstraction) linksCopy(n *celast.Node, target ir.Path, within condition.Scope) bool {
	source, ok := linkedPlace(n, within)
	isItself := source.Path.String() == target.String() && (source.Local || place.FirstItem(target) == 0)
	if !ok || !isItself && !a.link(source.Path, target, false) {
		return false
	}
	if source.Fallback != nil {
		a.mayWrite(target, source.Fallback)
	}
	// Without the map that it needs, the expression fails.
	if needed := source.Path[:min(source.Needs, len(source.Path))]; len(needed) < len(source.Path) && a.group.KindScope.MayLack(needed) {
		a.cells = append(a.cells, cell{path: needed})
	}
	return true
}

func (a *abstraction) mayWrite(path ir.Path, constant any) {
	a.isRefined, a.cells, a.written = true, append(a.cells, cell{path: path, values: []any{constant}}), append(a.written, constant)
}

// linksDefault reports whether the default is kept as a copy of one map's entries to another.
func (a *abstraction) linksDefault(written *model.ServerWrite) bool {
	ks := a.group.KindScope
	target, source := mapOf(written.At), mapOf(ks.PathOf(written.From[0]))
	if !a.exact || len(written.From) > 1 || written.Value != nil || written.Always || written.Overwrites || written.Only != nil ||
		ks.TypeAt(target) != kube.Map || ks.TypeAt(source) != kube.Map {
		return false
	}
	a.isRefined, a.copies = true, append(a.copies, written)
	// The cases have only the entries that the steps name, so no write may replace just one of the maps.
	return lists.All(a.group.writes(), func(w *model.Write) bool {
		replaces := func(whole ir.Path) bool { return len(mapOf(w.Path)) <= len(whole) && w.Path.Overlaps(whole) }
		return replaces(target) == replaces(source)
	})
}

func mapOf(entries ir.Path) ir.Path {
	if entries[len(entries)-1] == effects.AnyField {
		return place.ParentOf(entries)
	}
	return entries
}

// copiedEntries links both places of each entry that has a cell in one of the two maps of a default.
func (v *Survey) copiedEntries(copies []*model.ServerWrite) (linked []link) {
	cells := v.object
	for _, written := range copies {
		both := []ir.Path{mapOf(written.At), mapOf(v.KindScope.PathOf(written.From[0]))}
		for _, c := range cells {
			if !slices.ContainsFunc(both, func(whole ir.Path) bool { return len(c.path) == len(whole)+1 && c.path.Overlaps(whole) }) {
				continue
			}
			key := c.path[len(c.path)-1]
			linked = append(linked, link{places: []ir.Path{withItemsOf(c.path, both[0]).Join(key), withItemsOf(c.path, both[1]).Join(key)}})
		}
		if written.At[len(written.At)-1] != effects.AnyField { // it is made only if there is no entry at all
			v.add(ir.VarObject, both[0])
		}
	}
	return linked
}

// withItemsOf gives a path of the server's the selectors of another.
func withItemsOf(other, path ir.Path) ir.Path {
	path = slices.Clone(path)
	for i := 0; i < min(len(path), len(other)) && !path[i].Excludes(other[i]); i++ {
		path[i] = other[i]
	}
	return path
}

// linksComparison reports whether the term is kept as a comparison of two places.
func (a *abstraction) linksComparison(term *celast.Node, within condition.Scope) bool {
	var left, right *celast.Node
	wanted := []kube.Type{kube.Int, kube.Any}
	switch {
	case !a.exact || term.Kind != celast.CallKind:
		return false
	case term.IsCall(operators.Equals), term.IsCall(operators.NotEquals):
		left, right, wanted = term.Args[0], term.Args[1], []kube.Type{kube.Int, kube.String, kube.Any}
	case condition.Signs[term.Name] != nil:
		left, right = term.Args[0], term.Args[1]
	case condition.QuantitySigns[term.Name] != nil && term.Target.IsCall("quantity") && term.Args[0].IsCall("quantity"):
		left, right, wanted = term.Target.Args[0], term.Args[0].Args[0], []kube.Type{kube.Quantity}
	default:
		return false
	}
	x, isPlace := linkedPlace(left, within)
	y, isOtherPlace := linkedPlace(right, within)
	return isPlace && isOtherPlace && x.Fallback == nil && y.Fallback == nil && slices.Contains(wanted, within.Of.TypeAt(x.Path)) && a.link(x.Path, y.Path, true)
}

func (a *abstraction) link(x, y ir.Path, compares bool) bool {
	ks := a.group.KindScope
	if ks.TypeAt(x) != ks.TypeAt(y) || !a.group.mayLink(x) || !a.group.mayLink(y) {
		return false
	}
	a.isRefined, a.linked = true, append(a.linked, link{[]ir.Path{x, y}, compares})
	return true
}

// mayLink reports whether the place is no key and, if it has no schema, is only used as a whole and only given whole numbers.
func (g *Group) mayLink(path ir.Path) bool {
	return !g.selectsBy(path) && (g.KindScope.TypeAt(path) != kube.Any || lists.All(g.Steps, func(s *model.Step) bool {
		return lists.All(s.Reads, func(r *model.Read) bool { return len(r.Path) <= len(path) || !r.Path.Overlaps(path) }) &&
			lists.All(s.AllWrites, func(w *model.Write) bool {
				_, isNumber := w.Value.Const.(int64)
				return !w.Path.Overlaps(path) || len(w.Path) == len(path) && (isNumber || w.Value.IsOpaque())
			})
	}))
}
