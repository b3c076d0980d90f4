package direct

import (
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
)

// loop plans what a macro with one variable expands to.
func (p *planner) loop(loop ast.ComprehensionExpr) node {
	require(!loop.HasIterVar2())
	over, initial := p.plan(loop.IterRange()), p.plan(loop.AccuInit())
	total, item := len(p.locals), len(p.locals)+1
	p.locals = append(p.locals, loop.AccuVar(), loop.IterVar())
	p.slots = max(p.slots, len(p.locals))
	defer func() { p.locals = p.locals[:total] }()
	if start := loop.AccuInit(); start.Kind() == ast.ListKind && start.AsList().Size() == 0 && isIdent(loop.Result(), loop.AccuVar()) {
		return p.collection(over, item, loop)
	}
	goOn, step, result := p.plan(loop.LoopCondition()), p.plan(loop.LoopStep()), p.plan(loop.Result())
	return func(f *frame) ref.Val {
		items, start := over(f), initial(f)
		if sized, ok := start.(traits.Sizer); ok && start.Type() != types.StringType {
			require(sized.Size() != types.IntZero) // cel-go would grow it in place
		}
		f.slots[total] = start
		f.each(items, item, func() bool {
			if !goOn.holds(f) {
				return false
			}
			f.slots[total] = step(f)
			return true
		})
		return result(f)
	}
}

func isIdent(e ast.Expr, name string) bool { return e.Kind() == ast.IdentKind && e.AsIdent() == name }

// collection plans map and filter, whose step is `list + [x]` or `condition ? list + [x] : list`.
func (p *planner) collection(over node, slot int, loop ast.ComprehensionExpr) node {
	step, wanted := loop.LoopStep(), node(func(*frame) ref.Val { return types.True })
	if isCall(step, operators.Conditional) {
		step, wanted = step.AsCall().Args()[1], p.plan(step.AsCall().Args()[0])
	}
	require(isCall(step, operators.Add) && isIdent(step.AsCall().Args()[0], loop.AccuVar()))
	item := p.plan(step.AsCall().Args()[1].AsList().Elements()[0])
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

// each puts the items of a list, or the keys of a map, into a slot one by one.
func (f *frame) each(items ref.Val, slot int, turn func() bool) {
	visit := func(item ref.Val) bool {
		require(f.Turn())
		f.slots[slot] = item
		return turn()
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
