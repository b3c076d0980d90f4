package plainjson

import (
	"encoding/json"
	"slices"
	"strconv"
)

// Append appends a value's JSON, with the keys of maps in order.
func Append(out []byte, value any) (_ []byte, err error) {
	switch value := value.(type) {
	case string:
		return AppendString(out, value), nil
	case int64:
		return strconv.AppendInt(out, value, 10), nil
	case bool:
		return strconv.AppendBool(out, value), nil
	case []any:
		out = append(out, '[')
		for i := 0; i < len(value) && err == nil; i++ {
			out, err = Append(separate(out, i), value[i])
		}
		return append(out, ']'), err
	case map[string]any:
		return appendMap(out, value)
	}
	encoded, err := json.Marshal(value)
	return append(out, encoded...), err
}

func appendMap(out []byte, fields map[string]any) (_ []byte, err error) {
	keys := make([]string, 0, 8)
	for key := range fields {
		keys = append(keys, key)
	}
	slices.Sort(keys)
	out = append(out, '{')
	for i := 0; i < len(keys) && err == nil; i++ {
		out, err = Append(append(AppendString(separate(out, i), keys[i]), ':'), fields[keys[i]])
	}
	return append(out, '}'), err
}

func separate(out []byte, index int) []byte {
	if index > 0 {
		return append(out, ',')
	}
	return out
}

// AppendString appends a string's JSON.
func AppendString(out []byte, text string) []byte {
	for i := range len(text) {
		if !plain[text[i]] {
			encoded, _ := json.Marshal(text) // Any string has an encoding.
			return append(out, encoded...)
		}
	}
	return append(append(append(out, '"'), text...), '"')
}

// MaxLength bounds the length of a value's JSON, without reading its strings.
func MaxLength(value any) int {
	const scalar, escape = 32, len(`\u0000`)
	length := scalar
	switch value := value.(type) {
	case string:
		length += escape * len(value)
	case []any:
		for _, item := range value {
			length += MaxLength(item)
		}
	case map[string]any:
		for key, field := range value {
			length += escape*len(key) + MaxLength(field)
		}
	}
	return length
}
