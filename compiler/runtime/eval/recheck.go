package eval

import "errors"

var errRechecked = errors.New("the step would change the result of the pass again, so no stable value can be written")

// recheck runs the Rechecked steps on the result of the pass, and fails if one changes it.
func (p *pass) recheck() error {
	recorded := len(p.patch)
	for _, rule := range p.plan.rules {
		script := rule.script(p.plan.request.Operation)
		if !script.rechecks {
			continue
		}
		p.enter(rule)
		p.scope.trace = nil // these runs are no part of the pass
		applies := p.judgeRule(script, subjectOf(p.scope.object))
		for i := range script.steps {
			if step := &script.steps[i]; applies && step.Rechecked {
				if err := p.runStep(step); err != nil {
					return err
				}
				if len(p.patch) > recorded {
					return &MutationError{rule.mutation, step.Index, errRechecked}
				}
			}
		}
		if p.plan.fault != nil {
			return &MutationError{rule.mutation, Whole, p.plan.fault}
		}
	}
	return nil
}
