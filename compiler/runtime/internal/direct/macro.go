package direct

import (
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"

	"admitc.dev/admitc/compiler/celast"
)

// macro plans those that have one variable, apart from sortBy.
func (p *planner) macro(n *celast.Node) node {
	require(len(n.Binds()) == 1)
	over := p.plan(n.Target)
	slot, variable, parts := p.body(n)
	switch {
	case n.Name == operators.Map && len(parts) == 2:
		return collection(over, slot, parts[0], parts[1])
	case n.Name == operators.Map:
		return collection(over, slot, constant(types.True), parts[0])
	case n.Name == operators.Filter:
		return collection(over, slot, parts[0], variable)
	case n.Name == operators.All, n.Name == operators.Exists:
		return quantifier(over, slot, parts[0], n.Name == operators.Exists)
	case n.Name == operators.ExistsOne:
		matches := collection(over, slot, parts[0], variable)
		return func(f *frame) ref.Val { return types.Bool(matches(f).(traits.Sizer).Size() == types.IntOne) }
	case n.Name == "optMap":
		return optionally(over, slot, func(f *frame) ref.Val { return types.OptionalOf(parts[0](f)) })
	}
	require(n.Name == "optFlatMap")
	return optionally(over, slot, parts[0])
}

// body plans a macro's arguments, with its variable in the next slot.
func (p *planner) body(n *celast.Node) (slot int, variable node, parts []node) {
	slot = len(p.locals)
	p.locals, p.slots = append(p.locals, n.Args[0].Name), max(p.slots, slot+1)
	defer func() { p.locals = p.locals[:slot] }()
	return slot, p.plan(n.Args[0]), p.planAll(n.Args[1:])
}

// isBinding tells [value].map(name, body)[0], which is how a value gets a name in the API server's CEL.
func isBinding(n *celast.Node) bool {
	if n.Kind != celast.IndexKind || n.Optional || n.Args[0].Value != int64(0) {
		return false
	}
	macro := n.Target
	return macro.Name == operators.Map && macro.Binds() != nil && len(macro.Args) == 2 &&
		macro.Target.Kind == celast.ListKind && len(macro.Target.Args) == 1
}

// binding makes neither list.
func (p *planner) binding(macro *celast.Node) node {
	value := p.plan(macro.Target.Args[0])
	slot, _, body := p.body(macro)
	return func(f *frame) ref.Val {
		f.bind(slot, value(f))
		f.turn()
		return body[0](f)
	}
}

func collection(over node, slot int, wanted, item node) node {
	return func(f *frame) ref.Val {
		var collected []ref.Val
		f.each(over(f), slot, func() bool {
			if wanted.holds(f) {
				collected = append(collected, item(f))
				require(f.Build(itemBytes))
			}
			return true
		})
		return listOf(collected)
	}
}

// quantifier looks for an item on which the condition has the deciding value. As in cel-go, it ends at the start of the next turn.
func quantifier(over node, slot int, condition node, deciding bool) node {
	return func(f *frame) ref.Val {
		result := !deciding
		f.each(over(f), slot, func() bool {
			if result == deciding {
				return false
			}
			result = condition.holds(f)
			return true
		})
		return types.Bool(result)
	}
}

func optionally(over node, slot int, body node) node {
	return func(f *frame) ref.Val {
		optional := over(f).(*types.Optional)
		if !optional.HasValue() {
			return optional
		}
		value := optional.GetValue()
		if sized, ok := value.(traits.Sizer); ok && value.Type() != types.StringType {
			require(sized.Size() != types.IntZero) // cel-go would grow it in place
		}
		f.bind(slot, value)
		return body(f)
	}
}

// each puts the items of a list, or the keys of a map, into a slot one by one.
func (f *frame) each(items ref.Val, slot int, step func() bool) {
	visit := func(item ref.Val) bool {
		f.turn()
		f.bind(slot, item)
		return step()
	}
	if list, ok := items.(traits.Lister); ok {
		for i := range list.Size().(types.Int) {
			if !visit(list.Get(i)) {
				return
			}
		}
		return
	}
	for keys := items.(traits.Mapper).Iterator(); keys.HasNext() == types.True; {
		if !visit(keys.Next()) {
			return
		}
	}
}
