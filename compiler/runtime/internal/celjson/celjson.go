// Package celjson shows JSON to CEL. It walks a map in the order of its keys, which
// is one of the orders that an API server may take, so that the same request
// always gets the same answer.
package celjson

import (
	"maps"
	"reflect"
	"slices"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
)

// Adapter is Value, as cel-go takes it.
type Adapter struct{}

// NativeToValue is Value.
func (Adapter) NativeToValue(value any) ref.Val { return Value(value) }

// Value returns JSON as CEL sees it, and a CEL value as it is.
func Value(value any) ref.Val {
	switch value := value.(type) {
	case string:
		return types.String(value)
	case map[string]any:
		return &object{value}
	case []any:
		return types.NewDynamicList(Adapter{}, value)
	case ref.Val:
		return value
	}
	return types.DefaultTypeAdapter.NativeToValue(value)
}

// Fields opens a JSON object, whether or not it has been through Value.
func Fields(value any) (map[string]any, bool) {
	if wrapped, ok := value.(*object); ok {
		return wrapped.fields, true
	}
	fields, ok := value.(map[string]any)
	return fields, ok
}

// object is a traits.Mapper. It makes cel-go's own, which is ten times as large, only for the rare methods.
type object struct{ fields map[string]any }

func (o *object) general() traits.Mapper { return types.NewStringInterfaceMap(Adapter{}, o.fields) }

func (o *object) Find(key ref.Val) (ref.Val, bool) {
	name, isText := key.(types.String)
	if field, found := o.fields[string(name)]; isText && found {
		return Value(field), true
	}
	return nil, false
}

func (o *object) Contains(key ref.Val) ref.Val {
	_, found := o.Find(key)
	return types.Bool(found)
}

func (o *object) Iterator() traits.Iterator {
	return types.NewStringList(Adapter{}, slices.Sorted(maps.Keys(o.fields))).Iterator()
}

func (o *object) Size() ref.Val                               { return types.Int(len(o.fields)) }
func (o *object) IsZeroValue() bool                           { return len(o.fields) == 0 }
func (o *object) Type() ref.Type                              { return types.MapType }
func (o *object) Value() any                                  { return o.fields }
func (o *object) Get(key ref.Val) ref.Val                     { return o.general().Get(key) }
func (o *object) Equal(other ref.Val) ref.Val                 { return o.general().Equal(other) }
func (o *object) ConvertToType(t ref.Type) ref.Val            { return o.general().ConvertToType(t) }
func (o *object) ConvertToNative(t reflect.Type) (any, error) { return o.general().ConvertToNative(t) }
