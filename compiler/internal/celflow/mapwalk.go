package celflow

import (
	"maps"
	"slices"

	"github.com/google/cel-go/common/operators"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/celast/celopt"
	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// noteMapWalk records a macro that makes a list from the entries of a map, in an order that CEL leaves open.
func (a *analysis) noteMapWalk(n *celast.Node, target Shape) {
	isMap := isMadeMap(n.Target) || slices.ContainsFunc(target.Places, func(p Place) bool {
		return p.Schema.Type == kube.Map || p.Schema.Type == kube.Object
	})
	if isMap && (n.Name == "map" || n.Name == "filter" || n.Name == "transformList") {
		a.MapWalks = append(a.MapWalks, n)
	}
}

func isMadeMap(n *celast.Node) bool {
	switch {
	case n.IsCall("dyn"), n.IsCall("orValue"):
		return isMadeMap(n.Args[0])
	case n.IsCall(operators.Conditional):
		return isMadeMap(n.Args[1]) || isMadeMap(n.Args[2])
	}
	return n.Kind == celast.MapKind || n.IsCall("transformMap") || n.IsCall("transformMapEntry")
}

// SortMapWalks rewrites those of the walks whose order can show in the result, so that they go by the order of the keys.
func SortMapWalks(root *celast.Node, walks []*celast.Node) *celast.Node {
	if len(walks) == 0 {
		return root
	}
	// shows says whether the order of the node's items can show.
	var rewrite func(n *celast.Node, shows bool) *celast.Node
	rewrite = func(n *celast.Node, shows bool) *celast.Node {
		inParts := true
		if n.Kind == celast.CallKind && (celast.IgnoresOrder(n) && !isEquality(n) || n.IsCall(operators.In)) {
			// Such a call can still hand the order on, unless it gives a single value.
			inParts = shows && !celopt.IsPredicate(n) && !slices.Contains([]string{"size", "sort", "min", "max", "sum"}, n.Name)
		}
		rewritten := n.MapParts(func(target *celast.Node) *celast.Node { return rewrite(target, inParts) },
			func(arg *celast.Node) *celast.Node { return rewrite(arg, inParts) })
		if shows && slices.Contains(walks, n) {
			return inKeyOrder(rewritten)
		}
		return rewritten
	}
	return rewrite(root, true)
}

func inKeyOrder(walk *celast.Node) *celast.Node {
	keys := celast.Call(ir.FuncSortedKeys, walk.Target)
	if texts := constantKeys(walk.Target); texts != nil {
		keys = celast.Literal(texts)
	}
	if !walk.IsCall("transformList") {
		return keys.Call(walk.Name, walk.Args...)
	}
	walk = celast.Avoiding(walk, slices.Collect(maps.Keys(walk.Target.FreeNames()))...)
	key, value := walk.Args[0], walk.Args[1]
	body := celast.Substitute(celast.List(walk.Args[2:]...), map[string]*celast.Node{value.Name: walk.Target.Index(key)})
	return keys.Call("map", append([]*celast.Node{key}, body.Args...)...)
}

// constantKeys returns the sorted keys of a map that is written out.
func constantKeys(n *celast.Node) []string {
	if n.IsCall("dyn") {
		return constantKeys(n.Args[0])
	}
	if n.Kind != celast.MapKind {
		return nil
	}
	var keys []*celast.Node
	for pair := range slices.Chunk(n.Args, 2) {
		keys = append(keys, pair[0])
	}
	return slices.Sorted(slices.Values(constantTexts(celast.List(keys...))))
}
