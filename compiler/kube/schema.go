package kube

import (
	"maps"
	"slices"
	"strings"
)

// A Path names a place in an object by its field names, with "*" for any list item or map key:
// {"spec", "containers", "*", "image"}.
type Path = []string

// A Type is the shape of a value.
type Type uint8

// The types. Bytes and times are strings with a Format.
const (
	Any    Type = iota
	Object      // fixed Fields
	Map         // any keys, with values of Elem
	List
	String
	Int
	Number
	Bool
	IntOrString
	Quantity
)

func (t Type) String() string {
	return [...]string{"any", "object", "map", "list", "string", "integer", "number", "boolean", "integer or string", "quantity"}[t]
}

// The formats that change what a value may be or how it is stored.
const (
	FormatBytes     = "byte"       // a String in base64
	FormatTime      = "date-time"  // a String in RFC 3339
	FormatMicroTime = "micro-time" // the same with microseconds
	FormatInt32     = "int32"
	FormatMilli     = "milli" // a Quantity that is rounded up to thousandths
)

// A Schema describes one place in an object.
type Schema struct {
	Type   Type
	Format string
	Fields map[string]*Schema
	Elem   *Schema
	// Keys are the fields that identify an item of a List; a nested one is written "metadata.name".
	Keys     []string
	Required []string
	Enum     []string
	// Default is the constant that the server fills in here wherever the parent exists.
	Default any
	// OmitZero says that false, 0, "" and an empty list or map vanish when stored.
	OmitZero bool
	// NullWhenAbsent says that admission is shown null here, not nothing, as for a Role without rules.
	// Default leaves the null out, but keeps an empty list, which vanishes only in storage.
	NullWhenAbsent bool
	// Open says that an Object keeps fields that it does not declare.
	Open bool
	// GateOff is the feature gate for want of which the server drops this field, unless it has been turned on.
	// Default keeps the field, as mutators see it.
	GateOff *Gate

	name     string // of the Go type, for a built-in Object
	rules    []rule // what the server writes into an Object
	custom   bool   // from a CRD
	nullable bool
}

var anything = &Schema{Type: Any}

// Field returns the schema of a field or map value, or nil if there can be none.
func (s *Schema) Field(name string) *Schema {
	switch {
	case s == nil:
		return nil
	case s.Type == Map:
		return s.Elem
	case s.Fields[name] != nil:
		return s.Fields[name]
	case s.Type == Any || s.Open:
		return anything
	}
	return nil
}

// Items returns the schema of a list's items and their keys, which are nil for a nil schema.
func (s *Schema) Items() (*Schema, []string) {
	if s == nil {
		return nil, nil
	}
	return s.Elem, s.Keys
}

// IsAlwaysCollection reports whether a value that is present here is sure to be the map or list that s says, and not null.
func (s *Schema) IsAlwaysCollection() bool {
	return (s.Type == Object || s.Type == Map || s.Type == List) && !s.nullable && !s.NullWhenAbsent
}

// FieldNames returns the declared fields, sorted.
func (s *Schema) FieldNames() []string {
	if s == nil {
		return nil
	}
	return slices.Sorted(maps.Keys(s.Fields))
}

// At returns the schema at path below s, or nil if there can be nothing there.
func (s *Schema) At(path Path) *Schema {
	for _, name := range path {
		if s != nil && s.Type == List && name == "*" {
			s = s.Elem
		} else {
			s = s.Field(name)
		}
	}
	return s
}

// parsePath reads the notation of this package's tables: a.b.*.c, and a.b[key.with.dots] at the end.
func parsePath(text string) Path {
	text, key, hasKey := strings.Cut(text, "[")
	path := strings.Split(text, ".")
	if hasKey {
		path = append(path, strings.TrimSuffix(key, "]"))
	}
	return path
}

func parsePaths(texts ...string) []Path {
	paths := make([]Path, len(texts))
	for i, text := range texts {
		paths[i] = parsePath(text)
	}
	return paths
}

// overlap reports whether one path can lie within the other.
func overlap(a, b Path) bool {
	for i := range min(len(a), len(b)) {
		if a[i] != b[i] && a[i] != "*" && b[i] != "*" {
			return false
		}
	}
	return true
}

// within reports whether all that path names lies at or below pattern, whose names may end in "*".
func within(path, pattern Path) bool {
	return len(path) >= len(pattern) && slices.EqualFunc(path[:len(pattern)], pattern, func(name, want string) bool {
		prefix, open := strings.CutSuffix(want, "*")
		return name == want || open && strings.HasPrefix(name, prefix)
	})
}
