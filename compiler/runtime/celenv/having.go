package celenv

import (
	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"

	"admitc.dev/admitc/compiler/runtime/internal/celjson"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// Indexed is the value of ir.VarInventory, which answers ir.FuncHaving.
type Indexed interface {
	Having(name, keys ref.Val) ref.Val
}

// havingFunction is not strict, so that it is called with keys that have failed.
// Only the compiler writes it, after the spec's own text has been checked.
var havingFunction = cel.Function(ir.FuncHaving,
	cel.MemberOverload("inventory_having", []*cel.Type{cel.DynType, cel.StringType, cel.DynType}, cel.DynType,
		cel.OverloadIsNonStrict(),
		cel.FunctionBinding(func(args ...ref.Val) ref.Val {
			if inventory, ok := args[0].(Indexed); ok {
				return inventory.Having(args[1], args[2])
			}
			return types.MaybeNoSuchOverloadErr(args[0])
		})))

// JSON returns a value of a request as CEL sees it.
func JSON(value any) ref.Val { return celjson.Value(value) }
