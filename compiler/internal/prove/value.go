package prove

import (
	"encoding/json"
	"maps"
	"slices"

	"admitc.dev/admitc/compiler/runtime/ir"
)

// unknown stands for a value that comes from the stored object, or that is one
// part of a computed value. It equals nothing, not even itself.
var unknown = ir.Value{Expr: &ir.Expr{}}

func isAbsent(v ir.Value) bool {
	return v.Const == nil && v.Map == nil && v.List == nil && !isOpaque(v)
}

// isOpaque reports whether not even the value's shape is known.
func isOpaque(v ir.Value) bool { return v.Expr != nil || v.Lookup != nil }

// fieldsOf returns the entries of a value that is known to be a map.
func fieldsOf(v ir.Value) (map[string]ir.Value, bool) {
	constant, ok := v.Const.(map[string]any)
	if !ok {
		return v.Map, v.Map != nil
	}
	fields := make(map[string]ir.Value, len(constant))
	for name, field := range constant {
		fields[name] = ir.Value{Const: field}
	}
	return fields, true
}

// itemsOf returns the items of a value that is known to be a list.
func itemsOf(v ir.Value) ([]ir.Value, bool) {
	constant, ok := v.Const.([]any)
	if !ok {
		return v.List, v.List != nil
	}
	items := make([]ir.Value, len(constant))
	for i, item := range constant {
		items[i].Const = item
	}
	return items, true
}

func partOf(v ir.Value, names ...string) ir.Value {
	for _, name := range names {
		if isOpaque(v) {
			return unknown
		}
		fields, _ := fieldsOf(v)
		v = fields[name]
	}
	return v
}

// appendScalars adds the constant leaves of a value that are not there yet.
func appendScalars(scalars []any, v ir.Value) []any {
	if isScalar(v.Const) && !slices.Contains(scalars, v.Const) {
		return append(scalars, v.Const)
	}
	fields, _ := fieldsOf(v)
	parts, _ := itemsOf(v)
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		parts = append(parts, fields[name])
	}
	for _, part := range parts {
		scalars = appendScalars(scalars, part)
	}
	return scalars
}

// same reports whether the values are sure to be equal, for one item of one object.
func same(a, b ir.Value) bool {
	switch {
	case a.Expr != nil && b.Expr != nil:
		return a.Expr.Source != "" && a.Expr.Source == b.Expr.Source
	case a.Map != nil && b.Map != nil:
		return maps.EqualFunc(a.Map, b.Map, same)
	case a.List != nil && b.List != nil:
		return slices.EqualFunc(a.List, b.List, same)
	}
	return a.IsConst() && ir.Equal(a.Const, b.Const)
}

// differ reports whether the values are sure not to be equal.
func differ(a, b ir.Value) bool {
	if isOpaque(a) || isOpaque(b) {
		return false
	}
	if a.Map == nil && a.List == nil && b.Map == nil && b.List == nil {
		return !ir.Equal(a.Const, b.Const)
	}
	aFields, aIsMap := fieldsOf(a)
	bFields, bIsMap := fieldsOf(b)
	for name, field := range aFields {
		if differ(field, bFields[name]) {
			return true
		}
	}
	aItems, aIsList := itemsOf(a)
	bItems, bIsList := itemsOf(b)
	mayBeEqual := func(a, b ir.Value) bool { return !differ(a, b) }
	return aIsMap != bIsMap || aIsList != bIsList || !slices.EqualFunc(aItems, bItems, mayBeEqual)
}

// isZero reports whether a field with omitempty would drop the value.
func isZero(value any) bool {
	switch value := value.(type) {
	case map[string]any:
		return len(value) == 0
	case []any:
		return len(value) == 0
	}
	return value == "" || value == false || ir.Equal(value, int64(0))
}

// show writes a JSON value on one line. Equal values give equal text.
func show(value any) string {
	if value == nil {
		return "absent"
	}
	text, err := json.Marshal(value)
	if err != nil {
		return err.Error()
	}
	return string(text)
}
