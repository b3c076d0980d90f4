package gatekeeper

import (
	"slices"

	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/spec"
)

type pathTest struct {
	SubPath   spec.Text `spec:"subPath,required"`
	Condition spec.Text `spec:"condition,required" enum:"MustExist,MustNotExist"`
}

// A testedLocation is a location with its pathTests. Each test is of a prefix of the
// location, so two lengths sum them all up.
type testedLocation struct {
	location location
	pos      diag.Pos
	// present is the length of the longest prefix that must exist. Since * creates
	// nothing, that is at least all up to the last *.
	present int
	// absent is the length of the shortest prefix that must not exist, or 0.
	absent int
}

// testedLocation returns nil after reporting why nothing can be written there.
func (t *translator) testedLocation(text spec.Text, tests []pathTest) *testedLocation {
	parsed := parseLocation(text, &t.diags)
	if parsed == nil {
		return nil
	}
	p := &testedLocation{location: parsed, pos: text.Pos}
	var absentPos diag.Pos
	for _, test := range tests {
		prefix := parseLocation(test.SubPath, &t.diags)
		switch {
		case prefix == nil:
			return nil
		case !parsed.hasPrefix(prefix):
			t.diags.Errorf(diag.Spec, test.SubPath.Pos, "subPath %q is not a prefix of the location %q", test.SubPath.Value, text.Value)
			return nil
		case test.Condition.Value == "MustExist":
			p.present = max(p.present, len(prefix))
		case p.absent == 0 || len(prefix) < p.absent:
			p.absent, absentPos = len(prefix), test.SubPath.Pos
		}
	}
	if p.absent > 0 && p.absent <= p.present {
		t.diags.Errorf(diag.Spec, absentPos, "this path must not exist, but another test says that it, or a part of it, must")
		return nil
	}
	p.present = max(p.present, parsed.throughLast(node.isGlob))
	if p.absent > 0 && p.absent <= p.present {
		t.diags.Warnf(diag.Ineffective, absentPos, "the mutator never applies: where this path does not exist, * has no items")
		return nil
	}
	return p
}

// walked returns the prefix whose selectors only select. A final one is never
// part of it, since it names the target.
func (p *testedLocation) walked() location {
	return p.location[:p.location[:min(p.present, len(p.location)-1)].throughLast(isList)]
}

// createsItems reports whether a write may add a list item on its way.
func (p *testedLocation) createsItems() bool {
	return p.location[:len(p.location)-1].throughLast(isList) > len(p.walked())
}

func (p *testedLocation) path(length int) spec.Text {
	return spec.Text{Value: p.location[:length].path(), Pos: p.pos}
}

func (p *testedLocation) target() spec.Text { return p.path(len(p.location)) }

// step returns a step, as yet without a verb, that runs where MustExist holds.
func (p *testedLocation) step() spec.Step {
	walked := p.walked()
	step := spec.Step{Pos: p.pos, Walked: walked.selectors()}
	if p.present > len(walked) {
		step.When = spec.CEL(exists(len(walked) > 0, p.location[len(walked):p.present]), p.pos)
	}
	return step
}

// selectingStep returns a step for a verb that changes only what is there, and
// so needs no test.
func (p *testedLocation) selectingStep() spec.Step {
	return spec.Step{Pos: p.pos, Walked: p.location.selectors()}
}

// assign returns the step that writes the value. Where a prefix must not exist,
// that is a default of the prefix, with the value at its path inside.
func (p *testedLocation) assign(value spec.Value) spec.Step {
	step := p.step()
	if p.absent == 0 {
		step.Set, step.Value = p.target(), &value
		return step
	}
	for _, n := range slices.Backward(p.location[p.absent:]) {
		if n.list {
			value = spec.Value{Pos: p.pos, List: []spec.Value{p.withKey(n, value)}}
		} else {
			value = spec.Value{Pos: p.pos, Map: []spec.Entry{p.entry(n.field, value)}}
		}
	}
	step.Default, step.Value = p.path(p.absent), &value
	return step
}

func (p *testedLocation) withKey(selector node, item spec.Value) spec.Value {
	if item.Field(selector.field) == nil {
		key := p.entry(selector.field, spec.Value{Pos: p.pos, Scalar: selector.key})
		item.Map = slices.Concat([]spec.Entry{key}, item.Map)
	}
	return item
}

func (p *testedLocation) entry(name string, value spec.Value) spec.Entry {
	return spec.Entry{Key: spec.Text{Value: name, Pos: p.pos}, Value: value}
}
