package eval

import (
	"slices"
	"strings"

	"admitc.dev/admitc/compiler/runtime/ir"
)

// mutateAndRecord takes ir.RecordAnnotation out of the object for the pass, and writes it afterwards.
func (p *plan) mutateAndRecord() (Mutated, error) {
	request := *p.request
	request.OldObject, p.request = ir.WithoutRecord(request.OldObject), &request

	whole := editor{run: &p.run}
	var held any
	if at := p.recordIn(request.Object); at != nil && at.value != nil {
		held = at.value
		if whole.remove(at); len(at.parent.value.(map[string]any)) == 0 {
			whole.remove(at.parent)
		}
	}
	var before map[string]any
	if request.Operation == ir.Create && !request.Unrecorded {
		before = p.cloneObject(request.Object)
	}
	result, err := p.mutate()
	if err != nil {
		return result, err
	}
	whole.patch = append(whole.patch, result.Patch...)
	switch at := p.recordIn(request.Object); {
	case at == nil:
	// In a second pass one mutation may override another again, which adds up to no change.
	case before != nil && !ir.Equal(before, request.Object):
		text, _ := held.(string)
		names := append(strings.FieldsFunc(text, func(r rune) bool { return r == ',' }), result.Changed...)
		slices.Sort(names)
		whole.set(at, strings.Join(slices.Compact(names), ","))
	case held != nil:
		whole.set(at, held)
	}
	if p.fault != nil && len(p.rules) > 0 {
		return Mutated{}, &MutationError{p.rules[0].mutation, Whole, p.fault}
	}
	if len(result.Patch) > 0 {
		result.Patch = whole.patch
	}
	return result, nil
}

// recordIn returns nil for an object that is too malformed to hold an annotation.
func (p *plan) recordIn(object map[string]any) *location {
	at := (&arena{run: &p.run}).root(object)
	for i := 0; at != nil && i < len(ir.RecordPath); i++ {
		at, _ = at.child(ir.RecordPath[i].Field)
	}
	return at
}
