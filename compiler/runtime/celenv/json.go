package celenv

import (
	"maps"
	"slices"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
)

// jsonAdapter shows JSON to CEL. It walks a map in the order of its keys, which
// is one of the orders that an API server may take, so that the same request
// always gets the same answer.
type jsonAdapter struct{}

func (a jsonAdapter) NativeToValue(value any) ref.Val {
	switch value := value.(type) {
	case ref.Val:
		return value
	case map[string]any:
		return &sortedMap{types.NewStringInterfaceMap(a, value), value}
	case []any:
		return types.NewDynamicList(a, value)
	}
	return types.DefaultTypeAdapter.NativeToValue(value)
}

type sortedMap struct {
	traits.Mapper
	fields map[string]any
}

func (m *sortedMap) Iterator() traits.Iterator {
	return types.NewStringList(jsonAdapter{}, slices.Sorted(maps.Keys(m.fields))).Iterator()
}

// IsZeroValue is what optional.ofNonZeroValue asks.
func (m *sortedMap) IsZeroValue() bool { return len(m.fields) == 0 }
