package ir

import (
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Path leads into an object. A null counts as absent all along it.
type Path []Segment

// Segment is a field or map key, or else some items of the list reached so far.
// So spec.containers[*].image has four.
type Segment struct {
	Field string `json:"field,omitempty"`
	Items *Items `json:"items,omitempty"`
}

// Items selects items of a list.
type Items struct {
	// Where must all hold; none selects every item. Duplicates are all selected.
	Where []Key `json:"where,omitempty"`
	// Index, if set, selects only the item at that place, and there is no Where. It
	// occurs only in a step's Each. Any edit that adds or removes an item can change
	// which item that is, so it excludes no other selector.
	Index *int `json:"index,omitempty"`
	// Identity is the list's keys by its schema, or none. It pairs an item with
	// its counterpart in another version of the list: the item at the same index
	// if that has the same identity, else the first that has. Without keys, the
	// counterpart is the item at the same index.
	Identity []KeyField `json:"identity,omitempty"`
	// OnlyNew leaves out the items that have a counterpart in the stored object.
	OnlyNew bool `json:"onlyNew,omitempty"`
}

// KeyField is a field that tells a list's items apart.
type KeyField struct {
	// Field may be nested. It is empty where the item as a whole is meant.
	Field []string `json:"field,omitempty"`
	// Default is what an item without the field counts as having.
	Default any `json:"default,omitempty"`
}

// Key holds for an item whose field equals Value.
type Key struct {
	KeyField
	// Value is constant, except in an edit's path.
	Value Value `json:"value"`
	// Stored, if set, is Value as the server stores it, and is equal too.
	Stored *Value `json:"stored,omitempty"`
}

// Fields makes a path of field names.
func Fields(names ...string) Path {
	path := make(Path, len(names))
	for i, name := range names {
		path[i].Field = name
	}
	return path
}

// Join returns a new path, and leaves p as it is.
func (p Path) Join(rest ...Segment) Path { return slices.Concat(p, rest) }

// Pattern returns the field names, with "*" for a list's items.
func (p Path) Pattern() []string {
	pattern := make([]string, len(p))
	for i, segment := range p {
		pattern[i] = segment.Field
		if segment.Items != nil {
			pattern[i] = Any
		}
	}
	return pattern
}

// Overlaps reports whether the paths may reach one place, or one may reach a
// part of what the other does.
func (p Path) Overlaps(other Path) bool {
	for i := range min(len(p), len(other)) {
		if p[i].Excludes(other[i]) {
			return false
		}
	}
	return true
}

// Excludes reports whether the segments are sure to lead to different places.
// A field and a list's items disagree on the shape, so they are not. The field
// Any stands for every entry of a map.
func (s Segment) Excludes(other Segment) bool {
	if s.Items == nil || other.Items == nil {
		return s.Items == other.Items && s.Field != other.Field && s.Field != Any && other.Field != Any
	}
	for _, a := range s.Items.Where {
		for _, b := range other.Items.Where {
			if a.excludes(b) || b.excludes(a) {
				return true
			}
		}
	}
	return false
}

// excludes reports whether an item that satisfies k cannot satisfy inner, a key
// on the same field or on a part of it.
func (k Key) excludes(inner Key) bool {
	if len(k.Field) > len(inner.Field) || !slices.Equal(k.Field, inner.Field[:len(k.Field)]) {
		return false
	}
	inner.Field = inner.Field[len(k.Field):]
	// A computed stored form has the constant fields of the value.
	isAsWritten := k.Stored == nil || k.Stored.IsOpaque() && len(inner.Field) > 0 && k.Value.Part(inner.Field...).IsConst()
	return !inner.MayHold(k.Value) && (isAsWritten || !inner.MayHold(*k.Stored))
}

// MayHold reports whether the item may satisfy the key.
func (k Key) MayHold(item Value) bool {
	field := item.Part(k.Field...)
	if field.IsAbsent() {
		field.Const = k.Default
	}
	return !field.Differs(k.Value) || k.Stored != nil && !field.Differs(*k.Stored)
}

// Spellings returns the values that satisfy the key.
func (k Key) Spellings() []Value {
	if k.Stored == nil {
		return []Value{k.Value}
	}
	return []Value{k.Value, *k.Stored}
}

var plainValue = regexp.MustCompile(`^[A-Za-z0-9_.-]+$`)

// isPlainField is written out, since the checker knows places by their text, and a regular expression is slow.
func isPlainField(name string) bool {
	for i, c := range []byte(name) {
		if isStart := 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || c == '_'; !isStart && (i == 0 || c != '-' && (c < '0' || c > '9')) {
			return false
		}
	}
	return name != ""
}

// String writes the path as a spec would.
func (p Path) String() string {
	var text strings.Builder
	for i, segment := range p {
		switch {
		case segment.Items != nil:
			text.WriteString("[" + segment.Items.String() + "]")
		case !isPlainField(segment.Field):
			text.WriteString("[" + strconv.Quote(segment.Field) + "]")
		case i > 0:
			text.WriteString("." + segment.Field)
		default:
			text.WriteString(segment.Field)
		}
	}
	return text.String()
}

func (items *Items) String() string {
	if items.Index != nil {
		return strconv.Itoa(*items.Index)
	}
	if len(items.Where) == 0 {
		return Any
	}
	keys := make([]string, len(items.Where))
	for i, key := range items.Where {
		keys[i] = strings.Join(key.Field, ".") + "=" + key.Value.brief()
	}
	return strings.Join(keys, ",")
}

func (v Value) brief() string {
	if text, ok := v.Const.(string); ok && plainValue.MatchString(text) {
		return text
	}
	if text, err := json.Marshal(v.Const); err == nil && v.IsConst() {
		return string(text)
	}
	return "…"
}
