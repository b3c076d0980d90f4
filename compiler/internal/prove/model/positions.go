package model

import (
	"slices"

	"github.com/google/cel-go/common/operators"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/effects"
	"admitc.dev/admitc/compiler/internal/lists"
	"admitc.dev/admitc/compiler/internal/prove/condition"
	"admitc.dev/admitc/compiler/internal/prove/place"
	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// Appenders returns the writes that may add an item to a list that is read.
func (r *Read) Appenders() []*Write {
	return lists.Filter(r.Writers(), func(w *Write) bool {
		return w.Creates() && place.FinalItems(w.Path) != nil && len(w.Path) > max(len(w.Step.Each), r.Shared())
	})
}

// CompetesWith reports whether two mutations may add different items at one end of one list.
func (w *Write) CompetesWith(other *Write) bool {
	list := len(w.Path) - 1
	return w.Step.Rule != other.Step.Rule && w.Edit.First == other.Edit.First && place.SameLists(w.Path, other.Path) &&
		w.Path[:list].Overlaps(other.Path[:list]) && (!place.Covers(w.Path, other.Path, list) || !place.Covers(other.Path, w.Path, list)) &&
		!Exclusive(w.Step, other.Step)
}

// RivalsForFront returns, if the write adds an item to the front of its list, those of other mutations
// that may put another there, or the same at the end.
func (w *Write) RivalsForFront() []*Write {
	list := place.ParentOf(w.Path)
	if !w.Edit.First || place.FinalItems(w.Path) == nil || !w.Appends(list) {
		return nil
	}
	return lists.Filter(w.Step.Appenders(list), func(other *Write) bool {
		return w.CompetesWith(other) ||
			!other.Edit.First && !other.Restores() && other.Step.Name() != w.Step.Name() && w.Path.Overlaps(other.Path) && !Exclusive(w.Step, other.Step)
	})
}

// IsByIndex reports whether the read is that of an index in the step's path.
func (r *Read) IsByIndex() bool { return r.Expr == nil && r.Shallow && r.Use == effects.ForCondition }

// SeesPositions reports whether the step may depend on the order of a list's items through this read.
// With ownFirst, containers[0] does not: a valid Pod brings one, so none that is appended comes first.
func (r *Read) SeesPositions(ownFirst bool) bool {
	s, within := r.Step, r.scope()
	if r.IsByIndex() {
		return !ownFirst || *s.Each[len(r.Path)-1].Items.Index != 0 || !s.keepsOwnContainers(place.ParentOf(r.Path))
	}
	found := slices.ContainsFunc(s.AllWrites, func(w *Write) bool {
		return !w.Stub && w.mayWriteList(w.Value, w.Path, r.Expr) ||
			(w.Edit.Op == ir.AddAll || w.Edit.Op == ir.Merge) && slices.Contains(w.Edit.Value.Exprs(), r.Expr)
	})
	condition.SyntaxOf(r.Expr).Walk(func(n *celast.Node) bool {
		if _, isField := n.Field(); n.Kind == celast.IndexKind && !isField {
			at, isPlace := within.Lookup(n.Target)
			isOwn := ownFirst && isPlace && n.Args[0].Value == int64(0) && s.keepsOwnContainers(at.Path)
			found = found || mayBeOrdered(within, n.Target) && !isOwn
		} else if n.Kind == celast.CallKind {
			found = found || callSeesPositions(within, n)
		}
		return !found
	})
	return found
}

func callSeesPositions(s condition.Scope, n *celast.Node) bool {
	switch {
	case n.IsCall(operators.Equals), n.IsCall(operators.NotEquals):
		return mayHoldList(s, n.Args[0]) && mayHoldList(s, n.Args[1])
	case n.IsCall(operators.In), slices.Contains([]string{"contains", "intersects", "equivalent"}, n.Name) && len(n.Args) == 2:
		// These compare the items of their operands, which may be lists in turn.
		return mayHoldInnerList(s, n.Args[1]) && (n.IsCall(operators.In) && mayHoldList(s, n.Args[0]) || !n.IsCall(operators.In) && mayHoldInnerList(s, n.Args[0]))
	case n.IsCall("format") && len(n.Args) == 1:
		return slices.ContainsFunc(n.Args[0].Args, func(n *celast.Node) bool { return mayHoldList(s, n) }) || n.Args[0].Kind != celast.ListKind
	case celast.IgnoresOrder(n):
		return false
	}
	return n.Target == nil || mayBeOrdered(s, n.Target)
}

// mayHoldInnerList reports whether an item of the value may be, or hold, a list.
func mayHoldInnerList(s condition.Scope, n *celast.Node) bool {
	if at, ok := s.Lookup(n); ok {
		kind := s.TypeOf(at)
		return kind != kube.Map && !place.IsScalarType(s.TypeOf(condition.Lookup{Root: at.Root, Path: at.Path.Join(effects.EveryItem)}))
	}
	return n.Kind != celast.MapKind && !n.IsCall("split") && (n.Kind != celast.ListKind || slices.ContainsFunc(n.Args, func(n *celast.Node) bool { return mayHoldList(s, n) }))
}

// mayWriteList reports whether the expression's result goes where a list may be.
func (w *Write) mayWriteList(value ir.Value, path ir.Path, expr *ir.Expr) bool {
	for name, field := range value.Map {
		if w.mayWriteList(field, path.Join(ir.Segment{Field: name}), expr) {
			return true
		}
	}
	return value.Expr == expr && !place.IsScalarType(w.Step.KindScope().TypeAt(path)) ||
		slices.ContainsFunc(value.List, func(item ir.Value) bool { return w.mayWriteList(item, path.Join(effects.EveryItem), expr) })
}

// mayBeOrdered reports whether the value may be a list with items in the object's order.
func mayBeOrdered(s condition.Scope, n *celast.Node) bool {
	if at, ok := s.Lookup(n); ok {
		return at.Root == ir.VarObject && (s.TypeOf(at) == kube.List || s.TypeOf(at) == kube.Any)
	}
	if n.IsCall("map") || n.IsCall("filter") {
		return mayBeOrdered(s, n.Target)
	}
	return n.Kind != celast.LiteralKind && n.Kind != celast.ListKind && n.Kind != celast.MapKind && !n.IsCall("split")
}

// mayHoldList reports whether the value may be, or hold, a list of two items or more.
func mayHoldList(s condition.Scope, n *celast.Node) bool {
	if at, ok := s.Lookup(n); ok {
		return !place.IsScalarType(s.TypeOf(at))
	}
	switch n.Kind {
	case celast.LiteralKind:
		return false
	case celast.ListKind:
		return len(n.Args) > 1 || slices.ContainsFunc(n.Args, func(n *celast.Node) bool { return mayHoldList(s, n) })
	}
	return !n.IsCall("size")
}

// keepsOwnContainers reports whether the list is a pod's containers, of which no step takes any away.
func (s *Step) keepsOwnContainers(list ir.Path) bool {
	pod := s.KindScope().Kind.PodPath
	return pod != nil && place.SameLists(list, ir.Fields(pod...).Join(ir.Fields("spec", "containers")...)) &&
		!slices.ContainsFunc(s.Meeting(list, false), func(w *Write) bool {
			return w.Resets() && len(w.Path) <= len(list) || w.Verb == effects.Removes && len(w.Path) == len(list)+1
		})
}

// MissesAppended reports whether the step walks only a pod's first container, and w appends one where its key is missing.
func (s *Step) MissesAppended(w *Write) bool {
	depth := len(w.Path)
	if len(s.Each) < depth || s.Each[depth-1].Items == nil || s.Each[depth-1].Items.Index == nil {
		return false
	}
	return *s.Each[depth-1].Items.Index == 0 && w.Verb == effects.Fills && !w.Edit.First && !w.Restores() && s.keepsOwnContainers(place.ParentOf(w.Path))
}
