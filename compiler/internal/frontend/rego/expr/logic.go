package expr

import "slices"

// Not negates a condition.
func Not(n *Node) *Node {
	switch n.op {
	case opLiteral:
		return Bool(n.Same(False))
	case opNot:
		return n.args[0]
	case opIs:
		return n.args[0].Is(AnyKind &^ n.kinds)
	}
	return build(Node{op: opNot, args: []*Node{n}, typ: BoolType, name: n.name})
}

// And is the conjunction. The order is kept, so a term may rely on those before it.
func And(terms ...*Node) *Node { return junction(opAnd, True, False, terms) }

// Or is the disjunction. The order is kept, so a term may rely on the failure of those before it.
func Or(terms ...*Node) *Node { return junction(opOr, False, True, terms) }

func junction(operator op, neutral, decisive *Node, terms []*Node) *Node {
	var kept []*Node
	seen := map[ID]bool{neutral.id: true}
	for _, term := range operands(terms, func(n *Node) bool { return n.op == operator }) {
		if seen[term.id] {
			continue
		}
		seen[term.id] = true
		if last := len(kept) - 1; last >= 0 {
			if both := fuse(operator, kept[last], term); both != nil {
				kept, term = kept[:last], both
			}
		}
		if term.Same(decisive) || seen[Not(term).id] {
			return decisive
		}
		kept = append(kept, term)
	}
	switch len(kept) {
	case 0:
		return neutral
	case 1:
		return kept[0]
	}
	return build(Node{op: operator, args: kept, typ: BoolType})
}

// fuse returns one term for two neighbours that have something in common, or nil.
func fuse(operator op, a, b *Node) *Node {
	if a.op == opIs && b.op == opIs && a.args[0].Same(b.args[0]) {
		if operator == opAnd {
			return a.args[0].Is(a.kinds & b.kinds)
		}
		return a.args[0].Is(a.kinds | b.kinds)
	}
	if operator == opAnd {
		return nil
	}
	subject, these := a.Choices()
	other, those := b.Choices()
	if subject != nil && other != nil && subject.Same(other) && these[0].typ == those[0].typ && these[0].typ != nullType {
		return subject.In(List(slices.Concat(these, those)...))
	}
	first, second := a.Conjuncts(), b.Conjuncts()
	if first[0].Same(second[0]) {
		return And(first[0], Or(And(first[1:]...), And(second[1:]...)))
	}
	if i, j := len(first)-1, len(second)-1; i > 0 && j > 0 && first[i].Same(second[j]) {
		return And(Or(And(first[:i]...), And(second[:j]...)), first[i])
	}
	return nil
}

// Conjuncts returns the terms that And joined to make n.
func (n *Node) Conjuncts() []*Node {
	if n.op == opAnd {
		return n.args
	}
	return []*Node{n}
}

// Choices takes apart a test that subject is one of some literals. For any other node it returns nil.
func (n *Node) Choices() (subject *Node, literals []*Node) {
	switch {
	case n.isBinary("==") && n.args[1].op == opLiteral:
		return n.args[0], n.args[1:]
	case n.isBinary("in") && n.args[1].op == opList && n.args[1].args[0].op == opLiteral:
		return n.args[0], n.args[1].args
	}
	return nil, nil
}

// If is the conditional operator.
func If(condition, then, otherwise *Node) *Node {
	switch {
	case condition.Same(True), then.Same(otherwise):
		return then
	case condition.Same(False):
		return otherwise
	case then.typ == BoolType && otherwise.Same(False):
		return And(condition, then)
	case otherwise.typ == BoolType && then.Same(True):
		return Or(condition, otherwise)
	case then.op == opIf && then.args[2].Same(otherwise):
		return If(And(condition, then.args[0]), then.args[1], otherwise)
	}
	then, otherwise, typ := agree(then, otherwise)
	return build(Node{op: opIf, args: []*Node{condition, then, otherwise}, typ: typ})
}

// Is tests n's JSON type.
func (n *Node) Is(kinds Kinds) *Node {
	n = n.bare()
	possible := n.typ.Kinds()
	if possible&kinds == 0 || possible&^kinds == 0 {
		return Bool(possible&kinds != 0)
	}
	return build(Node{op: opIs, kinds: kinds, args: []*Node{n}, typ: BoolType})
}

// Eq tests equality, which is defined between any two values.
func (n *Node) Eq(other *Node) *Node {
	a, b := n.bare(), other.bare()
	if a.op == opLiteral {
		a, b = b, a
	}
	switch {
	case a.Same(b):
		return True
	case a.typ.Kinds()&b.typ.Kinds() == 0, a.op == opLiteral && a.typ == b.typ && a.value != b.value:
		return False
	case b.Same(Nil):
		return a.Is(Null)
	case a.typ == BoolType && b.Same(True):
		return a
	case a.typ == BoolType && b.Same(False):
		return Not(a)
	}
	a, b, _ = agree(a, b)
	return binary("==", BoolType, a, b)
}

// In tests whether n is an item of a list, or a key of a map.
func (n *Node) In(collection *Node) *Node {
	switch {
	case collection.typ == emptyList:
		return False
	case collection.typ.Kinds() == Array && collection.typ.Elem() != Dyn && collection.typ.Elem() != n.typ:
		n = n.AsDyn()
	}
	return binary("in", BoolType, n, collection)
}
