package symbolic

import (
	"fmt"
	"strings"

	"admitc.dev/admitc/compiler/celast"
)

// What has no exact translation becomes a marker in the expression, and not an
// error at once: it does no harm in a branch that simplifies away.
const refusalPrefix = "@unsupported: "

// Refuse is an expression that stands for what cannot be translated.
func Refuse(format string, args ...any) *Node {
	return celast.Ident(refusalPrefix + fmt.Sprintf(format, args...))
}

// Refusal returns the first thing in an expression that could not be translated, and why, or nil.
func Refusal(n *Node) (marker *Node, reason string) {
	n.Walk(func(part *Node) bool {
		if why, found := strings.CutPrefix(part.Name, refusalPrefix); found && part.Kind == celast.IdentKind && marker == nil {
			marker, reason = part, why
		}
		return marker == nil
	})
	return marker, reason
}

// Blame makes source the origin of the expression's refusals that have none.
func Blame(n *Node, source any) *Node {
	return celast.Rewrite(n, func(part *Node, _ celast.Bound) *Node {
		if part.Kind != celast.IdentKind || !strings.HasPrefix(part.Name, refusalPrefix) || part.Origin.Source != nil {
			return nil
		}
		return &Node{Kind: celast.IdentKind, Name: part.Name, Origin: celast.Origin{Source: source}}
	})
}

// Fail is an expression that fails when it runs, with the reason in its error.
func Fail(reason string) *Node { return celast.Dyn(celast.Map(nil, nil)).Index(celast.Literal(reason)) }
