package condition

import (
	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/internal/prove/place"
	"admitc.dev/admitc/compiler/internal/prove/sample"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// Scope gives the names in an expression their places.
type Scope struct {
	Of   place.Schema
	Each ir.Path
}

// Lookup is an expression that only walks to one place.
type Lookup struct {
	Root string
	Path ir.Path
	// Needs is how much of the path must exist for the expression not to fail.
	Needs int
	// Optional is set where the result is an optional, and fallback where orValue follows.
	Optional bool
	Fallback any
	// Local is set for a place in an item that is being walked, and item is the length of the path to that.
	Local     bool
	ItemDepth int
}

func (s Scope) Lookup(n *celast.Node) (Lookup, bool) {
	if n.Kind == celast.IdentKind {
		return s.variable(n.Name)
	}
	if n.IsCall("dyn") && len(n.Args) == 1 {
		return s.Lookup(n.Args[0])
	}
	if n.Target == nil {
		return Lookup{}, false
	}
	at, ok := s.Lookup(n.Target)
	if name, isField := n.Field(); ok && isField && (at.Fallback == nil || sample.IsZero(at.Fallback)) {
		return at.field(name, n.Optional), name != ir.Any
	}
	switch {
	case ok && at.Optional && n.IsCall("value"):
		at.Optional, at.Needs = false, len(at.Path)
	case ok && at.Optional && n.IsCall("orValue"):
		at.Optional = false
		at.Fallback, ok = Constant(n.Args[0])
	default:
		ok = false
	}
	return at, ok
}

// Lookups returns the outermost lookups in an expression. All that it reads lies in their places.
func (s Scope) Lookups(n *celast.Node) []Lookup {
	var found []Lookup
	n.Walk(func(part *celast.Node) bool {
		at, ok := s.Lookup(part)
		if ok {
			found = append(found, at)
		}
		return !ok
	})
	return found
}

func (s Scope) variable(name string) (Lookup, bool) {
	each := s.Each
	switch name {
	case ir.VarObject, ir.VarOldObject, ir.VarRequest, ir.VarNamespace:
		return Lookup{Root: name}, true
	case ir.VarParent:
		for each = place.ParentOf(each); len(each) > 0 && place.FinalItems(each) == nil; {
			each = place.ParentOf(each)
		}
	case ir.VarItem:
	default:
		return Lookup{}, false
	}
	return Lookup{Root: ir.VarObject, Path: each, Needs: len(each), Local: true, ItemDepth: len(each)}, len(each) > 0
}

func (l Lookup) field(name string, optional bool) Lookup {
	l.Path, l.Fallback = l.Path.Join(ir.Segment{Field: name}), nil
	if l.Optional = l.Optional || optional; !l.Optional {
		l.Needs = len(l.Path)
	}
	return l
}

// Constant returns the value of a scalar literal, a list of them, or {}.
func Constant(n *celast.Node) (any, bool) {
	switch {
	case n.IsCall("dyn") && len(n.Args) == 1:
		return Constant(n.Args[0])
	case n.Kind == celast.MapKind:
		return map[string]any{}, len(n.Args) == 0
	case n.Kind == celast.ListKind:
		items := make([]any, len(n.Args))
		for i, arg := range n.Args {
			if items[i], _ = Constant(arg); !sample.IsScalar(items[i]) {
				return nil, false
			}
		}
		return items, true
	}
	return n.Value, n.Kind == celast.LiteralKind && sample.IsScalar(n.Value)
}

// subject is equal for lookups of one place, or of one place in an item of one list.
func (l Lookup) subject() string {
	return l.Root + "." + ir.Fields(l.Path[:l.ItemDepth].Pattern()...).Join(l.Path[l.ItemDepth:]...).String()
}

// IsList reports whether the expression is the object's list at the path, or an empty one in its place.
func (s Scope) IsList(n *celast.Node, path ir.Path) bool {
	at, ok := s.Lookup(n)
	return ok && at.Root == ir.VarObject && !at.Local && place.SameLists(at.Path, path) && (at.Fallback == nil || sample.IsZero(at.Fallback))
}

func UsesOnly(n *celast.Node, name string) bool {
	names := n.FreeNames()
	return len(names) == 1 && names[name]
}
