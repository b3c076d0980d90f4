package celopt

import (
	"fmt"

	"github.com/google/cel-go/common/operators"

	"admitc.dev/admitc/compiler/celast"
)

// Factor makes the terms of a conjunction do their common work once. It joins loops over one list, alternatives to one
// condition, and the constants that one value must differ from. Joined terms stand where the last of them stood,
// so a term that came before another still does.
func Factor(n *celast.Node) *celast.Node {
	if !n.IsCall(operators.LogicalAnd) {
		return mapOperands(n, Factor, Factor)
	}
	var groups [][]*node
	seen, places := map[string]bool{}, map[string]int{}
	for _, term := range n.Conjuncts() {
		text := term.String()
		if seen[text] {
			continue
		}
		seen[text] = true
		common, group := commonPart(term), []*node{term}
		if at, joins := places[common]; joins && common != "" {
			group, groups[at] = append(groups[at], term), nil
		}
		places[common], groups = len(groups), append(groups, group)
	}
	var terms []*node
	for _, group := range groups {
		if group != nil {
			terms = append(terms, mapOperands(joined(group), Factor, Factor))
		}
	}
	// Alone, a term that is no bool would not fail.
	if len(terms) == 1 && !IsPredicate(terms[0]) {
		return n
	}
	return celast.And(terms...)
}

// commonPart is the same for terms that can be joined, and empty for one that joins no other.
func commonPart(term *node) string {
	switch {
	case term.IsCall(operators.All) && len(term.Binds()) == 1:
		return fmt.Sprint("all ", term.Args[0], " in ", term.Target)
	case term.IsCall(operators.LogicalOr):
		return fmt.Sprint("unless ", term.Disjuncts()[0])
	case term.IsCall(operators.NotEquals):
		switch constant := term.Args[1].Value.(type) {
		case string, int64:
			return fmt.Sprintf("%T other than %s", constant, term.Args[0])
		}
	}
	return ""
}

func joined(terms []*node) *node {
	first := terms[0]
	if len(terms) == 1 {
		return first
	}
	own := make([]*node, len(terms))
	for i, term := range terms {
		if own[i] = term.Args[1]; term.IsCall(operators.LogicalOr) {
			own[i] = celast.Or(term.Disjuncts()[1:]...)
		}
	}
	switch first.Name {
	case operators.All:
		return first.Target.Call(operators.All, first.Args[0], celast.And(own...))
	case operators.LogicalOr:
		return celast.Call(operators.LogicalOr, first.Disjuncts()[0], celast.And(own...))
	}
	return celast.Not(celast.In(celast.Dyn(first.Args[0]), celast.List(own...)))
}
