package spec

import (
	"reflect"
	"slices"
	"strings"
	"sync"
)

// field is what a struct field's tags say. Document explains them.
type field struct {
	key                      string
	index                    []int
	required, isMap, literal bool
	// enum has each value's spellings, the canonical one first.
	enum [][]string
}

var fieldsByType sync.Map

func fieldsOf(t reflect.Type) []field {
	if known, ok := fieldsByType.Load(t); ok {
		return known.([]field)
	}
	var fields []field
	for _, declared := range reflect.VisibleFields(t) {
		tag, tagged := declared.Tag.Lookup("spec")
		if !tagged {
			continue
		}
		parts := strings.Split(tag, ",")
		has := func(option string) bool { return slices.Contains(parts[1:], option) }
		f := field{key: parts[0], index: declared.Index, required: has("required"), isMap: has("map"), literal: has("literal")}
		if values, ok := declared.Tag.Lookup("enum"); ok {
			for value := range strings.SplitSeq(values, ",") {
				f.enum = append(f.enum, strings.Split(value, "="))
			}
		}
		fields = append(fields, f)
	}
	fieldsByType.Store(t, slices.Clip(fields))
	return slices.Clip(fields)
}

func requiredKeys(t reflect.Type) []string {
	var keys []string
	for _, f := range fieldsOf(t) {
		if f.required {
			keys = append(keys, f.key)
		}
	}
	return keys
}

// canonical returns the enum value that text spells.
func (f field) canonical(text string) (string, bool) {
	for _, spellings := range f.enum {
		// A YAML 1.1 tool that rewrites a file turns an unquoted OFF into false.
		if spellings[0] == "OFF" && text == "false" ||
			slices.ContainsFunc(spellings, func(s string) bool { return strings.EqualFold(s, text) }) {
			return spellings[0], true
		}
	}
	return "", false
}

func (f field) enumValues() []string {
	values := make([]string, len(f.enum))
	for i, spellings := range f.enum {
		values[i] = spellings[0]
	}
	return values
}
