package mutating

import (
	"slices"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/effects"
	"admitc.dev/admitc/compiler/runtime/ir"
	"admitc.dev/admitc/lower/internal/celgen"
)

// gates computes the baseline that ir.Gate describes, on demand, and with only
// the steps that can affect what a gate compares. Mostly there are none, and the
// baseline is the request's object.
type gates struct {
	*target
	rules     []rule
	variables *definitions

	templates map[string]*node
	targets   *node
}

// templateChanged tells whether the baseline's pod template differs from the stored one.
func (g *gates) templateChanged(template ir.Path) *node {
	key := template.String()
	if g.templates[key] != nil {
		return g.templates[key]
	}
	rules := g.withoutJudgedBy(template, g.affecting([]ir.Path{template}))
	changed := differs(g.baseline(rules), celgen.OldObject, template)
	// The evaluator skips a step whose stored match fails. CEL cannot, but a
	// template that differs without such steps absorbs their failure.
	if sure := withoutFallibleGates(rules); len(sure) < len(rules) {
		changed = celast.Or(differs(g.baseline(sure), celgen.OldObject, template), changed)
	}
	g.templates[key] = g.variables.define("", "template changed", "Whether this UPDATE starts a rollout anyway.", changed)
	return g.templates[key]
}

// withoutJudgedBy drops the gated rules whose match reads only parts of the template that the baseline does not
// write. Such a rule runs there only if one of those parts has changed, and then the template has changed without it.
func (g *gates) withoutJudgedBy(template ir.Path, rules []rule) []rule {
	var written marks
	for _, r := range rules {
		written.markCells(r.steps)
	}
	mayDifferOtherwise := func(read ir.Read) bool {
		if read.Shallow && g.alwaysPresent(read.Path.Pattern()) {
			return false
		}
		return !isPrefix(template.Pattern(), read.Path.Pattern()) || written.Overlaps(effects.AnyItems(read.Path))
	}
	return slices.DeleteFunc(rules, func(r rule) bool {
		isUngated := func(step *ir.Step) bool { return step.Gate == "" }
		return !slices.ContainsFunc(r.steps, isUngated) && !slices.ContainsFunc(r.changeableReads(), mayDifferOtherwise)
	})
}

func withoutFallibleGates(rules []rule) []rule {
	return slices.DeleteFunc(slices.Clone(rules), func(r rule) bool {
		return r.matchMayFail() && slices.ContainsFunc(r.steps, func(step *ir.Step) bool { return step.Gate != "" })
	})
}

// targetBaseline returns the baseline, as far as TargetChanged gates look at it.
func (g *gates) targetBaseline() *node {
	if g.targets == nil {
		var compared []ir.Path
		for _, rule := range g.rules {
			for _, step := range rule.steps {
				if step.Gate == ir.TargetChanged {
					compared = append(compared, step.Each.Join(step.Target...))
				}
			}
		}
		g.targets = g.baseline(g.affecting(compared))
	}
	return g.targets
}

func (g *gates) baseline(rules []rule) *node {
	baseline := pass{target: g.target, definitions: g.variables, prefix: "baseline "}
	baseline.run(rules)
	return baseline.result()
}

// affecting returns the steps that run in the baseline, and whose writes reach the paths.
func (g *gates) affecting(paths []ir.Path) []rule {
	var needed marks
	for _, path := range paths {
		needed.mark(path, 1)
	}
	need := func(reads []ir.Read) {
		for _, read := range reads {
			needed.mark(read.Path, 1)
		}
	}
	var rules []rule
	for _, r := range slices.Backward(g.rules) {
		var steps []*ir.Step
		for _, step := range slices.Backward(r.steps) {
			if inBaseline(&r, step) && !g.excludesGates(step) && needed.Overlaps(cellsOf(step)...) {
				steps = append(steps, step)
				need(g.stepNeeds(step))
				needed.markCells(steps[len(steps)-1:])
			}
		}
		if slices.Reverse(steps); len(steps) > 0 {
			r.steps = steps
			rules = append(rules, r)
			need(g.matchNeeds(r.Rule))
		}
	}
	slices.Reverse(rules)
	return rules
}

// excludesGates reports whether the step runs only for stored objects for which no gated step does.
// No gate is asked then, so it need not be in the baseline.
func (g *gates) excludesGates(step *ir.Step) bool {
	if step.Stored == nil {
		return false
	}
	mayRunToo := func(other *ir.Step) bool {
		return other.Gate != "" && (other.Stored == nil || !celast.Not(other.Stored.Tree()).Same(step.Stored.Tree()))
	}
	return !slices.ContainsFunc(g.rules, func(r rule) bool { return slices.ContainsFunc(r.steps, mayRunToo) })
}

func inBaseline(r *rule, step *ir.Step) bool {
	return step.Gate == "" || (step.Gate == ir.TemplateChanged && r.storedMayDiffer())
}

func targetChanged(at cursor, target ir.Path) *node {
	return celgen.Let("stored", at.stored, func(stored *node) *node {
		if at.baseline == nil {
			return differs(at.value, stored, target)
		}
		return celast.Or(differs(at.value, stored, target), differs(at.baseline, stored, target))
	})
}

func differs(a, b *node, path ir.Path) *node { return celgen.Differ(reach(a, path), reach(b, path)) }

// reach gives what is at a path, as a list for each selector on the way.
func reach(from *node, path ir.Path) *node {
	fields, rest := leadingFields(path)
	found := celgen.Get(from, fields...)
	if len(rest) == 0 {
		return found
	}
	nothing := celgen.Null
	if _, further := leadingFields(rest[1:]); len(further) > 0 {
		nothing = celgen.EmptyList
	}
	return celgen.Macro(itemsOf(found), "map", []string{"e"}, func(e []*node) []*node {
		part := reach(e[0], rest[1:])
		return []*node{celast.And(selects(e[0], constantKeys(rest[0].Items.Where)), celgen.Differ(part, nothing)), part}
	})
}
