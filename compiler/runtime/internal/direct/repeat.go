package direct

import (
	"slices"

	"github.com/google/cel-go/common/types/ref"

	"admitc.dev/admitc/compiler/celast"
)

// repeatsIn numbers the parts that an expression has more than once, by their text. CEL has
// no functions, so translated Rego has a copy of a function's body for each call.
func repeatsIn(tree *celast.Node) map[string]int {
	seen, repeats := map[string]bool{}, map[string]int{}
	tree.Walk(func(n *celast.Node) bool {
		if n.Kind == celast.IdentKind || isConstant(n) {
			return false
		}
		text := n.String()
		if !seen[text] {
			seen[text] = true
			return true
		}
		if _, numbered := repeats[text]; !numbered {
			repeats[text] = len(repeats)
		}
		return false
	})
	return repeats
}

// result is the last value of a repeated part.
type result struct {
	value ref.Val
	// serial is that of the innermost local that the part reads, or 0 if it reads none.
	serial int
	turns  int
}

// once computes a repeated part again only if a local that it reads has changed. Its turns
// count each time, since they stand for what the API server would charge.
func (p *planner) once(n *celast.Node, planned node) node {
	number, repeated := p.repeats[n.String()]
	if !repeated {
		return planned
	}
	free, innermost := n.FreeNames(), -1
	for slot, name := range slices.Backward(p.locals) {
		if free[name] {
			innermost = slot
			break
		}
	}
	return func(f *frame) ref.Val {
		last, serial := &f.results[number], 0
		if innermost >= 0 {
			serial = f.locals[innermost].serial
		}
		if last.value == nil || last.serial != serial {
			before := f.turns
			*last = result{planned(f), serial, 0}
			last.turns = f.turns - before
			return last.value
		}
		for range last.turns {
			f.turn()
		}
		return last.value
	}
}
