package expr

import "slices"

// Facts are the conditions known to hold at some point of an expression. The nil *Facts knows nothing.
type Facts struct {
	holds  *Node
	before *Facts
}

// Assume returns the facts extended by a condition.
func (f *Facts) Assume(condition *Node) *Facts {
	for _, term := range condition.Conjuncts() {
		f = &Facts{holds: term, before: f}
		if term.isBinary(">") && term.args[1].Same(Int(1)) {
			f = f.Assume(term.args[0].Compare(">", Int(0)))
		}
		if term.op == opNot && term.args[0].op == opOr {
			for _, failed := range term.args[0].args {
				f = f.Assume(Not(failed))
			}
		}
	}
	return f
}

// Kinds returns the JSON types that n can still have.
func (f *Facts) Kinds(n *Node) Kinds {
	n = n.bare()
	kinds := n.typ.Kinds()
	for ; f != nil; f = f.before {
		kinds &= f.holds.allows(n)
	}
	return kinds
}

// allows returns the JSON types that subject can have where the condition n holds.
func (n *Node) allows(subject *Node) Kinds {
	switch tested, literals := n.Choices(); {
	case tested != nil && tested.Same(subject):
		return literals[0].typ.Kinds()
	case n.op == opIs && n.args[0].Same(subject):
		return n.kinds
	case n.op == opAnd:
		kinds := AnyKind
		for _, term := range n.args {
			kinds &= term.allows(subject)
		}
		return kinds
	case n.op == opOr:
		var kinds Kinds
		for _, term := range n.args {
			kinds |= term.allows(subject)
		}
		return kinds
	}
	return AnyKind
}

// Simplify drops from a condition what the facts decide.
func (f *Facts) Simplify(n *Node) *Node {
	if n.op == opLiteral {
		return n
	}
	negation := Not(n)
	for g := f; g != nil; g = g.before {
		if g.holds.Same(n) || g.holds.Same(negation) {
			return Bool(g.holds.Same(n))
		}
	}
	switch n.op {
	case opNot:
		return n.with([]*Node{f.Simplify(n.args[0])})
	case opAnd, opOr:
		terms := make([]*Node, len(n.args))
		for i, term := range n.args {
			terms[i] = f.Simplify(term)
			if n.op == opAnd {
				f = f.Assume(terms[i])
			}
		}
		return n.with(terms)
	case opIs:
		if possible := f.Kinds(n.args[0]); possible&n.kinds == 0 || possible&^n.kinds == 0 {
			return Bool(possible&n.kinds != 0)
		}
	}
	if f.excludes(n) {
		return False
	}
	return n
}

// excludes reports whether n compares with literals a subject that is known to be something else.
func (f *Facts) excludes(n *Node) bool {
	subject, literals := n.Choices()
	if subject == nil {
		return false
	}
	if f.Kinds(subject)&literals[0].typ.Kinds() == 0 {
		return true
	}
	for ; f != nil; f = f.before {
		known, values := f.holds.Choices()
		if known != nil && known.Same(subject) && values[0].typ == literals[0].typ &&
			!slices.ContainsFunc(values, func(v *Node) bool {
				return slices.ContainsFunc(literals, func(l *Node) bool { return l.value == v.value })
			}) {
			return true
		}
	}
	return false
}
