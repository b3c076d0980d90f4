package symbolic

import (
	"fmt"
	"slices"

	"github.com/google/cel-go/common/operators"

	"admitc.dev/admitc/compiler/celast"
)

// Node is a CEL expression.
type Node = celast.Node

// The two constant conditions.
var (
	True  = celast.Literal(true)
	False = celast.Literal(false)
)

// Not negates a condition, and moves the negation inwards.
func Not(n *Node) *Node {
	switch {
	case n.IsCall(operators.LogicalNot):
		return n.Args[0]
	case n.IsCall(operators.LogicalAnd):
		return celast.Or(Not(n.Args[0]), Not(n.Args[1]))
	case n.IsCall(operators.LogicalOr):
		return celast.And(Not(n.Args[0]), Not(n.Args[1]))
	case n.IsCall(operators.Conditional):
		return celast.If(n.Args[0], Not(n.Args[1]), Not(n.Args[2]))
	case n.IsCall("exists") && len(n.Binds()) == 1:
		return n.Target.Call("all", n.Args[0], Not(n.Args[1]))
	case n.IsCall("all") && len(n.Binds()) == 1:
		return n.Target.Call("exists", n.Args[0], Not(n.Args[1]))
	}
	return celast.Not(n)
}

// And joins conditions, and leaves out of each what those before it settle.
func And(terms ...*Node) *Node {
	all := True
	for _, term := range terms {
		all = celast.And(slices.Concat([]*Node{all}, Assuming(all, term).Conjuncts())...)
	}
	return all
}

// Or joins conditions, and leaves out of each what those before it settle.
func Or(terms ...*Node) *Node {
	some := False
	for _, term := range terms {
		some = celast.Or(slices.Concat([]*Node{some}, Assuming(Not(some), term).Disjuncts())...)
	}
	return some
}

// Choose is condition ? then : otherwise, for three conditions.
func Choose(condition, then, otherwise *Node) *Node {
	if then.Same(otherwise) {
		return then
	}
	return choose(condition, Assuming(condition, then), Assuming(Not(condition), otherwise))
}

func choose(condition, then, otherwise *Node) *Node {
	switch {
	case then.Same(otherwise):
		return then
	case then.IsBool(true):
		return celast.Or(condition, otherwise)
	case then.IsBool(false):
		return celast.And(Not(condition), otherwise)
	case otherwise.IsBool(true):
		return celast.Or(Not(condition), then)
	case otherwise.IsBool(false):
		return celast.And(condition, then)
	}
	return celast.If(condition, then, otherwise)
}

// Assuming simplifies a condition for where the premise holds.
func Assuming(premise, condition *Node) *Node {
	if premise.Kind == celast.LiteralKind || condition.Kind == celast.LiteralKind {
		return condition
	}
	holding := premise.Conjuncts()
	failing := make([]*Node, len(holding))
	for i, fact := range holding {
		failing[i] = Not(fact)
	}
	return Settle(condition, func(part *Node) *Node {
		isPart := func(fact *Node) bool { return fact.Same(part) }
		switch {
		case slices.ContainsFunc(holding, isPart):
			return True
		case slices.ContainsFunc(failing, isPart):
			return False
		}
		return nil
	})
}

// Settle replaces those operands of a condition's logical operators for which known returns a condition.
func Settle(n *Node, known func(*Node) *Node) *Node {
	if replaced := known(n); replaced != nil {
		return replaced
	}
	isLogic := slices.ContainsFunc([]string{operators.LogicalAnd, operators.LogicalOr, operators.LogicalNot, operators.Conditional}, n.IsCall)
	if !isLogic {
		return n
	}
	settle := func(operand *Node) *Node { return Settle(operand, known) }
	switch settled := n.MapParts(settle, settle); {
	case settled == n:
		return n
	case n.IsCall(operators.LogicalAnd):
		return celast.And(settled.Args...)
	case n.IsCall(operators.LogicalOr):
		return celast.Or(settled.Args...)
	case n.IsCall(operators.LogicalNot):
		return Not(settled.Args[0])
	default:
		return choose(settled.Args[0], settled.Args[1], settled.Args[2])
	}
}

// Macro is list.name(v, …), where v is a variable that captures nothing, and is called hint if it can be.
func Macro(list *Node, name, hint string, arguments func(v *Node) []*Node) *Node {
	// A node's address is a name that no macro around this one is using.
	placeholder := &Node{Kind: celast.IdentKind}
	placeholder.Name = fmt.Sprintf("@%p", placeholder)
	body := celast.List(arguments(placeholder)...)
	free, variable := body.FreeNames(), hint
	for n := 2; free[variable]; n++ {
		variable = fmt.Sprint(hint, n)
	}
	body = celast.Substitute(body, map[string]*Node{placeholder.Name: celast.Ident(variable)})
	return list.Call(name, slices.Concat([]*Node{celast.Ident(variable)}, body.Args)...)
}

// Exists is list.exists(v, holds(v)).
func Exists(list *Node, hint string, holds func(v *Node) *Node) *Node {
	macro := Macro(list, "exists", hint, func(v *Node) []*Node { return []*Node{holds(v)} })
	if body := macro.Args[1]; !body.Uses(macro.Args[0].Name) {
		return celast.And(celast.Snippet("size(_0) != 0", list), body)
	}
	return macro
}

// Let gives a condition that reads a value many times, and computes the value once.
func Let(value *Node, hint string, holds func(v *Node) *Node) *Node {
	if isPath(value) {
		return holds(value)
	}
	macro := Macro(celast.List(value), "exists", hint, func(v *Node) []*Node { return []*Node{holds(v)} })
	name, uses := macro.Args[0].Name, 0
	macro.Args[1].Walk(func(n *Node) bool {
		if n.IsIdent(name) {
			uses++
		}
		return true
	})
	if uses <= 1 {
		return celast.Substitute(macro.Args[1], map[string]*Node{name: value})
	}
	return macro
}

func isPath(n *Node) bool {
	if _, named := n.Field(); named {
		return isPath(n.Target)
	}
	return n.Kind == celast.IdentKind || n.Kind == celast.LiteralKind
}

// Size counts an expression's nodes, and stops counting at the limit.
func Size(n *Node, limit int) (size int) {
	n.Walk(func(*Node) bool { size++; return size < limit })
	return size
}
