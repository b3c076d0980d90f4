package prove

import (
	"slices"

	"github.com/google/cel-go/common/operators"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// readsOf returns what an expression depends on. The has(m) in has(m) && "k" in m
// is left out, or it would tie the expression to every writer of m's other keys.
func (p *prover) readsOf(expr *ir.Expr, within scope) []ir.Read {
	if expr == nil {
		return nil
	}
	return filter(expr.Reads, func(r ir.Read) bool {
		if !r.Shallow || r.Root != ir.VarObject || finalItems(r.Path) != nil || !readsBelow(expr.Reads, r.Path) {
			return true
		}
		n := p.parse(expr)
		return celast.Print(within.supposing(n, r.Path, false)) != celast.Print(within.supposing(n, r.Path, true)) ||
			within.mentions(within.supposing(n, r.Path, true), r.Path)
	})
}

func readsBelow(reads []ir.Read, path ir.Path) bool {
	return slices.ContainsFunc(reads, func(r ir.Read) bool { return len(r.Path) > len(path) && overlap(r.Path, path) })
}

// mentions reports whether the expression may still look at the path. A macro
// may reach it by another name.
func (s scope) mentions(n *celast.Node, path ir.Path) bool {
	found := false
	n.Walk(func(part *celast.Node) bool {
		at, isLookup := s.lookup(part)
		if t, isTest := s.test(part); isTest {
			at, isLookup = t.lookup, true
		}
		found = found || isLookup && at.root == ir.VarObject && overlap(at.path, path)
		return !isLookup
	})
	return found
}

// supposing simplifies an expression for an object in which the map at the path
// is absent, or else present and empty.
func (s scope) supposing(n *celast.Node, path ir.Path, present bool) *celast.Node {
	existing := len(path) - 1
	if present {
		existing++
	}
	inside := func(at lookup) bool {
		return at.root == ir.VarObject && at.needs <= existing && len(at.path) >= len(path) && sameLists(path, at.path[:len(path)])
	}
	return celast.Rewrite(n, func(part *celast.Node, bound celast.Bound) *celast.Node {
		if len(bound) > 0 {
			return part
		}
		if at, ok := s.lookup(part); ok && inside(at) && len(at.path) > len(path) && at.fallback != nil {
			return celast.Literal(at.fallback)
		}
		if t, ok := s.test(part); ok && inside(t.lookup) {
			if present && len(t.path) == len(path) {
				return celast.Literal(t.holds(map[string]any{}))
			}
			return celast.Literal(t.holds(nil))
		}
		if !isConnective(part) {
			return nil
		}
		terms := make([]*celast.Node, len(part.Args))
		for i, term := range part.Args {
			terms[i] = s.supposing(term, path, present)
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
