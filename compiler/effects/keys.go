package effects

import (
	"slices"

	"github.com/google/cel-go/common/operators"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// KeyPrefixes returns texts of which each key that a Merge writes starts with one. The empty text allows any key.
func KeyPrefixes(edit *ir.Edit) []string {
	if edit.Op != ir.Merge || edit.Value.Expr == nil {
		return []string{""}
	}
	return keyPrefixes(edit.Value.Expr.Tree())
}

func keyPrefixes(n *celast.Node) (prefixes []string) {
	switch {
	case n.Kind == celast.MapKind:
		for pair := range slices.Chunk(n.Args, 2) {
			prefixes = append(prefixes, leadingText(pair[0]))
		}
		return prefixes
	case n.IsCall("dyn"):
		return keyPrefixes(n.Args[0])
	case n.IsCall(operators.Conditional):
		return slices.Concat(keyPrefixes(n.Args[1]), keyPrefixes(n.Args[2]))
	case n.IsCall("transformMapEntry"):
		return keyPrefixes(n.Args[len(n.Args)-1])
	case n.IsCall("transformMap") && len(n.Args) == 4:
		if prefixes = filterPrefixes(n.Args[2], n.Args[0].Name); !slices.Contains(prefixes, "") || n.Target.Kind == celast.ListKind {
			return prefixes
		}
		return keyPrefixes(n.Target)
	}
	return []string{""}
}

// filterPrefixes returns the prefixes that a condition allows the variable to have.
func filterPrefixes(condition *celast.Node, key string) (prefixes []string) {
	switch n := condition; {
	case n.IsCall("startsWith") && n.Target.IsIdent(key):
		return []string{leadingText(n.Args[0])}
	case n.IsCall(operators.Equals) && n.Args[0].IsIdent(key):
		return []string{leadingText(n.Args[1])}
	case n.IsCall(operators.In) && n.Args[0].IsIdent(key) && n.Args[1].Kind == celast.ListKind:
		for _, item := range n.Args[1].Args {
			prefixes = append(prefixes, leadingText(item))
		}
		return prefixes
	case n.IsCall(operators.LogicalOr):
		for _, term := range n.Args {
			prefixes = append(prefixes, filterPrefixes(term, key)...)
		}
		return prefixes
	case n.IsCall(operators.LogicalAnd):
		for _, term := range n.Args {
			if prefixes = filterPrefixes(term, key); !slices.Contains(prefixes, "") {
				return prefixes
			}
		}
	}
	return []string{""}
}

func leadingText(n *celast.Node) string {
	if n.IsCall(operators.Add) || n.IsCall("dyn") {
		return leadingText(n.Args[0])
	}
	text, _ := n.Value.(string)
	return text
}
