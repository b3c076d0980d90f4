// Package place compares paths into an object, and looks up their schemas.
package place

import (
	"maps"
	"slices"

	"admitc.dev/admitc/compiler/effects"
	"admitc.dev/admitc/compiler/runtime/ir"
)

func MaySelect(items *ir.Items, item ir.Value) bool {
	return !slices.ContainsFunc(items.Where, func(key ir.Key) bool { return !key.MayHold(item) })
}

// SameKeyFields reports whether the selectors look at the same fields, so that
// they select either the same items or none in common.
func SameKeyFields(a, b *ir.Items) bool {
	return len(a.Where) == len(b.Where) && !slices.ContainsFunc(a.Where, func(x ir.Key) bool {
		return !slices.ContainsFunc(b.Where, func(y ir.Key) bool { return slices.Equal(x.Field, y.Field) })
	})
}

// SelectsAllOf reports whether outer selects every item that inner does.
func SelectsAllOf(outer, inner *ir.Items) bool {
	sameIndex := outer.Index == nil || inner.Index != nil && *inner.Index == *outer.Index
	return sameIndex && (inner.OnlyNew || !outer.OnlyNew) && !slices.ContainsFunc(outer.Where, func(x ir.Key) bool {
		return !slices.ContainsFunc(inner.Where, func(y ir.Key) bool {
			return slices.Equal(x.Field, y.Field) && x.Value.IsConst() && Same(x.Value, y.Value)
		})
	})
}

// Covers reports whether all that inner reaches lies in what outer does. Their
// first shared segments are taken to lead to one item.
func Covers(outer, inner ir.Path, shared int) bool {
	if len(outer) > len(inner) {
		return false
	}
	for i, segment := range outer {
		switch other := inner[i]; {
		case segment.Items == nil || other.Items == nil:
			if segment != other || segment == effects.AnyField {
				return false
			}
		case i >= shared && !SelectsAllOf(segment.Items, other.Items):
			return false
		}
	}
	return true
}

func SameLists(a, b ir.Path) bool { return len(a) == len(b) && Covers(a, b, len(a)) }

// FinalItems returns the selector that the path ends in, if it does.
func FinalItems(path ir.Path) *ir.Items {
	if len(path) == 0 {
		return nil
	}
	return path[len(path)-1].Items
}

func ParentOf(path ir.Path) ir.Path { return path[:max(len(path)-1, 0)] }

// FirstItem returns the length of the path to its outermost list item, or 0.
func FirstItem(path ir.Path) int {
	return slices.IndexFunc(path, func(s ir.Segment) bool { return s.Items != nil }) + 1
}

func Deeper(a, b ir.Path) ir.Path {
	if len(b) > len(a) {
		return b
	}
	return a
}

var (
	LabelsPath = ir.Fields("metadata", "labels")
	NamePath   = ir.Fields("metadata", "name")
)

func IsNamespaceName(root string, path ir.Path) bool {
	switch root {
	case ir.VarRequest:
		return SameLists(path, ir.Fields("namespace"))
	case ir.VarNamespace:
		return SameLists(path, NamePath) || SameLists(path, effects.Label(NamespaceNameLabel))
	}
	return SameLists(path, ir.Fields("metadata", "namespace"))
}

const NamespaceNameLabel = "kubernetes.io/metadata.name"

// Same reports whether the values are sure to be equal, for one item of one object.
func Same(a, b ir.Value) bool {
	switch {
	case a.Expr != nil && b.Expr != nil:
		return a.Expr.Source != "" && a.Expr.Source == b.Expr.Source
	case a.Lookup != nil && b.Lookup != nil:
		x, y := a.Lookup, b.Lookup
		return x.Provider == y.Provider && x.Key.Source == y.Key.Source && x.OnFailure == y.OnFailure && x.Default == y.Default
	case a.Map != nil && b.Map != nil:
		return maps.EqualFunc(a.Map, b.Map, Same)
	case a.List != nil && b.List != nil:
		return slices.EqualFunc(a.List, b.List, Same)
	}
	return a.IsConst() && ir.Equal(a.Const, b.Const)
}
