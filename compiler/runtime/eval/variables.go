package eval

import (
	"sync/atomic"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"

	"admitc.dev/admitc/compiler/runtime/ir"
)

// variable remembers its compiled form, since finding that by a long source takes as long as evaluating it.
type variable struct {
	*ir.Variable
	compiled atomic.Pointer[expression]
}

// variables is the CEL map of a policy's Variables, each evaluated on first use.
// Only selecting from it has a meaning; otherwise it is an empty map.
type variables struct {
	traits.Mapper
	scope   *scope
	visible []variable
	values  []ref.Val
}

var emptyMap = types.NewStringInterfaceMap(types.DefaultTypeAdapter, map[string]any{})

func newVariables(s *scope, declared []variable) *variables {
	return &variables{Mapper: emptyMap, scope: s, visible: declared, values: make([]ref.Val, len(declared))}
}

func (v *variables) Find(key ref.Val) (ref.Val, bool) {
	name, _ := key.(types.String)
	for i := range v.visible {
		if v.visible[i].Name != string(name) {
			continue
		}
		if v.values[i] == nil {
			v.values[i] = v.evaluate(i)
		}
		return v.values[i], true
	}
	return nil, false
}

// evaluate hides the item, the variable itself and those after it.
func (v *variables) evaluate(i int) ref.Val {
	visible, item := v.visible, v.scope.item
	v.visible, v.scope.item = visible[:i], nil
	defer func() { v.visible, v.scope.item = visible, item }()
	if visible[i].compiled.Load() == nil {
		visible[i].compiled.Store(v.scope.cache.compiled(&visible[i].Expr))
	}
	before := v.scope.spent
	value, err := v.scope.evaluateCompiled(&visible[i].Expr, visible[i].compiled.Load())
	v.scope.spent.inVariables = before.inVariables + v.scope.spent.metered - before.metered
	if err != nil {
		return types.WrapErr(err)
	}
	return value
}
