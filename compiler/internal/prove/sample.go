package prove

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// otherText is the value, or the key, that no spec mentions.
const otherText = "other"

// otherValue returns a value that fits the schema and is none of those taken, or nil.
func otherValue(schema *kube.Schema, taken []any) any {
	for n := range len(taken) + 1 {
		value := nthValue(schema, n)
		if !slices.ContainsFunc(taken, func(t any) bool { return ir.Equal(t, value) }) {
			return value
		}
	}
	return nil
}

// nthValue gives different values for different n, as far as the schema has them.
func nthValue(schema *kube.Schema, n int) any {
	text := otherText
	if n > 0 {
		text = fmt.Sprint(otherText, "-", n+1)
	}
	switch typeOf(schema) {
	case kube.Any:
		return text
	case kube.Bool:
		return n == 0
	case kube.Int, kube.Number, kube.IntOrString:
		return int64(n + 1)
	case kube.Quantity:
		return fmt.Sprint(n + 1)
	case kube.Map:
		return object{text: nthValue(schema.Elem, 0)}
	case kube.List:
		return []any{nthValue(schema.Elem, n)}
	case kube.Object:
		return nthObject(schema, n, nil)
	case kube.String:
	}
	switch {
	case len(schema.Enum) > 0:
		return schema.Enum[n%len(schema.Enum)]
	case schema.Format == kube.FormatBytes:
		return strings.Repeat("b3Ro", n+1)
	case schema.Format == kube.FormatTime:
		return fmt.Sprintf("%d-01-01T00:00:00Z", 2000+n)
	}
	return text
}

// nthObject varies one plain field that is not in use.
func nthObject(schema *kube.Schema, n int, inUse []string) object {
	fields, _ := schema.Sample().(object)
	if fields == nil {
		fields = object{}
	}
	for _, name := range inUse {
		delete(fields, name)
	}
	for _, name := range slices.Concat(schema.Required, schema.FieldNames()) {
		field := schema.Field(name)
		if kind := typeOf(field); (kind == kube.String && len(field.Enum) == 0 || kind == kube.Int) && !slices.Contains(inUse, name) {
			fields[name] = nthValue(field, n)
			break
		}
	}
	return fields
}

// sampleOf returns the value with something that fits in place of each computed part.
func sampleOf(value ir.Value, schema *kube.Schema) any {
	switch {
	case isOpaque(value):
		return nthValue(schema, 0)
	case value.Map != nil:
		fields := object{}
		for name, field := range value.Map {
			fields[name] = sampleOf(field, schema.Field(name))
		}
		return fields
	case value.List != nil:
		items := make([]any, len(value.List))
		for i, item := range value.List {
			items[i] = sampleOf(item, schema.At(kube.Path{ir.Any}))
		}
		return items
	}
	return ir.Clone(value.Const)
}

// skeleton returns the least value that has the leaf at the path.
func skeleton(path ir.Path, leaf any) any {
	for _, segment := range slices.Backward(path) {
		switch {
		case segment.Items != nil:
			for _, key := range segment.Items.Where {
				if len(key.Field) > 0 && key.Value.IsConst() {
					leaf = with(leaf, key.Field, ir.Clone(key.Value.Const))
				}
			}
			leaf = []any{leaf}
		case segment == anyField:
			leaf = object{otherText: leaf}
		default:
			leaf = object{segment.Field: leaf}
		}
	}
	return leaf
}

// guesses makes values for a place from the literals of an expression that reads it.
func guesses(schema *kube.Schema, path ir.Path, literals []any) []any {
	values := []any{"example"}
	kind := typeOf(schema)
	for _, literal := range literals {
		switch literal := literal.(type) {
		case string:
			values = append(values, literal+"example", "example"+literal, literal, literal+literal+"example", "example"+literal+literal)
		case int64:
			values = append(values, literal+1, literal, literal-1, 4*literal+1, fmt.Sprint(literal+1), fmt.Sprint(literal-1))
		}
	}
	values = append(values, "7", "Example-A.b", int64(7), int64(100))
	if len(path) > 0 && path[len(path)-1].Field == "image" {
		values = append(values, imageSamples(&ir.Image{})...)
	}
	if kind == kube.List {
		for i, value := range values {
			values[i] = []any{value}
		}
	}
	return filter(values, func(value any) bool { return isValidAt(schema, path, value) })
}

func isValidAt(schema *kube.Schema, path ir.Path, value any) bool {
	text, isText := value.(string)
	if number, isNumber := value.(int64); isNumber && number < 0 {
		return false
	}
	if isText && len(path) > 1 && path[len(path)-2].Field == "labels" && len(validation.IsValidLabelValue(text)) > 0 {
		return false
	}
	if schema == nil {
		return true
	}
	_, err := schema.Normalize(ir.Clone(value))
	return err == nil && (len(schema.Enum) == 0 || slices.Contains(schema.Enum, text))
}

func imageSamples(rewrite *ir.Image) []any {
	samples := []any{"example.org/app:1", "nginx", "example.org/team/app@sha256:" + strings.Repeat("0123456789abcdef", 4)}
	for _, registry := range append(slices.Clip(rewrite.From), rewrite.Registry) {
		if registry != "" {
			samples = append(samples, registry+"/app:1")
		}
	}
	return samples
}

// namesFitting returns a name for each way of fitting the globs that have at
// most one *, the first glob's first.
func namesFitting(globs []ir.Glob, other string) []any {
	var names []any
	prefixes, suffixes := []string{""}, []string{""}
	for _, glob := range globs {
		switch text, anyPrefix, anySuffix := glob.Split(); {
		case anyPrefix && anySuffix:
			names = append(names, "x"+text+"x")
		case anyPrefix:
			suffixes = append(suffixes, text)
		case anySuffix:
			prefixes = append(prefixes, text)
		default:
			names = append(names, text)
		}
	}
	// The filling must not happen to complete a longer prefix or suffix.
	completes := func() bool {
		return slices.ContainsFunc(prefixes, func(long string) bool {
			return slices.ContainsFunc(prefixes, func(short string) bool { return len(short) < len(long) && strings.HasPrefix(long, short+other[:1]) })
		}) || slices.ContainsFunc(suffixes, func(long string) bool {
			return slices.ContainsFunc(suffixes, func(short string) bool {
				return len(short) < len(long) && strings.HasSuffix(long, other[len(other)-1:]+short)
			})
		})
	}
	for _, edge := range "0123456789abcdefghijklmnopqrstuvwxyz" {
		if !completes() && !slices.Contains(names, any(other)) {
			break
		}
		other = string(edge) + otherText + string(edge)
	}
	for _, prefix := range slices.Backward(prefixes) {
		for _, suffix := range slices.Backward(suffixes) {
			names = append(names, prefix+other+suffix)
		}
	}
	return distinct(names)
}

// withoutGlobs puts texts in place of the globs among the values, one for each way of fitting them.
func withoutGlobs(values []any) []any {
	var globs []ir.Glob
	var plain []any
	for _, value := range values {
		if glob, ok := value.(ir.Glob); ok {
			globs = append(globs, glob)
		} else {
			plain = append(plain, value)
		}
	}
	if globs == nil {
		return plain
	}
	return append(plain, namesFitting(globs, otherText)...)
}

func distinct(values []any) []any {
	var kept []any
	for _, value := range values {
		if !slices.ContainsFunc(kept, func(known any) bool { return ir.Equal(known, value) }) {
			kept = append(kept, value)
		}
	}
	return kept
}

// complete adds what a value lacks to be valid. The sample is a valid value for the same place.
func complete(value, sample any, schema *kube.Schema) any {
	switch value := value.(type) {
	case nil:
		return sample
	case []any:
		for i, item := range value {
			value[i] = complete(item, nil, schema.At(kube.Path{ir.Any}))
		}
		if len(value) == 0 && sample != nil {
			return sample
		}
	case object:
		completeFields(value, sample, schema)
	}
	return value
}

func completeFields(fields object, sample any, schema *kube.Schema) {
	wanted, _ := sample.(object)
	if wanted == nil && typeOf(schema) == kube.Object {
		wanted = object{}
		all, _ := schema.Sample().(object)
		for name, field := range all {
			if len(fields) == 0 || name == "image" || slices.Contains(schema.Required, name) {
				wanted[name] = field
			}
		}
	}
	for name, field := range fields {
		fields[name] = complete(field, wanted[name], schema.Field(name))
	}
	for name, field := range wanted {
		if fields[name] == nil {
			fields[name] = field
		}
	}
}
