package model

import (
	"slices"

	"github.com/google/cel-go/common/operators"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/internal/lists"
	"admitc.dev/admitc/compiler/internal/prove/condition"
	"admitc.dev/admitc/compiler/internal/prove/place"
	"admitc.dev/admitc/compiler/internal/prove/sample"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// NeededParents returns the maps in which a step looks for an entry that may be missing.
func (s *Step) NeededParents() []ir.Path {
	var parents []ir.Path
	within := s.Scope()
	for _, expr := range lists.Filter(s.AllExprs(), func(expr *ir.Expr) bool { return !expr.Total }) {
		condition.SyntaxOf(expr).Walk(func(part *celast.Node) bool {
			at, ok := within.Lookup(part)
			if t, isTest := within.Test(part); isTest {
				at, ok = t.Lookup, true
			}
			if ok && at.Root == ir.VarObject && at.Needs < len(at.Path) && s.KindScope().MayLack(at.Path[:at.Needs]) &&
				!isLiteral(within.Supposing(condition.SyntaxOf(expr), at.Path[:at.Needs], false)) {
				parents = append(parents, at.Path[:at.Needs])
			}
			return !ok
		})
	}
	return parents
}

// MayNeed reports whether an expression of the step may fail where the place is absent.
func (s *Step) MayNeed(path ir.Path) bool {
	within := s.Scope()
	return slices.ContainsFunc(s.AllExprs(), func(expr *ir.Expr) bool {
		found := false
		condition.SyntaxOf(expr).Walk(func(part *celast.Node) bool {
			at, ok := within.Lookup(part)
			found = found || ok && at.Root == ir.VarObject && at.Needs >= len(path) && at.Path.Overlaps(path)
			return !ok
		})
		return found && !isLiteral(within.Supposing(condition.SyntaxOf(expr), path, false))
	})
}

func isLiteral(n *celast.Node) bool { return n.Kind == celast.LiteralKind }

// MayLack reports whether an object can be without the map once the server has decoded it.
func (ks *KindScope) MayLack(path ir.Path) bool {
	if ks.bare == nil {
		ks.bare = ks.Stored(sample.Object{"metadata": sample.Object{"name": "example"}})
	}
	return place.FinalItems(path) == nil && ir.Value{Const: ks.bare}.Part(path.Pattern()...).IsAbsent()
}

// failsWithout reports whether computing the step's values fails unless the place is there.
func (s *Step) failsWithout(path ir.Path) bool {
	within, found := s.Scope(), false
	if len(s.Edits) != 1 || s.Edits[0].Value.Expr == nil || place.FirstItem(path) > 0 {
		return false
	}
	condition.SyntaxOf(s.Edits[0].Value.Expr).Walk(func(part *celast.Node) bool {
		if part.IsCall(operators.Has) {
			part = part.Args[0].Target // only what it looks into must be there
		}
		if at, ok := within.Lookup(part); ok {
			found = found || at.Root == ir.VarObject && at.Needs >= len(path) && place.Covers(path, at.Path, 0)
			return false
		}
		// These may leave a part uncomputed.
		return !condition.IsConnective(part) && part.Binds() == nil && !part.IsCall("orValue") && !part.IsCall("or")
	})
	return found
}

// MayFail reports whether the step can deny a request, by its guard, an expression or a lookup.
func (s *Step) MayFail() bool {
	return s.Guarded || slices.ContainsFunc(s.AllExprs(), func(expr *ir.Expr) bool { return !expr.Total }) ||
		slices.ContainsFunc(s.Lookups(), func(l *ir.Lookup) bool { return l.OnFailure == ir.LookupFail })
}
