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
	reserve(bytes int) bool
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
		from.reserve(ir.MapBytes(len(value.Map)))
		built := make(map[string]any, len(value.Map))
		for _, key := range slices.Sorted(maps.Keys(value.Map)) {
			part := value.Map[key]
			if built[key], err = build(&part, from); err != nil {
				return nil, err
			}
		}
		return built, nil
	case value.List != nil:
		from.reserve(ir.ListBytes(len(value.List)))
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
func (r *run) toJSON(value ref.Val) (any, error) {
	switch value := value.(type) {
	case types.Null:
		return nil, nil
	case types.Bool:
		return bool(value), nil
	case types.String:
		r.reserve(16 + len(value))
		return string(value), r.fault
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
		return r.listToJSON(value)
	case traits.Mapper:
		return r.mapToJSON(value)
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

func (r *run) listToJSON(list traits.Lister) (any, error) {
	size := int(list.Size().(types.Int))
	if !r.reserve(ir.ListBytes(size)) {
		return nil, r.fault
	}
	items := make([]any, 0, size)
	for it := list.Iterator(); it.HasNext() == types.True; {
		item, err := r.toJSON(it.Next())
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	return items, nil
}

func (r *run) mapToJSON(entries traits.Mapper) (_ any, err error) {
	size := int(entries.Size().(types.Int))
	if !r.reserve(ir.MapBytes(size)) {
		return nil, r.fault
	}
	fields := make(map[string]any, size)
	for it := entries.Iterator(); it.HasNext() == types.True; {
		key := it.Next()
		name, ok := key.(types.String)
		if !ok {
			return nil, fmt.Errorf("a map key of type %s is not JSON", key.Type().TypeName())
		}
		if fields[string(name)], err = r.toJSON(entries.Get(key)); err != nil {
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
