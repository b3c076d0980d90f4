package check

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/internal/celflow"
	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/runtime/ir"
	"admitc.dev/admitc/compiler/spec"
)

// refused stands in for a value whose error has been reported.
var refused = ir.Value{Const: ""}

// folded returns the part of params that a computed value stands for, or the value itself.
func (s *source) folded(value spec.Value) spec.Value {
	if value.CEL != nil {
		if constant, ok := s.constantValue(s.parse(*value.CEL)); ok {
			return constant
		}
	}
	return value
}

// value checks a value against the field that it is written to.
func (d *draft) value(value spec.Value, at ir.Path) ir.Value {
	value = d.folded(value)
	schema := d.kind.schemaAt(at)
	switch {
	case value.CEL != nil:
		return d.computed(*value.CEL, at)
	case value.Lookup != nil && d.holds(at, kube.String, value):
		return d.lookup(value.Lookup)
	case value.Map != nil && d.holds(at, kube.Map, value):
		return d.mapValue(value, at)
	case value.List != nil && d.holds(at, kube.List, value):
		item := at.Join(ir.Segment{Items: &ir.Items{}})
		items := mapped(value.List, func(v spec.Value) ir.Value { return d.value(v, item) })
		if len(schema.Keys) == 0 {
			items = mapped(items, func(v ir.Value) ir.Value { return d.withDefaults(v, item) })
		}
		return listOf(items)
	case value.Scalar != nil:
		return d.scalar(value, at, schema)
	case value.Lookup == nil && value.Map == nil && value.List == nil:
		d.Errorf(diag.Spec, value.Pos, "a value cannot be null").Fix = "leave the field out, or delete it with a remove step"
	}
	return refused
}

// holds reports a value of a type that its field cannot hold.
func (d *draft) holds(at ir.Path, given kube.Type, value spec.Value) bool {
	wanted := d.kind.schemaAt(at).Type
	if celflow.Fits(given, wanted) {
		return true
	}
	fault := d.Errorf(diag.Schema, value.Pos, "%s has type %s, and this value has type %s", d.kind.describe(at), wanted, given)
	switch {
	case value.Scalar != nil && wanted == kube.String:
		fault.Fix = fmt.Sprintf("quote it: %q", value.Written().Value)
	case value.Scalar != nil && given == kube.String && (wanted == kube.Int || wanted == kube.Bool):
		fault.Fix = "write it without quotes"
	case value.CEL != nil && wanted == kube.String:
		fault.Fix = "convert it with string(…)"
	}
	return false
}

func (d *draft) mapValue(value spec.Value, at ir.Path) ir.Value {
	fields := map[string]ir.Value{}
	for _, entry := range value.Map {
		if field, exists := d.field(at, entry.Key); exists {
			fields[entry.Key.Value] = d.value(entry.Value, field)
		}
	}
	return mapOf(fields)
}

// field returns the path of a map's entry, if there can be one.
func (d *draft) field(at ir.Path, key spec.Text) (ir.Path, bool) {
	if d.kind.schemaAt(at).Field(key.Value) == nil {
		d.List = append(d.List, d.kind.noSuchField(at, key.Value, key.Pos))
		return nil, false
	}
	field := at.Join(ir.Segment{Field: key.Value})
	d.checkLabelKey(field, key.Pos)
	return field, true
}

func (d *draft) checkLabelKey(field ir.Path, pos diag.Pos) {
	parent, key := field[:len(field)-1], field[len(field)-1].Field
	if len(parent) > 1 && parent[len(parent)-1].Field == "annotations" && parent[len(parent)-2].Field == "metadata" {
		key = strings.ToLower(key)
	} else if !d.isLabel(field) {
		return
	}
	if problems := validation.IsQualifiedName(key); len(problems) > 0 {
		d.Errorf(diag.Schema, pos, "%q is not a valid key for %s: %s", key, parent, problems[0])
	}
}

func (d *draft) isLabel(path ir.Path) bool {
	return len(path) > 0 && holdsLabelValues(path[:len(path)-1]) && d.kind.schemaAt(path[:len(path)-1]).Type == kube.Map
}

func (d *draft) scalar(value spec.Value, at ir.Path, schema *kube.Schema) ir.Value {
	scalar := value.Scalar
	if number, ok := scalar.(float64); ok && schema.Type == kube.Int && number == float64(int64(number)) {
		scalar = int64(number)
	}
	if !d.holds(at, scalarType(scalar), value) {
		return refused
	}
	stored, err := schema.Normalize(scalar)
	if invalid, ok := errors.AsType[*kube.ValueError](err); ok {
		d.Errorf(diag.Schema, value.Pos, "%s: %s", d.kind.describe(at), invalid.Problem)
	}
	text, isText := scalar.(string)
	if isText && text != "" && len(schema.Enum) > 0 && !slices.Contains(schema.Enum, text) {
		d.Errorf(diag.Schema, value.Pos, "%s is one of %s, and cannot be %q%s",
			d.kind.describe(at), strings.Join(schema.Enum, ", "), text, diag.DidYouMean(text, schema.Enum))
	}
	if isText && d.isLabel(at) {
		if problems := validation.IsValidLabelValue(text); len(problems) > 0 {
			d.Errorf(diag.Schema, value.Pos, "%q is not a valid label value: %s", text, problems[0])
		}
	}
	return ir.Value{Const: cmp.Or(stored, scalar)}
}

func scalarType(scalar any) kube.Type {
	switch scalar.(type) {
	case bool:
		return kube.Bool
	case int64:
		return kube.Int
	case float64:
		return kube.Number
	}
	return kube.String
}

func (d *draft) computed(text spec.Text, at ir.Path) ir.Value {
	node := d.parse(text)
	expr, result := d.compile(node)
	if foreign := cmp.Or(result.foreign, result.foreignPart); foreign != "" {
		d.Errorf(diag.CEL, text.Pos, "a value must be plain JSON, and this has type %s", foreign).
			Fix = "end an optional with .orValue(…), and convert other types with string(…)"
	}
	if d.holds(at, result.kind, spec.Value{Pos: text.Pos, CEL: &text}) &&
		d.isLabel(at) && !d.untyped && node != unreadable && !givesLabelValue(node, d.envs[0].scope) {
		d.Warnf(diag.CEL, text.Pos, "the server rejects the object if this is not a valid label value").Fix = "wrap it in labelValue(…)"
	}
	return ir.Value{Expr: expr}
}

func (d *draft) lookup(lookup *spec.Lookup) ir.Value {
	d.refer(providerKind, lookup.Provider)
	onFailure := cmp.Or(ir.LookupFailure(lookup.FailurePolicy.Value), ir.LookupFail)
	if (onFailure == ir.LookupUseDefault) != lookup.Default.Given() {
		d.Errorf(diag.Spec, lookup.Provider.Pos, "a lookup has a default if, and only if, its failurePolicy is UseDefault")
	}
	return ir.Value{Lookup: &ir.Lookup{
		Provider: lookup.Provider.Value, Key: *d.expect(d.parse(lookup.Key), kube.String, "a lookup's key"),
		OnFailure: onFailure, Default: lookup.Default.Value,
	}}
}

func sameConstant(a, b ir.Value) bool { return a.IsConst() && ir.Equal(a.Const, b.Const) }

// mapOf makes a map, which is a constant if all of its fields are.
func mapOf(fields map[string]ir.Value) ir.Value {
	constant := make(map[string]any, len(fields))
	for name, field := range fields {
		if !field.IsConst() {
			return ir.Value{Map: fields}
		}
		constant[name] = field.Const
	}
	return ir.Value{Const: constant}
}

// listOf makes a list, which is a constant if all of its items are.
func listOf(items []ir.Value) ir.Value {
	constant := make([]any, len(items))
	for i, item := range items {
		if !item.IsConst() {
			return ir.Value{List: items}
		}
		constant[i] = item.Const
	}
	return ir.Value{Const: constant}
}

// fieldOf returns a nested field, if it is stated. It is not visible if a map on
// the way to it is computed.
func fieldOf(value ir.Value, field []string) (found ir.Value, stated, visible bool) {
	for _, name := range field {
		fields := value.Fields()
		if fields == nil {
			return ir.Value{}, false, false
		}
		if value, stated = fields[name]; !stated {
			return ir.Value{}, false, true
		}
	}
	return value, true, true
}
