package spec

import (
	"maps"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/kyaml/yaml"

	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/document"
)

// Value is JSON with positions, in which parts may be computed. At most one field
// beside Pos is set; none means null.
type Value struct {
	Pos diag.Pos
	// Scalar is a string, bool, int64 or float64.
	Scalar any
	CEL    *Text
	Lookup *Lookup
	// Map and List are empty, not nil, for {} and [].
	Map  []Entry
	List []Value
	// written is the scalar as it was typed.
	written Text
}

// Entry is one field of a map.
type Entry struct {
	Key   Text
	Value Value
}

// Lookup is a value written {$lookup: {…}}, which a Provider supplies.
type Lookup struct {
	Provider Text `spec:"provider,required"`
	// Key is CEL.
	Key           Text `spec:"key,required"`
	FailurePolicy Text `spec:"failurePolicy" enum:"Fail,Ignore,UseDefault"`
	Default       Text `spec:"default"`
}

// ValueOf returns plain JSON as a Value, with every part at one position.
func ValueOf(plain any, pos diag.Pos) Value {
	value := Value{Pos: pos}
	switch plain := plain.(type) {
	case map[string]any:
		value.Map = make([]Entry, 0, len(plain))
		for _, key := range slices.Sorted(maps.Keys(plain)) {
			value.Map = append(value.Map, Entry{Text{Value: key, Pos: pos}, ValueOf(plain[key], pos)})
		}
	case []any:
		value.List = make([]Value, len(plain))
		for i, item := range plain {
			value.List[i] = ValueOf(item, pos)
		}
	case int:
		value.Scalar = int64(plain)
	default:
		value.Scalar = plain
	}
	return value
}

// Plain returns the value as plain JSON, and false if any part of it is computed.
func (v Value) Plain() (plain any, constant bool) {
	switch {
	case v.CEL != nil || v.Lookup != nil:
		return nil, false
	case v.Map != nil:
		fields := make(map[string]any, len(v.Map))
		for _, entry := range v.Map {
			if fields[entry.Key.Value], constant = entry.Value.Plain(); !constant {
				return nil, false
			}
		}
		return fields, true
	case v.List != nil:
		items := make([]any, len(v.List))
		for i, item := range v.List {
			if items[i], constant = item.Plain(); !constant {
				return nil, false
			}
		}
		return items, true
	}
	return v.Scalar, true
}

// Field returns a map's field, or nil.
func (v Value) Field(name string) *Value {
	if i := slices.IndexFunc(v.Map, func(e Entry) bool { return e.Key.Value == name }); i >= 0 {
		return &v.Map[i].Value
	}
	return nil
}

// Written returns a scalar as it was typed: 1.30 where Scalar is 1.3, yes where it
// is true. It is not Given for a value that no file holds.
func (v Value) Written() Text { return v.written }

// value reads a Value. In a literal one, $cel and $lookup are keys like any other.
func (d *decoder) value(node *yaml.Node, literal bool) Value {
	value := Value{Pos: d.At(node)}
	if !d.untagged(node) {
		return value
	}
	switch node.Kind {
	case yaml.SequenceNode:
		value.List = make([]Value, len(node.Content))
		for i, item := range node.Content {
			value.List[i] = d.value(item, literal)
		}
	case yaml.MappingNode:
		value.Map = []Entry{}
		for key, child := range document.Fields(node) {
			if !literal && isDirective(key.Value) {
				return d.computed(node, key, child)
			}
			value.Map = append(value.Map, Entry{d.Text(key), d.value(child, literal)})
		}
	default:
		value.Scalar, value.written = document.Scalar(node), d.Text(node)
		if truth, ok := value.Scalar.(bool); ok && !slices.Contains([]string{"true", "false"}, strings.ToLower(node.Value)) {
			d.problems.Warnf(diag.Spec, value.Pos, "unquoted %s is the boolean %t, as it is to kubectl; write %[2]t or %[1]q", node.Value, truth)
		}
	}
	return value
}

// isDirective also takes near misses, which would otherwise be written into objects.
func isDirective(key string) bool {
	key = strings.ToLower(key)
	return strings.HasPrefix(key, "$cel") || strings.HasPrefix(key, "$lookup")
}

func (d *decoder) computed(node, key, argument *yaml.Node) Value {
	value := Value{Pos: d.At(node)}
	switch {
	case len(node.Content) > 2:
		d.errorf(key, "%s must be the only key of its map", key.Value).Fix = "inside { }, quote an expression that holds a comma"
	case document.IsNull(argument):
		d.errorf(key, "%s is empty", key.Value)
	case key.Value == "$cel":
		d.into(&value.CEL, argument, key.Value)
	case key.Value == "$lookup":
		d.into(&value.Lookup, argument, key.Value)
	default:
		d.errorf(key, "unknown key %q%s", key.Value, diag.DidYouMean(key.Value, []string{"$cel", "$lookup"}))
	}
	return value
}
