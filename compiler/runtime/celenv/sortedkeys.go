package celenv

import (
	"slices"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"

	"admitc.dev/admitc/compiler/runtime/internal/celjson"
	"admitc.dev/admitc/compiler/runtime/ir"
)

var sortedKeysFunction = cel.Function(ir.FuncSortedKeys,
	cel.Overload("sorted_keys_map", []*cel.Type{cel.MapType(cel.StringType, cel.DynType)}, cel.ListType(cel.StringType),
		cel.UnaryBinding(func(entries ref.Val) ref.Val {
			var keys []string
			for it := entries.(traits.Mapper).Iterator(); it.HasNext() == types.True; {
				key, isText := it.Next().(types.String)
				if !isText {
					return types.NewErr("a map whose order matters must have strings as keys")
				}
				keys = append(keys, string(key))
			}
			slices.Sort(keys)
			return types.NewStringList(celjson.Adapter{}, keys)
		})))
