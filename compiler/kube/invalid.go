package kube

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/json"
)

// A constraint is a rule of the server's validation for every value of one Go type. See constraints.
type constraint struct {
	// fields are those at which a write can break it. A write of the whole value always can.
	fields []Path
	// broken says how a value breaks it, or returns "".
	broken func(object) string
	near   []Approach
}

// An Approach changes a valid value into another, which a write at the path below it may make invalid.
type Approach func(value map[string]any, written Path)

func validated(broken func(object) string, fields ...string) constraint {
	return constraint{fields: parsePaths(fields...), broken: broken}
}

// forbid refuses the values for which all terms hold. A term is FIELD, !FIELD, FIELD=VALUE or FIELD!=VALUE.
func forbid(reason string, terms ...string) constraint {
	var c constraint
	var tests []func(object) bool
	for _, term := range terms {
		field, want, compares := strings.Cut(term, "=")
		path, negated := parsePath(strings.Trim(field, "!")), strings.Contains(field, "!")
		c.fields = append(c.fields, path)
		tests = append(tests, func(o object) bool {
			value := get(o, path...)
			return negated != (value != nil && (!compares || fmt.Sprint(value) == want))
		})
	}
	c.broken = func(o object) string {
		if slices.ContainsFunc(tests, func(holds func(object) bool) bool { return !holds(o) }) {
			return ""
		}
		return reason
	}
	return c
}

func (c constraint) approached(near ...Approach) constraint {
	c.near = near
	return c
}

// having approaches by JSON in which null removes a field, and whose fields replace those of the value.
func having(text string) Approach {
	return func(o object, _ Path) {
		var fields object
		if err := json.Unmarshal([]byte(text), &fields); err != nil {
			panic(err)
		}
		maps.Copy(o, fields)
		maps.DeleteFunc(o, func(_ string, value any) bool { return value == nil })
	}
}

// Invalid says why the server refuses a defaulted object of this kind, or returns "". It knows only
// rules that relate two fields, which are those that a mutation of one of them can break.
func (k *Kind) Invalid(obj map[string]any) string { return k.Schema.invalid(obj) }

func (s *Schema) invalid(value any) string {
	items, _ := value.([]any)
	fields, _ := value.(object)
	if s == nil || items == nil && fields == nil {
		return ""
	}
	for _, item := range items {
		if reason := s.Elem.invalid(item); reason != "" {
			return reason
		}
	}
	for _, c := range constraints[s.name] {
		if reason := c.broken(fields); reason != "" {
			return reason
		}
	}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		if reason := s.Fields[name].invalid(fields[name]); reason != "" {
			return reason
		}
	}
	return ""
}

// A Hazard is a rule of Invalid that a write can break. Equal Rules are the same, in whatever kind.
type Hazard struct {
	Rule any
	// Depth says how much of the written path leads to the value that the rule is about.
	Depth int
	// Approaches are for that value. There are none where the write replaces it.
	Approaches []Approach
}

// Hazards returns those of a write at a path. The value is nil unless it is a constant.
func (k *Kind) Hazards(written Path, value any) (found []Hazard) {
	s := k.Schema
	for depth := 0; s != nil && depth < len(written); depth++ {
		for i, c := range constraints[s.name] {
			if slices.ContainsFunc(c.fields, func(field Path) bool { return overlap(field, written[depth:]) }) {
				found = append(found, Hazard{&constraints[s.name][i], depth, c.near})
			}
		}
		s = s.At(written[depth : depth+1])
	}
	if value != nil && s.invalid(value) == "" {
		return found
	}
	return s.appendHazards(found)
}

func (s *Schema) appendHazards(found []Hazard) []Hazard {
	if s == nil {
		return found
	}
	for i := range constraints[s.name] {
		found = append(found, Hazard{Rule: &constraints[s.name][i]})
	}
	for _, field := range s.Fields {
		found = field.appendHazards(found)
	}
	return s.Elem.appendHazards(found)
}
