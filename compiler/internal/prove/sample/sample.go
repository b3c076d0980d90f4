// Package sample makes values that stand for classes of others, and finds where two objects differ.
package sample

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"admitc.dev/admitc/compiler/effects"
	"admitc.dev/admitc/compiler/internal/lists"
	"admitc.dev/admitc/compiler/internal/prove/place"
	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/runtime/eval"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// OtherText is the value, or the key, that no spec mentions.
const OtherText = "other"

// OtherValue returns a value that fits the schema and is none of those taken, or nil.
func OtherValue(schema *kube.Schema, taken []any) any {
	for n := range len(taken) + 1 {
		value := NthValue(schema, n)
		if !slices.ContainsFunc(taken, func(t any) bool { return ir.Equal(t, value) }) {
			return value
		}
	}
	return nil
}

// NthValue gives different values for different n, as far as the schema has them.
func NthValue(schema *kube.Schema, n int) any {
	text := OtherText
	if n > 0 {
		text = fmt.Sprint(OtherText, "-", n+1)
	}
	switch place.TypeOf(schema) {
	case kube.Any:
		return text
	case kube.Bool:
		return n == 0
	case kube.Int, kube.Number, kube.IntOrString:
		return int64(n + 1)
	case kube.Quantity:
		return fmt.Sprint(n + 1)
	case kube.Map:
		return Object{text: NthValue(schema.Elem, 0)}
	case kube.List:
		return []any{NthValue(schema.Elem, n)}
	case kube.Object:
		return NthObject(schema, n, nil)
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

// NthObject varies one plain field that is not in use.
func NthObject(schema *kube.Schema, n int, inUse []string) Object {
	fields, _ := schema.Sample().(Object)
	if fields == nil {
		fields = Object{}
	}
	for _, name := range inUse {
		delete(fields, name)
	}
	for _, name := range slices.Concat(schema.Required, schema.FieldNames()) {
		field := schema.Field(name)
		if kind := place.TypeOf(field); (kind == kube.String && len(field.Enum) == 0 || kind == kube.Int) && !slices.Contains(inUse, name) {
			fields[name] = NthValue(field, n)
			break
		}
	}
	return fields
}

// SampleOf returns the value with something that fits in place of each computed part.
func SampleOf(value ir.Value, schema *kube.Schema) any {
	switch {
	case value.IsOpaque():
		return NthValue(schema, 0)
	case value.Map != nil:
		fields := Object{}
		for name, field := range value.Map {
			fields[name] = SampleOf(field, schema.Field(name))
		}
		return fields
	case value.List != nil:
		items := make([]any, len(value.List))
		for i, item := range value.List {
			items[i] = SampleOf(item, schema.At(kube.Path{ir.Any}))
		}
		return items
	}
	return ir.Clone(value.Const)
}

// Skeleton returns the least value that has the leaf at the path.
func Skeleton(path ir.Path, leaf any) any {
	for _, segment := range slices.Backward(path) {
		switch {
		case segment.Items != nil:
			for _, key := range segment.Items.Where {
				if len(key.Field) > 0 && key.Value.IsConst() {
					leaf = With(leaf, key.Field, ir.Clone(key.Value.Const))
				}
			}
			leaf = []any{leaf}
		case segment == effects.AnyField:
			leaf = Object{OtherText: leaf}
		default:
			leaf = Object{segment.Field: leaf}
		}
	}
	return leaf
}

// Guesses makes values for a place from the literals of an expression that reads it, and from the constants that are written.
func Guesses(schema *kube.Schema, path ir.Path, literals, written []any) []any {
	values := append([]any{"example"}, written...)
	kind := place.TypeOf(schema)
	for _, literal := range literals {
		switch literal := literal.(type) {
		case string:
			values = append(values, literal+"example", "example"+literal, literal, literal+literal+"example", "example"+literal+literal)
		case int64:
			values = append(values, literal+1, literal, literal-1, 4*literal+1, fmt.Sprint(literal+1), fmt.Sprint(literal-1))
		}
	}
	values = append(values, "7", "", "Example-A.b", int64(7), int64(100))
	if len(path) > 0 && path[len(path)-1].Field == "image" {
		values = append(values, ImageSamples(&ir.Image{})...)
	}
	if kind == kube.List {
		for i, value := range values {
			values[i] = []any{value}
		}
	}
	return lists.Filter(values, func(value any) bool { return isValidAt(schema, path, value) })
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

func ImageSamples(rewrite *ir.Image) []any {
	samples := []any{"example.org/app:1", "nginx", "example.org/team/app@sha256:" + strings.Repeat("0123456789abcdef", 4)}
	for _, registry := range append(slices.Clip(rewrite.From), rewrite.Registry) {
		if registry != "" {
			samples = append(samples, registry+"/app:1")
		}
	}
	return samples
}

// RewrittenTo guesses at images that the rewrite turns into one of the values.
func RewrittenTo(values []any, rewrite *ir.Image) (sources []any) {
	for _, value := range values {
		image, _ := value.(string)
		for _, registry := range append([]string{"", "example.org"}, rewrite.From...) {
			for _, tag := range []string{"", "0"} {
				source := eval.RewriteImage(image, &ir.Image{Registry: registry, Tag: tag, AsWritten: true})
				if image != "" && source != image && eval.RewriteImage(source, rewrite) == image {
					sources = append(sources, source)
				}
			}
		}
	}
	return sources
}

// NamesFitting returns a name for each way of fitting the globs that have at
// most one *, the first glob's first. Those with a * get none of the taken values.
func NamesFitting(globs []ir.Glob, other string, taken ...any) []any {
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
	isFilled := func(value any) bool {
		text, _ := value.(string)
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix+other) })
	}
	for _, edge := range "0123456789abcdefghijklmnopqrstuvwxyz" {
		if !completes() && !slices.ContainsFunc(slices.Concat(names, taken), isFilled) {
			break
		}
		other = string(edge) + OtherText + string(edge)
	}
	for _, prefix := range slices.Backward(prefixes) {
		for _, suffix := range slices.Backward(suffixes) {
			names = append(names, prefix+other+suffix)
		}
	}
	return Distinct(names)
}

// WithoutGlobs puts texts in place of the globs among the values, one for each way of fitting them, and none of them taken.
func WithoutGlobs(values []any, taken ...any) []any {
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
	return append(plain, NamesFitting(globs, OtherText, slices.Concat(plain, taken)...)...)
}

func Distinct(values []any) []any {
	var kept []any
	for _, value := range values {
		if !slices.ContainsFunc(kept, func(known any) bool { return ir.Equal(known, value) }) {
			kept = append(kept, value)
		}
	}
	return kept
}

// Complete adds what a value lacks to be valid. The sample is a valid value for the same place.
func Complete(value, sample any, schema *kube.Schema) any {
	switch value := value.(type) {
	case nil:
		return sample
	case []any:
		for i, item := range value {
			value[i] = Complete(item, nil, schema.At(kube.Path{ir.Any}))
		}
		if len(value) == 0 && sample != nil {
			return sample
		}
	case Object:
		completeFields(value, sample, schema)
	}
	return value
}

func completeFields(fields Object, sample any, schema *kube.Schema) {
	wanted, _ := sample.(Object)
	if wanted == nil && place.TypeOf(schema) == kube.Object {
		wanted = Object{}
		all, _ := schema.Sample().(Object)
		for name, field := range all {
			if len(fields) == 0 || name == "image" || slices.Contains(schema.Required, name) {
				wanted[name] = field
			}
		}
	}
	for name, field := range fields {
		fields[name] = Complete(field, wanted[name], schema.Field(name))
	}
	for name, field := range wanted {
		if fields[name] == nil {
			fields[name] = field
		}
	}
}

// With puts a leaf into a value, making maps on the way.
func With(value any, names []string, leaf any) any {
	if len(names) == 0 {
		return leaf
	}
	fields, _ := value.(Object)
	if fields == nil {
		fields = Object{}
	}
	fields[names[0]] = With(fields[names[0]], names[1:], leaf)
	return fields
}

// Adjacent returns the numbers next to those among the values.
func Adjacent(values []any) []any {
	var numbers []any
	for _, value := range values {
		if number, ok := value.(int64); ok {
			numbers = append(numbers, number+1, number-1)
		}
	}
	return numbers
}

func Anys(texts []string) []any {
	values := make([]any, len(texts))
	for i, text := range texts {
		values[i] = text
	}
	return values
}
