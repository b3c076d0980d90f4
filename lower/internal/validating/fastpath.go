package validating

import (
	"slices"

	"github.com/google/cel-go/common/operators"
	admissionv1 "k8s.io/api/admissionregistration/v1"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/celast/celopt"
	"admitc.dev/admitc/compiler/runtime/ir"
	"admitc.dev/admitc/lower/internal/admission"
	"admitc.dev/admitc/lower/internal/celgen"
)

// For a policy object that matches, the server converts the request three times, and evaluates the validations and then
// all messages, whether they are needed or not. Where a match condition is false it does so once, and evaluates nothing
// else. So one condition lets through what surely passes. It must never fail, as that would count as a violation.

// maxItems are the lengths at which the fast path may give up on a list. It takes the first that bounds its cost well
// within the server's limit.
var maxItems = []int{200, 100, 50, 25, 12}

// fastPath returns that match condition, if the policies allow for one.
func (b batch) fastPath(matches []ir.Match) []admissionv1.MatchCondition {
	widest := b.widest()
	isRare := func(on string) bool { return on == ir.EphemeralContainers || on == ir.Resize }
	if !slices.Equal(slices.DeleteFunc(slices.Clone(widest.On), isRare), []string{ir.MainResource}) ||
		slices.Contains(widest.Operations, ir.Delete) || admission.NeedsKindTest(widest.Kinds) {
		return nil
	}
	var bindings bindings
	var compliant, untouched []*celast.Node
	for i, policy := range b.policies {
		match := matches[i]
		match.NamespaceSelector = nil // a match condition sees no namespace
		names := bindings.of(policy)
		compliant = append(compliant, celast.Or(celast.Not(b.subject().Selects(match)), orFalse(names, policy.FastPath.Compliant)))
		untouched = append(untouched, orFalse(names, policy.FastPath.Untouched))
	}
	complies := celopt.Simplify(celopt.Factor(celast.And(compliant...)))
	if complies.IsBool(false) {
		return nil
	}
	onSubresource := celgen.False
	if len(widest.On) > 1 {
		onSubresource = celast.Not(celgen.OneOf(subresource, ir.MainResource))
	}
	for _, limit := range maxItems {
		passes := celast.Or(celast.And(isUpdate, celopt.Factor(celast.And(untouched...))), bindings.around(bounded(complies, limit)))
		condition := celast.Or(onSubresource, celast.Not(passes))
		sizes := func(operand celopt.Operand) uint64 {
			if operand.Walked {
				return uint64(limit)
			}
			return ir.MaxFastText
		}
		text, err := celgen.Text("", condition.Commented("A request that surely passes is spared the validations."))
		if err == nil && celopt.Sizes(sizes).Cost(condition) <= celopt.MaxCost/2 {
			return []admissionv1.MatchCondition{{Name: "may-be-violated", Expression: text}}
		}
	}
	return nil
}

func orFalse(names celgen.Names, condition *ir.Expr) *celast.Node {
	if condition == nil {
		return celgen.False
	}
	return names.Expr(condition)
}

// bounded makes each loop of a condition false for a list beyond the limit.
func bounded(n *celast.Node, limit int) *celast.Node {
	within := func(part *celast.Node) *celast.Node { return bounded(part, limit) }
	switch {
	case n.IsCall(operators.LogicalAnd), n.IsCall(operators.LogicalOr):
		return n.MapParts(nil, within)
	case n.IsCall(operators.All), n.IsCall(operators.Exists):
		loop := n.MapParts(func(list *celast.Node) *celast.Node { return list }, within)
		if n.Target.Kind == celast.ListKind {
			return loop
		}
		return celast.And(celast.Snippet("size(_0) <= _1", n.Target, celast.Literal(limit)), loop)
	}
	return n
}

// bindings stand in for the compiler's own variables, such as pod, since a match condition has none.
type bindings []binding

type binding struct {
	name  string
	value *celast.Node
}

// placeholder is the binding's name until it is bound. No spec can spell it.
func (b binding) placeholder() string { return "@" + b.name + " " + admission.Digest(b.value.String()) }

// of takes in a policy's variables, and returns the names for its expressions.
func (b *bindings) of(policy *ir.Policy) celgen.Names {
	names := celgen.Names{Variables: map[string]*celast.Node{}}
	for _, variable := range policy.Variables {
		if variable.Expr.Total {
			added := binding{variable.Name, celgen.AsDyn(names.Expr(&variable.Expr))}
			if !slices.ContainsFunc(*b, func(known binding) bool { return known.name == added.name && known.value.Same(added.value) }) {
				*b = append(*b, added)
			}
			names.Variables[variable.Name] = celast.Ident(added.placeholder())
		}
	}
	return names
}

// around binds the names that the condition uses.
func (b bindings) around(condition *celast.Node) *celast.Node {
	for _, each := range slices.Backward(b) {
		if name := each.placeholder(); condition.Uses(name) {
			condition = celgen.Over(celast.List(each.value), operators.All, each.name, func(value *celast.Node) *celast.Node {
				return celast.Substitute(condition, map[string]*celast.Node{name: value})
			})
		}
	}
	return condition
}
