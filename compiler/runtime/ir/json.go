package ir

import (
	"maps"
	"slices"
)

// Equal compares two JSON values as CEL does: 1 and 1.0 are equal.
func Equal(a, b any) bool {
	switch a := a.(type) {
	case map[string]any:
		b, ok := b.(map[string]any)
		return ok && maps.EqualFunc(a, b, Equal)
	case []any:
		b, ok := b.([]any)
		return ok && slices.EqualFunc(a, b, Equal)
	case int64:
		if b, ok := b.(float64); ok {
			return float64(a) == b
		}
	case float64:
		if b, ok := b.(int64); ok {
			return a == float64(b)
		}
	}
	return a == b
}

// Clone copies a JSON value deeply.
func Clone[T any](value T) T {
	cloned, _ := clone(value).(T) // only nil is no T, and then the zero T is right
	return cloned
}

func clone(value any) any {
	switch value := value.(type) {
	case map[string]any:
		copied := maps.Clone(value)
		for key, field := range copied {
			if IsContainer(field) {
				copied[key] = clone(field)
			}
		}
		return copied
	case []any:
		copied := slices.Clone(value)
		for i, item := range copied {
			copied[i] = clone(item)
		}
		return copied
	}
	return value
}

// IsContainer reports whether a JSON value is a map or a list, and so can be changed in place.
func IsContainer(value any) bool {
	switch value.(type) {
	case map[string]any, []any:
		return true
	}
	return false
}

// MapBytes is about the memory of a JSON object with that many fields, without their keys and values.
func MapBytes(fields int) int {
	const header, groupOfEight, fieldInATable = 48, 288, 80
	switch {
	case fields == 0:
		return header
	case fields <= 8:
		return header + groupOfEight
	}
	return header + fields*fieldInATable
}

// ListBytes is MapBytes for a list.
func ListBytes(items int) int { return 24 + 18*items }
