package mutating

import (
	"fmt"
	"slices"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/runtime/ir"
	"admitc.dev/admitc/lower/internal/celgen"
)

// pass turns rules into variables, stage by stage.
type pass struct {
	*target
	variables *celgen.Variables
	// prefix leads the names of a baseline's variables. It is empty in the pass
	// that decides the request, which alone has gates.
	prefix string
	gates  *gates

	stages   []*stage
	verdicts map[*rule]verdicts
	// checks are the variables that can fail, and so must be evaluated even if a
	// later step overwrites them. fallible has the names of their mutations.
	checks   []*node
	fallible []string
}

func (p *pass) run(rules []rule) {
	p.verdicts = map[*rule]verdicts{}
	for _, tasks := range schedule(rules) {
		stage := newStage(p.result())
		for _, t := range tasks {
			switch {
			case t.step == nil:
				p.verdicts[t.rule] = p.judge(t.rule, stage.input)
			case t.isGuard:
				p.guard(t, stage)
			default:
				p.runStep(t, stage, &stage.cells)
			}
		}
		p.stages = append(p.stages, stage)
	}
}

// result returns the object as the stages so far leave it.
func (p *pass) result() *node {
	if len(p.stages) == 0 {
		return celgen.Object
	}
	name := fmt.Sprint(p.prefix, "stage ", len(p.stages))
	return p.stages[len(p.stages)-1].output(func(part string, value *node) *node {
		return p.variables.Define("", name+" "+part, value.Commented(fmt.Sprintf("%s after %s, for the steps that read it", part, name)))
	})
}

// define adds a variable that belongs to a rule.
func (p *pass) define(r *rule, name, comment string, value *node) *node {
	return p.variables.Define(r.mutation, p.prefix+r.mutation+" "+name, value.Commented(p.prefix+r.mutation+", "+comment))
}

// name is define for a condition, which needs no variable if it is one, or a constant.
func (p *pass) name(r *rule, name, comment string, condition *node) *node {
	if condition.Kind == celast.LiteralKind || celgen.IsVariable(condition) {
		return condition
	}
	return p.define(r, name, comment, condition)
}

func (p *pass) check(r *rule, variable *node) {
	if !celgen.IsVariable(variable) || slices.Contains(p.checks[max(len(p.checks)-2, 0):], variable) {
		return
	}
	p.checks = append(p.checks, variable)
	p.fallible = append(p.fallible, r.mutation)
}

// itemsAt returns the list that columns at that place go with.
func (p *pass) itemsAt(s *stage, outer []string) *node {
	key := ir.Fields(outer...).String()
	if s.lists[key] == nil {
		s.lists[key] = p.found(outer[len(outer)-1], itemsOf(celgen.Get(s.input, outer...)))
	}
	return s.lists[key]
}

// found names a part of the current stage's input.
func (p *pass) found(name string, value *node) *node {
	if len(p.stages) > 0 {
		name = fmt.Sprint(name, " at stage ", len(p.stages)+1)
	}
	return p.variables.Define("", p.prefix+name, value)
}

// guard runs a step again, on cells of its own, and fails if that changes any.
func (p *pass) guard(t task, s *stage) {
	var cells tree
	p.runStep(t, s, &cells)
	settled := cells.unchanged(s.input)
	text := fmt.Sprintf("mutation %s, step %d: the step would change its own result again", t.rule.mutation, t.step.Index+1)
	name := fmt.Sprintf("step%d settles", t.step.Index+1)
	p.check(t.rule, p.define(t.rule, name, "guard", celast.If(settled, celgen.True, celgen.Fail(text))))
}
