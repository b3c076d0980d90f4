package admit

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/runtime/eval"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// stagedValue is one value in an object, at each stage of admission. Nil is absent.
//
// Mutations run on the defaulted object, but people want their own file back.
// So the changes from defaulted to mutated are carried over to the input.
type stagedValue struct {
	schema *kube.Schema

	input     any // as written
	defaulted any // as the mutations found it
	mutated   any // as they left it
	final     any // that, defaulted again: as the server stores it

	// The old object tells which parts of a restored value are only defaults.
	oldInput     any
	oldDefaulted any

	// pinned leads to what must be spelt out although it has not changed.
	pinned []ir.Path
}

// projection returns the object as its author would have written it with the mutations' changes.
func (ad *admission) projection() map[string]any {
	root := stagedValue{schema: ad.kind.Schema, input: ad.given.Object, defaulted: ad.defaulted, mutated: ad.mutated, final: ad.final}
	if ad.request.Operation == ir.Update {
		root.oldInput, root.oldDefaulted = ad.given.OldObject, ad.request.OldObject
	}
	object, _ := root.project().(map[string]any)
	if root.pinned = ad.lostSettings(object); len(root.pinned) > 0 {
		object, _ = root.project().(map[string]any)
	}
	return object
}

// lostSettings finds the values that a step set to what was then the default, and
// for which the projection has another default: a request, once its limit is raised.
func (ad *admission) lostSettings(projection map[string]any) (lost []ir.Path) {
	redefaulted, err := ad.receive(projection)
	if err != nil {
		return nil
	}
	for _, change := range differences(ad.kind.Schema, nil, redefaulted, ad.final) {
		if slices.ContainsFunc(ad.events, func(event eval.Event) bool {
			return event.Kind == eval.StepRan && slices.ContainsFunc(ad.writes(event, ir.Set, ir.Merge), change.path.Overlaps)
		}) {
			lost = append(lost, change.path)
		}
	}
	return lost
}

// below returns what is left of the paths that go on with that segment.
func below(paths []ir.Path, segment ir.Segment) (rest []ir.Path) {
	for _, path := range paths {
		if len(path) > 0 && !path[0].Excludes(segment) {
			rest = append(rest, path[1:])
		}
	}
	return rest
}

// project returns the input with the mutations' changes. It may share parts with
// any of the stages.
func (p stagedValue) project() any {
	switch {
	case p.pinned != nil && p.mutated != nil && p.final != nil:
	case ir.Equal(p.defaulted, p.final):
		return p.input
	case p.mutated == nil || p.final == nil:
		return nil
	case ir.Equal(p.defaulted, p.mutated):
		return p.input // only defaults followed a change elsewhere
	case p.defaulted == nil && p.oldInput == nil && ir.Equal(p.mutated, p.oldDefaulted):
		return nil
	}
	switch mutated := p.mutated.(type) {
	case map[string]any:
		return p.projectMap(mutated)
	case []any:
		return p.projectList(mutated)
	}
	return p.final
}

func (p stagedValue) projectMap(mutated map[string]any) any {
	input, _ := p.input.(map[string]any)
	result := make(map[string]any, len(input))
	for _, fields := range []map[string]any{input, mutated} {
		for name := range fields {
			if _, done := result[name]; done {
				continue
			}
			child := p.field(name)
			written, inInput := input[name]
			keepsNull := inInput && written == nil && ir.Equal(child.defaulted, child.final)
			if value := child.project(); value != nil || keepsNull {
				result[name] = value
			}
		}
	}
	if len(result) == 0 && p.input == nil && p.defaulted != nil {
		return nil // a map that only defaulting made, and that still holds only defaults
	}
	return result
}

func (p stagedValue) field(name string) stagedValue {
	get := func(value any) any {
		fields, _ := value.(map[string]any)
		return fields[name]
	}
	return stagedValue{
		schema: fieldSchema(p.schema, name),
		input:  get(p.input), defaulted: get(p.defaulted), mutated: get(p.mutated), final: get(p.final),
		oldInput: get(p.oldInput), oldDefaulted: get(p.oldDefaulted),
		pinned: below(p.pinned, ir.Segment{Field: name}),
	}
}

// fieldSchema and itemSchema take nil for a value of which nothing is known.
func fieldSchema(schema *kube.Schema, name string) *kube.Schema {
	if schema == nil {
		return nil
	}
	return schema.Field(name)
}

func itemSchema(list *kube.Schema) (item *kube.Schema, keys []string) {
	if list == nil {
		return nil, nil
	}
	return list.Elem, list.Keys
}

// projectList relies on defaulting keeping items in place: it only ever appends.
func (p stagedValue) projectList(mutated []any) any {
	schema, keys := itemSchema(p.schema)
	final, _ := p.final.([]any)
	defaulted, _ := p.defaulted.([]any)
	old, _ := p.oldDefaulted.([]any)
	sources, oldSources := align(mutated, final, defaulted, keys), align(mutated, final, old, keys)

	result := make([]any, 0, len(mutated))
	for i := range mutated {
		item := stagedValue{
			schema: schema, mutated: mutated[i], final: itemAt(final, i),
			input: itemAt(p.input, sources[i]), defaulted: itemAt(defaulted, sources[i]),
			oldInput: itemAt(p.oldInput, oldSources[i]), oldDefaulted: itemAt(old, oldSources[i]),
			pinned: below(p.pinned, selector(itemAt(final, i), keys)),
		}
		if item.input == nil && !ir.Equal(item.defaulted, item.final) {
			item.defaulted = nil // the server added this item, so the change needs all of it
		}
		if value := item.project(); value != nil {
			result = append(result, value)
		}
	}
	if len(result) == 0 && (len(mutated) > 0 || (p.input == nil && p.defaulted != nil)) {
		return nil // only the server's own items are left
	}
	return result
}

func itemAt(list any, index int) any {
	if items, _ := list.([]any); index >= 0 && index < len(items) {
		return items[index]
	}
	return nil
}

// align returns, for each mutated item, the index of the earlier item that it
// came from, or -1. It pairs equal items first, then those with the same keys, then similar ones.
func align(mutated, final, earlier []any, keys []string) []int {
	sources := slices.Repeat([]int{-1}, len(mutated))
	taken := make([]bool, len(earlier))
	for _, same := range []func(i int, candidate any) bool{
		func(i int, candidate any) bool { return ir.Equal(itemAt(final, i), candidate) },
		func(i int, candidate any) bool { return sameKeys(itemAt(final, i), candidate, keys) },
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
