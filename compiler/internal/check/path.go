package check

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/runtime/ir"
	"admitc.dev/admitc/compiler/spec"
)

func (c *checker) parsePath(text spec.Text) (spec.Path, bool) {
	path, fault := spec.ParsePath(text)
	if fault != nil {
		c.List = append(c.List, fault)
	}
	return path, fault == nil
}

func schemaFault(pos diag.Pos, format string, args ...any) *diag.Diagnostic {
	return new(diag.List).Errorf(diag.Schema, pos, format, args...)
}

// resolve returns the path in an object of this kind. A path that starts at
// containers is taken through the given list of them.
func (k kind) resolve(path spec.Path, containerList string) (ir.Path, *diag.Diagnostic) {
	return k.resolveBy(path, containerList, k.descend)
}

func (k kind) resolveBy(path spec.Path, containerList string, descend func(ir.Path, spec.Segment) (ir.Segment, *diag.Diagnostic)) (ir.Path, *diag.Diagnostic) {
	var resolved ir.Path
	if path.Root != spec.ObjectRoot {
		if !k.hasPod() {
			return nil, schemaFault(path.Segments[0].Pos, "a %s has no pod template, so a path cannot start with pod or containers", k)
		}
		resolved = k.podPath()
	}
	if path.Root == spec.ContainersRoot {
		resolved = resolved.Join(ir.Fields("spec", containerList)...)
	}
	for _, segment := range path.Segments {
		next, fault := descend(resolved, segment)
		if fault != nil {
			return nil, fault
		}
		resolved = resolved.Join(next)
	}
	return resolved, nil
}

func (k kind) descend(at ir.Path, segment spec.Segment) (ir.Segment, *diag.Diagnostic) {
	schema := k.schemaAt(at)
	switch {
	case segment.Selector && schema.Type != kube.List && schema.Type != kube.Any:
		return ir.Segment{}, schemaFault(segment.Pos, "%s has type %s, and only a list has items to select", k.describe(at), schema.Type)
	case segment.Selector:
		return k.selector(at, segment)
	case schema.Type == kube.List:
		return ir.Segment{}, schemaFault(segment.Pos, "%s is a list; select its items with [*] or [key=value]", k.describe(at))
	case schema.Field(segment.Field) == nil:
		return ir.Segment{}, k.noSuchField(at, segment.Field, segment.Pos)
	}
	return ir.Segment{Field: segment.Field}, nil
}

func (k kind) describe(path ir.Path) string {
	if len(path) == 0 {
		return k.String()
	}
	return fmt.Sprintf("%s's %s", k, path)
}

func (k kind) noSuchField(at ir.Path, name string, pos diag.Pos) *diag.Diagnostic {
	schema := k.schemaAt(at)
	if schema.Type != kube.Object {
		fault := schemaFault(pos, "%s has type %s, and so no field %q", k.describe(at), schema.Type, name)
		if len(at) > 1 && k.schemaAt(at[:len(at)-1]).Type == kube.Map {
			fault.Fix = `write a key that has dots as ["example.org/key"]`
		}
		return fault
	}
	fault := schemaFault(pos, "%s has no field %q%s", k.describe(at), name, diag.DidYouMean(name, schema.FieldNames()))
	switch newest := kube.NewCatalog(kube.Newest).Lookup(k.Group, k.Version, k.Kind.Kind); {
	case k.hasPod() && k.schemaAt(k.podPath().Join(at...).Join(ir.Segment{Field: name})) != nil:
		fault.Fix = "start the path with pod., which leads to the pod template of each workload kind"
	case newest != nil && newest.Schema.At(at.Pattern()).Field(name) != nil:
		fault.Fix = "a later Kubernetes has that field: set the Environment's `kubernetes` to the cluster's version"
	}
	return fault
}

func (k kind) selector(list ir.Path, segment spec.Segment) (ir.Segment, *diag.Diagnostic) {
	items := &ir.Items{Index: segment.Index, Identity: identity(k.schemaAt(list))}
	keyed := items.Identity != nil
	for _, key := range segment.Keys {
		at := list.Join(ir.Segment{Items: &ir.Items{}})
		for _, name := range key.Field {
			if k.schemaAt(at).Field(name) == nil {
				return ir.Segment{}, k.noSuchField(at, name, key.Pos)
			}
			at = at.Join(ir.Segment{Field: name})
		}
		schema := k.schemaAt(at)
		value, err := keyValue(key, schema)
		if err != nil {
			return ir.Segment{}, schemaFault(key.Pos, "%s has type %s, and cannot be %q", k.describe(at), schema.Type, key.Value)
		}
		field := ir.KeyField{Field: key.Field, Default: schema.Default}
		if field.Default == nil && schema.OmitZero && isZero(value) {
			field.Default = value
		}
		items.Where = append(items.Where, ir.Key{KeyField: field, Value: ir.Value{Const: value}})
		if !keyed {
			items.Identity = append(items.Identity, field)
		}
	}
	return ir.Segment{Items: items}, nil
}

// identity returns the keys of a list, by its schema.
func identity(list *kube.Schema) []ir.KeyField {
	return mapped(list.Keys, func(key string) ir.KeyField {
		field := ir.KeyField{Field: strings.Split(key, ".")}
		if schema := list.Elem.At(field.Field); schema != nil {
			field.Default = schema.Default
		}
		return field
	})
}

func isZero(value any) bool { return slices.Contains([]any{"", false, int64(0), float64(0)}, value) }

// keyValue types a selector's value by the schema, or without one as YAML would.
func keyValue(key spec.Key, schema *kube.Schema) (any, error) {
	number, notNumber := strconv.ParseInt(key.Value, 10, 64)
	switch schema.Type {
	case kube.String:
		return key.Value, nil
	case kube.Int:
		return number, notNumber
	case kube.Bool:
		return strconv.ParseBool(key.Value)
	case kube.Number:
		return strconv.ParseFloat(key.Value, 64)
	case kube.Quantity:
		return kube.CanonicalQuantity(key.Value)
	case kube.Any, kube.IntOrString:
		if !key.Quoted && notNumber == nil {
			return number, nil
		}
		if !key.Quoted && schema.Type == kube.Any && (key.Value == "true" || key.Value == "false") {
			return key.Value == "true", nil
		}
		return key.Value, nil
	default:
		return nil, strconv.ErrSyntax
	}
}

// selectors returns the length of each prefix of the path that ends in a list's items.
func selectors(path ir.Path) []int {
	var ends []int
	for i, segment := range path {
		if segment.Items != nil {
			ends = append(ends, i+1)
		}
	}
	return ends
}

// within reports whether the path lies at or below the fields, of which "*" is any list's items.
func within(path ir.Path, fields ...string) bool {
	return len(path) >= len(fields) && slices.Equal(path[:len(fields)].Pattern(), fields)
}
