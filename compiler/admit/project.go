package admit

import (
	"slices"

	"admitc.dev/admitc/compiler/internal/objectdiff"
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
	for _, change := range objectdiff.ByKey(ad.kind.Schema, redefaulted, ad.final) {
		if slices.ContainsFunc(ad.events, func(event eval.Event) bool {
			return event.Kind == eval.StepRan && slices.ContainsFunc(ad.writes(event, ir.Set, ir.Merge), change.Path.Overlaps)
		}) {
			lost = append(lost, change.Path)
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
		schema: p.schema.Field(name),
		input:  get(p.input), defaulted: get(p.defaulted), mutated: get(p.mutated), final: get(p.final),
		oldInput: get(p.oldInput), oldDefaulted: get(p.oldDefaulted),
		pinned: below(p.pinned, ir.Segment{Field: name}),
	}
}

// projectList relies on defaulting keeping items in place: it only ever appends.
func (p stagedValue) projectList(mutated []any) any {
	schema, keys := p.schema.Items()
	final, _ := p.final.([]any)
	defaulted, _ := p.defaulted.([]any)
	old, _ := p.oldDefaulted.([]any)
	sources, oldSources := objectdiff.Align(mutated, final, defaulted, keys), objectdiff.Align(mutated, final, old, keys)

	result := make([]any, 0, len(mutated))
	for i := range mutated {
		item := stagedValue{
			schema: schema, mutated: mutated[i], final: objectdiff.ItemAt(final, i),
			input: objectdiff.ItemAt(p.input, sources[i]), defaulted: objectdiff.ItemAt(defaulted, sources[i]),
			oldInput: objectdiff.ItemAt(p.oldInput, oldSources[i]), oldDefaulted: objectdiff.ItemAt(old, oldSources[i]),
			pinned: below(p.pinned, objectdiff.Selector(objectdiff.ItemAt(final, i), keys)),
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

// PairItems returns, for each item of a list in a Result's object, the index of the
// item that it came from in the same list of the request, or -1 if it is new.
func PairItems(before, after []any) []int {
	return objectdiff.Align(after, after, before, []string{"name"})
}
