package condition

import (
	"slices"

	"github.com/google/cel-go/common/operators"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/internal/lists"
	"admitc.dev/admitc/compiler/internal/prove/place"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// ReadsOf returns what an expression depends on. The has(m) in has(m) && "k" in m
// is left out, or it would tie the expression to every writer of m's other keys.
func (s Scope) ReadsOf(expr *ir.Expr) []ir.Read {
	n := SyntaxOf(expr)
	return lists.Filter(s.narrowToItems(n, expr.Reads), func(r ir.Read) bool {
		if !r.Shallow || r.Root != ir.VarObject || place.FinalItems(r.Path) != nil || !readsBelow(expr.Reads, r.Path) {
			return true
		}
		return celast.Print(s.Supposing(n, r.Path, false)) != celast.Print(s.Supposing(n, r.Path, true)) ||
			s.Mentions(s.Supposing(n, r.Path, true), r.Path)
	})
}

func readsBelow(reads []ir.Read, path ir.Path) bool {
	return slices.ContainsFunc(reads, func(r ir.Read) bool { return len(r.Path) > len(path) && r.Path.Overlaps(path) })
}

// Mentions reports whether the expression may still look at the path.
func (s Scope) Mentions(n *celast.Node, path ir.Path) bool {
	// "k" in m looks at one entry, and not at all of m.
	n = celast.Rewrite(n, func(part *celast.Node, _ celast.Bound) *celast.Node {
		if t, ok := s.Test(part); ok && !t.Path.Overlaps(path) {
			return celast.Literal(true)
		}
		return nil
	})
	return slices.ContainsFunc(s.Lookups(n), func(at Lookup) bool { return at.Root == ir.VarObject && at.Path.Overlaps(path) })
}

// Supposing simplifies an expression for an object in which the map at the path
// is absent, or else present and empty.
func (s Scope) Supposing(n *celast.Node, path ir.Path, present bool) *celast.Node {
	existing := len(path) - 1
	if present {
		existing++
	}
	inside := func(at Lookup) bool {
		return at.Root == ir.VarObject && at.Needs <= existing && len(at.Path) >= len(path) && place.SameLists(path, at.Path[:len(path)])
	}
	return celast.Rewrite(n, func(part *celast.Node, bound celast.Bound) *celast.Node {
		if len(bound) > 0 {
			return part
		}
		if at, ok := s.Lookup(part); ok && inside(at) && len(at.Path) > len(path) && at.Fallback != nil {
			return celast.Literal(at.Fallback)
		}
		if t, ok := s.Test(part); ok && inside(t.Lookup) {
			if present && len(t.Path) == len(path) {
				return celast.Literal(t.Holds(map[string]any{}))
			}
			return celast.Literal(t.Holds(nil))
		}
		if !IsConnective(part) {
			return nil
		}
		terms := make([]*celast.Node, len(part.Args))
		for i, term := range part.Args {
			terms[i] = s.Supposing(term, path, present)
		}
		return connect(part.Name, terms)
	})
}

func connect(operator string, terms []*celast.Node) *celast.Node {
	switch operator {
	case operators.LogicalAnd:
		return celast.And(terms...)
	case operators.LogicalOr:
		return celast.Or(terms...)
	case operators.LogicalNot:
		return celast.Not(terms[0])
	}
	return celast.If(terms[0], terms[1], terms[2])
}
