package eval

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"

	"admitc.dev/admitc/compiler/runtime/ir"
)

// source supplies the computed parts of a Value.
type source interface {
	compute(*ir.Expr) (any, error)
	lookup(*ir.Lookup) (any, error)
}

// build returns a Value as JSON, which may share parts with the program.
func build(value *ir.Value, from source) (_ any, err error) {
	switch {
	case value.IsConst():
		return value.Const, nil
	case value.Expr != nil:
		return from.compute(value.Expr)
	case value.Lookup != nil:
		return from.lookup(value.Lookup)
	case value.Map != nil:
		built := make(map[string]any, len(value.Map))
		for _, key := range slices.Sorted(maps.Keys(value.Map)) {
			part := value.Map[key]
			if built[key], err = build(&part, from); err != nil {
				return nil, err
			}
		}
		return built, nil
	case value.List != nil:
		built := make([]any, len(value.List))
		for i := range value.List {
			if built[i], err = build(&value.List[i], from); err != nil {
				return nil, err
			}
		}
		return built, nil
	}
	return nil, errors.New("the value is missing")
}

// toJSON copies a CEL value. A whole double becomes an int64, as it does on its
// way through the API server.
func toJSON(value ref.Val) (any, error) {
	switch value := value.(type) {
	case types.Null:
		return nil, nil
	case types.Bool:
		return bool(value), nil
	case types.String:
		return string(value), nil
	case types.Int:
		return int64(value), nil
	case types.Uint:
		if value <= math.MaxInt64 {
			return int64(value), nil
		}
		return nil, fmt.Errorf("%d is too large", value)
	case types.Double:
		return numberToJSON(float64(value))
	case traits.Lister:
		return listToJSON(value)
	case traits.Mapper:
		return mapToJSON(value)
	}
	return nil, fmt.Errorf("a value of type %s is not JSON", value.Type().TypeName())
}

func numberToJSON(number float64) (any, error) {
	switch {
	case math.IsNaN(number) || math.IsInf(number, 0):
		return nil, fmt.Errorf("%v is not JSON", number)
	case number == math.Trunc(number) && math.Abs(number) < math.MaxInt64:
		return int64(number), nil
	}
	return number, nil
}

func listToJSON(list traits.Lister) (any, error) {
	items := []any{}
	for it := list.Iterator(); it.HasNext() == types.True; {
		item, err := toJSON(it.Next())
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	return items, nil
}

func mapToJSON(entries traits.Mapper) (_ any, err error) {
	fields := map[string]any{}
	for it := entries.Iterator(); it.HasNext() == types.True; {
		key := it.Next()
		name, ok := key.(types.String)
		if !ok {
			return nil, fmt.Errorf("a map key of type %s is not JSON", key.Type().TypeName())
		}
		if fields[string(name)], err = toJSON(entries.Get(key)); err != nil {
			return nil, err
		}
	}
	return fields, nil
}

// shapeOf names a JSON value's type, without giving away its content.
func shapeOf(value any) string {
	switch value.(type) {
	case nil:
		return "null"
	case map[string]any:
		return "a map"
	case []any:
		return "a list"
	case string:
		return "a string"
	case bool:
		return "a boolean"
	}
	return "a number"
}
