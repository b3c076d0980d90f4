package condition

import (
	"slices"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/internal/lists"
	"admitc.dev/admitc/compiler/internal/prove/place"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// narrowToItems replaces what is read of a list by the items that are asked for,
// if nothing else looks into it. Adding a sidecar where it is missing then does
// not depend on who adds another.
func (s Scope) narrowToItems(n *celast.Node, reads []ir.Read) []ir.Read {
	tests, others := s.Tests(n)
	for _, t := range tests {
		items, list := place.FinalItems(t.Path), place.ParentOf(t.Path)
		if t.Root != ir.VarObject || items == nil || len(items.Where) != 1 || t.Local && len(t.Path) == len(s.Each) {
			continue
		}
		looksCloser := func(t test) bool {
			asksForItem := len(t.Path) == len(list)+1 && place.FinalItems(t.Path) != nil && len(place.FinalItems(t.Path).Where) > 0
			return t.Path.Overlaps(list) && (t.Values != nil || len(t.Path) > len(list) && !asksForItem)
		}
		if slices.ContainsFunc(tests, looksCloser) || slices.ContainsFunc(others, func(term *celast.Node) bool { return s.Mentions(term, list) }) {
			continue
		}
		reads = lists.Filter(reads, func(r ir.Read) bool {
			isWide := len(r.Path) == len(list) && !r.Shallow || len(r.Path) > len(list) && r.Path[len(list)].Items != nil && len(r.Path[len(list)].Items.Where) == 0
			return r.Root != ir.VarObject || r.Local != t.Local || !isWide || !place.SameLists(list, r.Path[:len(list)])
		})
		key := t.Path.Join(ir.Fields(items.Where[0].Field...)...)
		reads = append(reads, ir.Read{Root: t.Root, Path: t.Path, Shallow: true, Local: t.Local}, ir.Read{Root: t.Root, Path: key, Local: t.Local})
	}
	return reads
}
