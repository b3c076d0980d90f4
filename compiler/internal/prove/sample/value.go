package sample

import (
	"encoding/json"
	"maps"
	"slices"

	"admitc.dev/admitc/compiler/runtime/ir"
)

// AppendScalars adds the constant leaves of a value that are not there yet.
func AppendScalars(scalars []any, v ir.Value) []any {
	if _, isFraction := v.Const.(float64); (isFraction || IsScalar(v.Const)) && !slices.Contains(scalars, v.Const) {
		return append(scalars, v.Const)
	}
	fields := v.Fields()
	parts := v.Items()
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		parts = append(parts, fields[name])
	}
	for _, part := range parts {
		scalars = AppendScalars(scalars, part)
	}
	return scalars
}

// IsZero reports whether a field with omitempty would drop the value.
func IsZero(value any) bool {
	switch value := value.(type) {
	case map[string]any:
		return len(value) == 0
	case []any:
		return len(value) == 0
	}
	return value == "" || value == false || ir.Equal(value, int64(0))
}

// Show writes a JSON value on one line. Equal values give equal text.
func Show(value any) string {
	if value == nil {
		return "absent"
	}
	text, err := json.Marshal(value)
	if err != nil {
		return err.Error()
	}
	return string(text)
}

func IsScalar(value any) bool {
	switch value.(type) {
	case string, bool, int64:
		return true
	}
	return false
}
