package eval

import (
	"slices"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"

	"admitc.dev/admitc/compiler/runtime/ir"
)

// variables is the CEL map of a policy's Variables, each evaluated on first use.
// Only selecting from it has a meaning; otherwise it is an empty map.
type variables struct {
	traits.Mapper
	scope   *scope
	visible []ir.Variable
	values  []ref.Val
}

var emptyMap = types.NewStringInterfaceMap(types.DefaultTypeAdapter, map[string]any{})

func newVariables(s *scope, declared []ir.Variable) *variables {
	return &variables{Mapper: emptyMap, scope: s, visible: declared, values: make([]ref.Val, len(declared))}
}

func (v *variables) Find(key ref.Val) (ref.Val, bool) {
	name, _ := key.(types.String)
	i := slices.IndexFunc(v.visible, func(variable ir.Variable) bool { return variable.Name == string(name) })
	if i < 0 {
		return nil, false
	}
	if v.values[i] == nil {
		v.values[i] = v.evaluate(i)
	}
	return v.values[i], true
}

// evaluate hides the item, the variable itself and those after it.
func (v *variables) evaluate(i int) ref.Val {
	visible, item := v.visible, v.scope.item
	v.visible, v.scope.item = visible[:i], nil
	defer func() { v.visible, v.scope.item = visible, item }()
	value, err := v.scope.evaluate(&visible[i].Expr)
	if err != nil {
		return types.WrapErr(err)
	}
	return value
}
