package prove

import (
	"slices"

	"github.com/google/cel-go/common/operators"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// narrowToItems replaces what is read of a list by the items that are asked for,
// if nothing else looks into it. Adding a sidecar where it is missing then does
// not depend on who adds another.
func (s scope) narrowToItems(n *celast.Node, reads []ir.Read) []ir.Read {
	tests, others := s.tests(n)
	for _, t := range tests {
		items, list := finalItems(t.path), parentOf(t.path)
		if t.root != ir.VarObject || items == nil || len(items.Where) != 1 || t.local && len(t.path) == len(s.each) {
			continue
		}
		looksCloser := func(t test) bool {
			asksForItem := len(t.path) == len(list)+1 && finalItems(t.path) != nil && len(finalItems(t.path).Where) > 0
			return overlap(t.path, list) && (t.values != nil || len(t.path) > len(list) && !asksForItem)
		}
		if slices.ContainsFunc(tests, looksCloser) || slices.ContainsFunc(others, func(term *celast.Node) bool { return s.mentions(term, list) }) {
			continue
		}
		reads = filter(reads, func(r ir.Read) bool {
			isWide := len(r.Path) == len(list) && !r.Shallow || len(r.Path) > len(list) && r.Path[len(list)].Items != nil && len(r.Path[len(list)].Items.Where) == 0
			return r.Root != ir.VarObject || r.Local != t.local || !isWide || !sameLists(list, r.Path[:len(list)])
		})
		key := t.path.Join(ir.Fields(items.Where[0].Field...)...)
		reads = append(reads, ir.Read{Root: t.root, Path: t.path, Shallow: true, Local: t.local}, ir.Read{Root: t.root, Path: key, Local: t.local})
	}
	return reads
}

// distribute turns (a + b).exists(…) into a.exists(…) || b.exists(…), and likewise
// all, where the lists cannot fail. That is how containers is written out.
func distribute(n *celast.Node) *celast.Node {
	return celast.Rewrite(n, func(part *celast.Node, _ celast.Bound) *celast.Node {
		if !part.IsCall("exists") && !part.IsCall("all") || len(part.Args) != 2 || part.Target == nil || !part.Target.IsCall(operators.Add) {
			return nil
		}
		var terms []*celast.Node
		for _, list := range summands(part.Target) {
			if !list.IsCall("orValue") {
				return nil
			}
			terms = append(terms, list.Call(part.Name, part.Args...))
		}
		if part.Name == "all" {
			return celast.And(terms...)
		}
		return celast.Or(terms...)
	})
}

func summands(n *celast.Node) []*celast.Node {
	if !n.IsCall(operators.Add) {
		return []*celast.Node{n}
	}
	return slices.Concat(summands(n.Args[0]), summands(n.Args[1]))
}

// needs reports whether computing the step's values fails unless the place is there.
func (p *prover) needs(s *step, path ir.Path) bool {
	within, found := scope{world: s.pass.world, each: s.Each}, false
	if len(s.Edits) != 1 || s.Edits[0].Value.Expr == nil || firstItem(path) > 0 {
		return false
	}
	p.parse(s.Edits[0].Value.Expr).Walk(func(part *celast.Node) bool {
		if at, ok := within.lookup(part); ok {
			found = found || at.root == ir.VarObject && at.needs >= len(path) && covers(path, at.path, 0)
			return false
		}
		// These may leave a part uncomputed.
		return !isConnective(part) && part.Binds() == nil && !part.IsCall("orValue") && !part.IsCall("or")
	})
	return found
}
