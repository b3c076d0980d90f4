package mutating

import (
	"slices"

	"github.com/google/cel-go/common/operators"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/effects"
	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// withTotalConditions marks the conditions that cannot fail on a built-in object, whose types the server
// has enforced. That holds for what no step writes, since a computed value may have any type.
func (t *target) withTotalConditions(rules []rule) []rule {
	if !t.typed() {
		return rules
	}
	isWritten := func(read ir.Read) bool {
		around, same, inside := t.written().find(read.Path)
		return around+same > 0 || inside > 0 && !read.Shallow
	}
	marked := func(condition ir.Expr, each ir.Path) *ir.Expr {
		types := typer{t, t.facts.Schema.At(each.Pattern())}
		condition.Total = condition.Total ||
			types.of(condition.Tree()) == kube.Bool && !slices.ContainsFunc(effects.Reads(&condition), isWritten)
		return &condition
	}
	rules = slices.Clone(rules)
	for i := range rules {
		r := &rules[i]
		if r.Match.When != nil {
			r.Rule = new(*r.Rule)
			r.Match.When = marked(*r.Match.When, nil)
		}
		r.steps = slices.Clone(r.steps)
		for j, step := range r.steps {
			step = new(*step)
			r.steps[j], step.When = step, slices.Clone(step.When)
			for k, condition := range step.When {
				step.When[k] = *marked(condition, step.Each)
			}
		}
	}
	return rules
}

// mayRaise is the type of an expression that is not known never to fail.
const mayRaise = kube.Type(255)

// typer knows the types of the simplest expressions.
type typer struct {
	*target
	item *kube.Schema
}

func (t typer) of(n *node) kube.Type {
	if n.Kind == celast.LiteralKind {
		return literalType(n)
	}
	operands := make([]kube.Type, len(n.Args))
	for i, arg := range n.Args {
		operands[i] = t.of(arg)
	}
	switch selected := t.schemaOf(n.Target); {
	case n.IsCall(operators.Has) && holdsFields(t.schemaOf(n.Args[0].Target)) && !n.Args[0].Target.Optional:
		return kube.Bool
	case slices.Contains(operands, mayRaise):
	case n.Kind == celast.ListKind:
		return kube.List
	case n.IsCall(operators.Equals), n.IsCall(operators.NotEquals), n.IsCall("hasValue") && selected != nil,
		n.IsCall(operators.In) && operands[1] == kube.List:
		return kube.Bool
	case n.IsCall(operators.LogicalNot), n.IsCall(operators.LogicalAnd), n.IsCall(operators.LogicalOr):
		if !slices.ContainsFunc(operands, func(operand kube.Type) bool { return operand != kube.Bool }) {
			return kube.Bool
		}
	case n.IsCall("orValue") && selected != nil:
		if selected.Type == operands[0] && !selected.NullWhenAbsent {
			return selected.Type
		}
		return kube.Any
	}
	return mayRaise
}

func literalType(n *node) kube.Type {
	if _, isBool := n.Value.(bool); isBool {
		return kube.Bool
	}
	return kube.Any
}

// schemaOf returns the schema of what a chain of selections reads, unless that can fail.
func (t typer) schemaOf(n *node) *kube.Schema {
	if n == nil {
		return nil
	}
	if n.IsIdent(ir.VarItem) {
		return t.item
	}
	if present, fields := t.presentMap(n, t.isObject); present != nil {
		return t.facts.Schema.At(fields)
	}
	if name, selects := n.Field(); selects && n.Optional {
		if parent := t.schemaOf(n.Target); holdsFields(parent) {
			return parent.Field(name)
		}
	}
	return nil
}

func holdsFields(schema *kube.Schema) bool {
	return schema != nil && (schema.Type == kube.Object || schema.Type == kube.Map)
}
