package objectdiff

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"admitc.dev/admitc/compiler/runtime/ir"
)

// ItemAt returns nil where there is no list, or no such item.
func ItemAt(list any, index int) any {
	if items, _ := list.([]any); index >= 0 && index < len(items) {
		return items[index]
	}
	return nil
}

// Align returns, for each mutated item, the index of the earlier item that it came
// from, or -1. Final is the mutated list with its defaults, as the earlier one has them.
// Surer signs go first: equality, then keys, then likeness.
func Align(mutated, final, earlier []any, keys []string) []int {
	sources := slices.Repeat([]int{-1}, len(mutated))
	taken := make([]bool, len(earlier))
	for _, same := range []func(i int, candidate any) bool{
		func(i int, candidate any) bool { return ir.Equal(ItemAt(final, i), candidate) },
		func(i int, candidate any) bool { return sameKeys(ItemAt(final, i), candidate, keys) },
		func(i int, candidate any) bool { return alike(mutated[i], candidate) },
	} {
		for i := range mutated {
			for j := 0; sources[i] < 0 && j < len(earlier); j++ {
				if !taken[j] && same(i, earlier[j]) {
					sources[i], taken[j] = j, true
				}
			}
		}
	}
	return sources
}

func sameKeys(a, b any, keys []string) bool {
	return len(keys) > 0 && !slices.ContainsFunc(keys, func(key string) bool { return !ir.Equal(keyValue(a, key), keyValue(b, key)) })
}

func keyValue(item any, key string) any {
	fields, _ := item.(map[string]any)
	value, _, _ := unstructured.NestedFieldNoCopy(fields, strings.Split(key, ".")...)
	return value
}

// alike reports whether an item looks edited in place: it still has all the
// earlier one's fields, or most of their values.
func alike(item, earlier any) bool {
	fields, _ := item.(map[string]any)
	earlierFields, _ := earlier.(map[string]any)
	present, equal := 0, 0
	for name, value := range earlierFields {
		if now, ok := fields[name]; ok {
			present++
			if ir.Equal(now, value) {
				equal++
			}
		}
	}
	return present > 0 && (present == len(earlierFields) || 2*equal > len(earlierFields))
}

// Selector names an item by those of the keys that it has.
func Selector(item any, keys []string) ir.Segment {
	items := &ir.Items{}
	for _, key := range keys {
		if value := keyValue(item, key); value != nil {
			items.Where = append(items.Where, ir.Key{KeyField: ir.KeyField{Field: strings.Split(key, ".")}, Value: ir.Value{Const: value}})
		}
	}
	return ir.Segment{Items: items}
}
