package mutating

import (
	"fmt"
	"slices"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/lower/internal/celgen"
)

// pass turns rules into variables, stage by stage.
type pass struct {
	*target
	*definitions
	// prefix leads the names of a baseline's variables. It is empty in the pass
	// that decides the request, which alone has gates.
	prefix string
	gates  *gates

	stages   []*stage
	verdicts map[*rule]verdicts
	// checks are the variables that can fail, and that no delta is sure to read.
	// fallible has the names of all mutations that can fail.
	checks   []*node
	fallible []string
	// evidence tells, for the record, whether rules have changed the object.
	evidence []evidence
}

func (p *pass) run(rules []rule) {
	p.verdicts = map[*rule]verdicts{}
	for _, tasks := range p.schedule(rules, p.isComparedWhole) {
		stage := p.newStage(p.result())
		for _, t := range tasks {
			switch {
			case t.step == nil:
				p.verdicts[t.rule] = p.judge(t.rule, stage.input)
			case t.isGuard:
				p.guard(t, stage.input)
			default:
				p.addStep(t, stage)
			}
		}
		stage.defineDeltas()
		p.stages = append(p.stages, stage)
	}
}

// result returns the object as the stages so far leave it.
func (p *pass) result() *node {
	if len(p.stages) == 0 {
		return celgen.Object
	}
	return p.stages[len(p.stages)-1].output()
}

// defineFor adds a variable that belongs to a rule, unless a baseline has the very same.
func (p *pass) defineFor(r *rule, name, comment string, value *node) *node {
	name, comment = r.name()+" "+name, r.name()+", "+comment
	key := comment + "\n" + value.String()
	if known := p.ofBaselines[key]; known != nil {
		return known
	}
	variable := p.define(r.mutations[0], p.prefix+name, p.prefix+comment, value)
	if p.prefix != "" {
		p.ofBaselines[key] = variable
	}
	return variable
}

// name is defineFor for a condition, which rules share if it is the same for them.
func (p *pass) name(r *rule, name, comment string, condition *node) *node {
	return p.share(r.mutations[0], p.prefix+r.name()+" "+name, p.prefix+r.name()+", "+comment, condition)
}

func (p *pass) check(variable *node) {
	if celgen.IsVariable(variable) && !slices.Contains(p.checks, variable) {
		p.checks = append(p.checks, variable)
	}
}

// guard runs a step again, on cells of its own, and fails if that changes any.
func (p *pass) guard(t task, object *node) {
	again := p.newStage(object)
	p.addStep(t, again)
	again.defineDeltas()
	text := fmt.Sprintf("mutation %s, step %d: the step would change its own result again", t.rule.name(), t.step.Index+1)
	name := fmt.Sprintf("step%d settles", t.step.Index+1)
	p.check(p.defineFor(t.rule, name, "guard", celast.If(again.cells.changed(nil), celgen.Fail(text), celgen.True)))
}
