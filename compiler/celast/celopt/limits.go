package celopt

import (
	"fmt"
	"unicode/utf8"

	celconfig "k8s.io/apiserver/pkg/apis/cel"

	"admitc.dev/admitc/compiler/celast"
)

// The API server's limits.
const (
	// MaxLength is the number of characters in one expression.
	MaxLength = 100_000
	// MaxCost is where the server stops one expression, and Budget where it stops a policy object.
	MaxCost = celconfig.PerCallLimit
	Budget  = celconfig.RuntimeCELCostBudget
)

// safeDepth is so far inside the parser's limit that it need not be asked.
const safeDepth = 60

// CheckLimits says why the API server would refuse the expression, if it would.
func CheckLimits(n *celast.Node) error {
	// A tree can be exponentially larger than the graph that shares its nodes, so count before printing.
	nodes := 0
	if n.Walk(func(*node) bool { nodes++; return nodes <= 20*MaxLength }); nodes > 20*MaxLength {
		return fmt.Errorf("an expression of millions of characters, and the API server takes %d", MaxLength)
	}
	text := n.String()
	if length := utf8.RuneCountInString(text); length > MaxLength {
		return fmt.Errorf("an expression of %d characters, and the API server takes %d", length, MaxLength)
	}
	if depth(n) > safeDepth {
		if _, err := celast.Parse(text); err != nil {
			return fmt.Errorf("an expression that is nested too deeply for the API server: %w", err)
		}
	}
	return nil
}

func depth(n *node) int {
	deepest := 0
	if n.Target != nil {
		deepest = depth(n.Target)
	}
	for _, arg := range n.Args {
		deepest = max(deepest, depth(arg))
	}
	return deepest + 1
}
