package expr

import (
	"slices"
	"strconv"
	"sync/atomic"
)

// Var returns a free variable. Two with the same key are the same variable; name is only a suggestion.
func Var(key, name string, typ Type) *Node {
	return build(Node{op: opVar, text: "free " + key, name: name, typ: typ})
}

// temporaries numbers variables that are bound again before anyone sees them, so the numbers never reach the output.
var temporaries atomic.Uint64

func temporary(name string, typ Type) *Node {
	return Var(strconv.FormatUint(temporaries.Add(1), 10), name, typ)
}

// itemVar returns a variable for the items of a list or the keys of a map.
func (n *Node) itemVar(name string) *Node {
	if n.typ.Kinds() == Object {
		return temporary(name, StringType)
	}
	return temporary(name, n.typ.Elem())
}

// macro binds v in the bodies. It numbers v one above all variables bound inside, which makes the result's identity
// independent of v's key.
func (n *Node) macro(name string, result Type, v *Node, bodies ...*Node) *Node {
	level := 1
	for _, body := range bodies {
		level = max(level, body.level+1)
	}
	bound := build(Node{op: opVar, text: strconv.Itoa(level), name: v.name, typ: v.typ})
	args := []*Node{n, bound}
	for _, body := range bodies {
		args = append(args, body.Replace(v, bound))
	}
	return build(Node{op: opMacro, text: name, args: args, typ: result, level: level})
}

// Any tests whether the condition holds for some v in n.
func (n *Node) Any(v, condition *Node) *Node {
	if n.typ == emptyList || condition.Same(False) {
		return False
	}
	if condition.Same(True) {
		return n.Len().Compare(">", Int(0))
	}
	// Terms that come first and do not depend on v are tested once.
	terms := condition.Conjuncts()
	if first := slices.IndexFunc(terms, func(term *Node) bool { return term.Reads(v) }); first > 0 {
		return And(And(terms[:first]...), n.Any(v, And(terms[first:]...)))
	}
	if subject, literals := condition.Choices(); subject != nil && subject.Same(v) && len(literals) == 1 && v.typ == Dyn &&
		literals[0].typ == StringType {
		return literals[0].In(n)
	}
	return n.macro("exists", BoolType, v, condition)
}

// Select lists the result for each v in n that meets the condition.
func (n *Node) Select(v, condition, result *Node) *Node {
	switch {
	case n.typ == emptyList, condition.Same(False):
		return List()
	case result.Same(v) && !condition.Same(True):
		return n.macro("filter", ListOf(v.typ), v, condition)
	case !condition.Same(True):
		return n.macro("map", ListOf(result.typ), v, condition, result)
	}
	return n.macro("map", ListOf(result.typ), v, result)
}

// Exists tests whether any item of n passes.
func (n *Node) Exists(name string, test func(*Node) *Node) *Node {
	v := n.itemVar(name)
	return n.Any(v, test(v))
}

// All tests whether every item of n passes.
func (n *Node) All(name string, test func(*Node) *Node) *Node {
	return Not(n.Exists(name, func(v *Node) *Node { return Not(test(v)) }))
}

// Filter lists the items of n that pass.
func (n *Node) Filter(name string, test func(*Node) *Node) *Node {
	v := n.itemVar(name)
	return n.Select(v, test(v), v)
}

// Map lists f of each item of n.
func (n *Node) Map(name string, f func(*Node) *Node) *Node {
	v := n.itemVar(name)
	return n.Select(v, True, f(v))
}

// Indexes lists the positions of the list n, with a macro of two variables.
func (n *Node) Indexes() *Node {
	return n.Method("transformList", ListOf(IntType), Global("i"), Global("_"), Global("i"))
}

// Let returns f(n), with n computed only once. That matters beyond cost: a list made from a map has another order each time.
func (n *Node) Let(name string, f func(*Node) *Node) *Node {
	if n.op == opVar {
		return f(n)
	}
	v := temporary(name, n.typ)
	return n.bind(v, f(v))
}

func (n *Node) bind(v, body *Node) *Node {
	once := build(Node{op: opList, args: []*Node{n}, typ: ListOf(n.typ)})
	if body.typ == BoolType {
		return once.macro("exists", BoolType, v, body)
	}
	return once.macro("map", ListOf(body.typ), v, body).Index(Int(0))
}

// bindingSize is about what binding a variable adds to an expression.
const bindingSize = 12

// SharedIn returns body with n computed once, up front, if that pays. So n must be safe to evaluate wherever body
// is. A node without free variables is left alone: Tree makes it a variable of the policy.
func (n *Node) SharedIn(body *Node) *Node {
	if n.Closed() || n.size < 4 {
		return body
	}
	uses := body.count(n, map[ID]int{})
	if uses < 2 || !n.Loops() && (uses-1)*(n.size-1) <= bindingSize {
		return body
	}
	v := temporary(n.name, n.typ)
	return n.bind(v, body.Replace(n, v))
}

// repeats reports whether n may evaluate its i-th argument more than once.
func (n *Node) repeats(i int) bool {
	return n.op == opMacro && i > 0 && (n.args[0].op != opList || len(n.args[0].args) > 1)
}

// count returns how often n spells out part. A costly part inside a loop counts twice.
func (n *Node) count(part *Node, counted map[ID]int) int {
	if n.Same(part) {
		return 1
	}
	total, ok := counted[n.id]
	if ok || !n.mayContain(part) {
		return total
	}
	for i, arg := range n.args {
		uses := arg.count(part, counted)
		if n.repeats(i) && part.Loops() {
			uses *= 2
		}
		total = min(total+uses, maxSize)
	}
	counted[n.id] = total
	return total
}
