package ir

import "slices"

// Unknown stands for a value of which nothing is known before the request.
var Unknown = Value{Expr: &Expr{}}

// IsOpaque reports whether not even the value's shape is known before the request.
func (v Value) IsOpaque() bool { return v.Expr != nil || v.Lookup != nil }

// IsAbsent reports whether this is the zero Value.
func (v Value) IsAbsent() bool {
	return v.Const == nil && v.Map == nil && v.List == nil && !v.IsOpaque()
}

// Fields opens a map that is written out, and returns nil for any other value.
func (v Value) Fields() map[string]Value {
	constant, isMap := v.Const.(map[string]any)
	if !isMap {
		return v.Map
	}
	fields := make(map[string]Value, len(constant))
	for name, field := range constant {
		fields[name] = Value{Const: field}
	}
	return fields
}

// Items opens a list that is written out, and returns nil for any other value.
func (v Value) Items() []Value {
	constant, isList := v.Const.([]any)
	if !isList {
		return v.List
	}
	items := make([]Value, len(constant))
	for i, item := range constant {
		items[i].Const = item
	}
	return items
}

// Part returns a nested field, which may be absent. Inside a computed value it is Unknown.
func (v Value) Part(names ...string) Value {
	for _, name := range names {
		if v.IsOpaque() {
			return Unknown
		}
		v = v.Fields()[name]
	}
	return v
}

// Differs reports whether the values are sure not to be equal.
func (v Value) Differs(other Value) bool {
	if v.IsOpaque() || other.IsOpaque() {
		return false
	}
	if v.Map == nil && v.List == nil && other.Map == nil && other.List == nil {
		return !Equal(v.Const, other.Const)
	}
	fields, otherFields := v.Fields(), other.Fields()
	for name, field := range fields {
		if field.Differs(otherFields[name]) {
			return true
		}
	}
	return (fields == nil) != (otherFields == nil) || (v.Items() == nil) != (other.Items() == nil) ||
		!slices.EqualFunc(v.Items(), other.Items(), func(a, b Value) bool { return !a.Differs(b) })
}
