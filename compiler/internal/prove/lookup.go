package prove

import (
	"cmp"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// scope gives the names in an expression their places.
type scope struct {
	world *world
	each  ir.Path
}

// lookup is an expression that only walks to one place.
type lookup struct {
	root string
	path ir.Path
	// needs is how much of the path must exist for the expression not to fail.
	needs int
	// optional is set where the result is an optional, and fallback where orValue follows.
	optional bool
	fallback any
	local    bool
}

func (p *prover) parse(expr *ir.Expr) *celast.Node {
	node, known := p.syntax[expr.Source]
	if !known {
		node = distribute(cmp.Or(expr.Tree(), celast.Call("unparsed"))) // of which nothing will be known
		p.syntax[expr.Source] = node
	}
	return node
}

func (s scope) lookup(n *celast.Node) (lookup, bool) {
	if n.Kind == celast.IdentKind {
		return s.variable(n.Name)
	}
	if n.IsCall("dyn") && len(n.Args) == 1 {
		return s.lookup(n.Args[0])
	}
	if n.Target == nil {
		return lookup{}, false
	}
	at, ok := s.lookup(n.Target)
	if name, isField := n.Field(); ok && isField && (at.fallback == nil || isZero(at.fallback)) {
		return at.field(name, n.Optional), name != ir.Any
	}
	switch {
	case ok && at.optional && n.IsCall("value"):
		at.optional, at.needs = false, len(at.path)
	case ok && at.optional && n.IsCall("orValue"):
		at.optional = false
		at.fallback, ok = constant(n.Args[0])
	default:
		ok = false
	}
	return at, ok
}

// lookups returns the outermost lookups in an expression. All that it reads lies in their places.
func (s scope) lookups(n *celast.Node) []lookup {
	var found []lookup
	n.Walk(func(part *celast.Node) bool {
		at, ok := s.lookup(part)
		if ok {
			found = append(found, at)
		}
		return !ok
	})
	return found
}

func (s scope) variable(name string) (lookup, bool) {
	each := s.each
	switch name {
	case ir.VarObject, ir.VarOldObject, ir.VarRequest, ir.VarNamespace:
		return lookup{root: name}, true
	case ir.VarParent:
		for each = parentOf(each); len(each) > 0 && finalItems(each) == nil; {
			each = parentOf(each)
		}
	case ir.VarItem:
	default:
		return lookup{}, false
	}
	return lookup{root: ir.VarObject, path: each, needs: len(each), local: true}, len(each) > 0
}

func (l lookup) field(name string, optional bool) lookup {
	l.path, l.fallback = l.path.Join(ir.Segment{Field: name}), nil
	if l.optional = l.optional || optional; !l.optional {
		l.needs = len(l.path)
	}
	return l
}

// constant returns the value of a scalar literal, a list of them, or {}.
func constant(n *celast.Node) (any, bool) {
	switch {
	case n.IsCall("dyn") && len(n.Args) == 1:
		return constant(n.Args[0])
	case n.Kind == celast.MapKind:
		return map[string]any{}, len(n.Args) == 0
	case n.Kind == celast.ListKind:
		items := make([]any, len(n.Args))
		for i, arg := range n.Args {
			if items[i], _ = constant(arg); !isScalar(items[i]) {
				return nil, false
			}
		}
		return items, true
	}
	return n.Value, n.Kind == celast.LiteralKind && isScalar(n.Value)
}

func isScalar(value any) bool {
	switch value.(type) {
	case string, bool, int64:
		return true
	}
	return false
}
