package rego

import (
	"slices"
)

// factor merges the branches that begin alike, which rules with several bodies mostly do. It changes the order of results.
func factor(p plan) plan {
	var heads []plan
	var bodies [][]plan
	for _, branch := range branches(p) {
		i := slices.IndexFunc(heads, func(head plan) bool { return sameHead(head, branch) })
		if i < 0 {
			i, heads, bodies = len(heads), append(heads, branch), append(bodies, nil)
		}
		bodies[i] = append(bodies[i], bodyOf(branch))
	}
	for i, head := range heads {
		if bodyOf(head) != nil {
			heads[i] = wrap(head, factor(either(bodies[i]...)))
		}
	}
	return either(heads...)
}

func sameHead(a, b plan) bool {
	switch a := a.(type) {
	case guard:
		b, ok := b.(guard)
		return ok && a.condition.Same(b.condition)
	case share:
		b, ok := b.(share)
		return ok && a.node.Same(b.node)
	case loop:
		b, ok := b.(loop)
		return ok && a.item.Same(b.item) && a.key.Same(b.key) && a.kinds == b.kinds
	}
	return false
}
