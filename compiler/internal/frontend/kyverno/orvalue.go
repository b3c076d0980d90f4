package kyverno

import (
	"admitc.dev/admitc/compiler/celast"
)

// lenientOrValue makes x.f.orValue(d) give x.f where that is no optional. Older releases of CEL did
// so, and policies in Kyverno's library rely on it, while a newer API server would fail.
func lenientOrValue(n *celast.Node) *celast.Node {
	n = n.MapParts(lenientOrValue, lenientOrValue)
	if !n.IsCall("orValue") || len(n.Args) != 1 || n.Target == nil || n.Target.Kind != celast.SelectKind {
		return n
	}
	root := n.Target
	for root.Kind == celast.SelectKind && !root.Optional {
		root = root.Target
	}
	switch {
	case root.Kind != celast.IdentKind, root.IsIdent("variables") && n.Target.Target == root:
		return n
	case root.IsIdent("object"), root.IsIdent("oldObject"):
		return n.Target
	}
	// A variable may hold an optional, which selection passes on.
	return celast.Snippet("type(dyn(_0)) == type(optional.none()) ? dyn(_0).orValue(dyn(_1)) : dyn(_0)", n.Target, n.Args[0])
}
