package celflow

import (
	"slices"

	"github.com/google/cel-go/common/operators"

	"admitc.dev/admitc/compiler/celast"
)

// constantTexts returns the items of a written-out list of strings.
func constantTexts(list *celast.Node) []string {
	if list.IsCall("dyn") && len(list.Args) == 1 {
		return constantTexts(list.Args[0])
	}
	if list.Kind != celast.ListKind {
		return nil
	}
	texts := make([]string, len(list.Args))
	for i, item := range list.Args {
		var isText bool
		if texts[i], isText = item.Value.(string); !isText {
			return nil
		}
	}
	return texts
}

// keysOf returns all that a key can be, or nil if that is not known.
func (s Scope) keysOf(key *celast.Node) []string {
	if text, isText := key.Value.(string); isText {
		return []string{text}
	}
	if key.Kind == celast.IdentKind {
		return s.texts[key.Name]
	}
	return nil
}

// junction follows && or ||. In has(m) && "k" in m the result does not depend on
// whether m is there, but only on its entry.
func (a *analysis) junction(n *celast.Node, scope Scope) {
	terms, tests := n.Conjuncts(), n.Conjuncts()
	if n.IsCall(operators.LogicalOr) {
		terms, tests = n.Disjuncts(), nil
		for _, term := range terms {
			if tests = append(tests, celast.Literal(true)); term.IsCall(operators.LogicalNot) {
				tests[len(tests)-1] = term.Args[0]
			}
		}
	}
	for i, test := range tests {
		if isHas(test) && slices.ContainsFunc(tests, func(other *celast.Node) bool { return looksInto(other, test.Args[0]) }) {
			a.noteTested(a.member(test.Args[0], scope, false), isOptional(test.Args[0]))
		} else {
			a.read(a.shape(terms[i], scope))
		}
	}
}

func isHas(n *celast.Node) bool {
	return n.IsCall(operators.Has) && len(n.Args) == 1 && n.Args[0].Kind == celast.SelectKind
}

// looksInto reports whether a test asks for a member of the container, and so is false if that is empty.
func looksInto(test, container *celast.Node) bool {
	switch {
	case isHas(test):
		return test.Args[0].Target.String() == container.String()
	case test.IsCall(operators.In):
		return test.Args[1].String() == container.String()
	}
	return false
}
