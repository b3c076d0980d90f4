package eval

import (
	"context"
	"fmt"
	"slices"

	"admitc.dev/admitc/compiler/runtime/ir"
)

// Mutated is the result of a pass.
type Mutated struct {
	// Object is the request's own, changed in place.
	Object map[string]any
	// Patch leads from the request's object to Object.
	Patch []PatchOperation
	// Changed names the mutations that changed something, in the order they ran.
	Changed []string
}

// PatchOperation is an operation of a JSON Patch: add, replace or remove.
type PatchOperation struct {
	Op   string `json:"op"`
	Path string `json:"path"`
	// Value may be part of the program, and must not be changed.
	Value any `json:"value,omitempty"`
}

// MutationError denies a request.
type MutationError struct {
	Mutation string
	// Step is the step's index, or Whole.
	Step int
	Err  error
}

func (e *MutationError) Error() string {
	if e.Step == Whole {
		return fmt.Sprintf("mutation %s: %v", e.Mutation, e.Err)
	}
	return fmt.Sprintf("mutation %s, step %d: %v", e.Mutation, e.Step+1, e.Err)
}

func (e *MutationError) Unwrap() error { return e.Err }

// Mutate runs one pass over request.Object, in place. An error is a
// *MutationError, and leaves the object half changed.
func (e *Evaluator) Mutate(ctx context.Context, request *Request) (Mutated, error) {
	return e.mutate(ctx, request, false)
}

// Patch is Mutate for a caller that needs no Object, and is quicker. It leaves request.Object half changed.
func (e *Evaluator) Patch(ctx context.Context, request *Request) (Mutated, error) {
	e.markUnread()
	mutated, err := e.mutate(ctx, request, !e.program.RecordMutations) // the record depends on the whole result
	mutated.Object = nil
	return mutated, err
}

func (e *Evaluator) mutate(ctx context.Context, request *Request, onlyPatch bool) (Mutated, error) {
	if request.Object == nil || request.neverAdmitted() {
		return Mutated{}, nil
	}
	plan := &plan{run: run{ctx: ctx, request: request, cache: e.cache}, onlyPatch: onlyPatch}
	candidates := e.ruleIndex.find(request)
	plan.rules = make([]*rule, 0, len(candidates))
	for _, position := range candidates {
		if script := e.rules[position].scriptFor(request); script != nil {
			plan.rules = append(plan.rules, &e.rules[position])
			plan.gated = plan.gated || script.gated
			plan.looksUp = plan.looksUp || script.looksUp
		}
	}
	if len(plan.rules) > 0 && len(e.unmutated) > 0 &&
		e.unmutated.coverWhole(&scope{run: &plan.run, object: request.Object}, subjectOf(request.Object)) {
		return Mutated{Object: request.Object}, nil
	}
	if e.program.RecordMutations {
		return plan.mutateAndRecord()
	}
	return plan.mutate()
}

func (p *plan) mutate() (Mutated, error) {
	if p.looksUp {
		p.fetchAnswers()
	}
	request := p.request
	pass := p.newPass(request.Object, request.Trace)
	pass.skipsUnread = p.onlyPatch
	if err := pass.runAll(); err != nil {
		return Mutated{}, err
	}
	if err := pass.recheck(); err != nil {
		return Mutated{}, err
	}
	if len(pass.patch) == 0 {
		return Mutated{Object: request.Object}, nil
	}
	return Mutated{Object: request.Object, Patch: pass.patch, Changed: pass.changed}, nil
}

// plan is the rules that may apply to a request.
type plan struct {
	run
	rules          []*rule
	gated, looksUp bool
	onlyPatch      bool
	// answers has what the providers said, and wanted what they are still to be asked.
	answers map[question]Answer
	wanted  map[string][]string
}

// pass runs each rule of a plan once.
type pass struct {
	editor
	plan    *plan
	arena   arena
	tasks   []task
	changed []string
	// baseline is nil in the baseline's own pass, and if no step has a gate.
	baseline *baseline
	// skipsUnread leaves the object without the additions that no later step reads.
	skipsUnread bool

	// The other fields concern the rule that is running.
	scope       scope
	rule        *rule
	newMatch    verdict
	storedMatch verdict
	inForce     []bool
}

// verdict is a judgement whose failure matters only if the outcome depends on it.
type verdict struct {
	known, holds bool
	err          error
}

func (p *plan) newPass(object map[string]any, trace func(Event)) *pass {
	pass := p.ungatedPass(object, trace)
	if p.gated {
		pass.baseline = &baseline{object: p.cloneObject(object)}
	}
	return pass
}

func (p *plan) ungatedPass(object map[string]any, trace func(Event)) *pass {
	const bytesForARule = 2*48 + 16
	p.reserve(bytesForARule * len(p.rules))
	return &pass{
		plan: p, arena: arena{run: &p.run}, scope: scope{run: &p.run, object: object, trace: trace},
		editor: editor{run: &p.run, patch: make([]PatchOperation, 0, 2*len(p.rules))}, changed: make([]string, 0, len(p.rules)),
	}
}

func (p *pass) runAll() error {
	subject := subjectOf(p.scope.object)
	for _, rule := range p.plan.rules {
		recorded := len(p.patch)
		p.enter(rule)
		err := p.runRule(subject)
		if p.plan.fault != nil {
			return &MutationError{rule.mutation, Whole, p.plan.fault}
		}
		if err != nil {
			return err
		}
		if len(p.patch) > recorded {
			p.changed = append(p.changed, rule.mutation)
			subject = subjectOf(p.scope.object)
		}
	}
	return nil
}

func (p *pass) runRule(of subject) error {
	script := p.rule.script(p.plan.request.Operation)
	if !p.judgeRule(script, of) {
		return nil
	}
	var before map[string]any
	if script.mayUndo {
		reserved := p.plan.reserved
		before = p.plan.cloneObject(p.scope.object)
		defer p.plan.reserve(reserved - p.plan.reserved)
	}
	recorded := len(p.patch)
	for i := range script.steps {
		if err := p.runStep(&script.steps[i]); err != nil {
			return err
		}
	}
	if script.mayUndo && len(p.patch) > recorded && ir.Equal(before, p.scope.object) {
		p.patch = slices.Delete(p.patch, recorded, len(p.patch))
	}
	return nil
}

func (p *pass) enter(rule *rule) {
	p.scope.forgetBuilt()
	p.rule, p.scope.name, p.scope.sources, p.scope.spent = rule, rule.mutation, rule.sources, spending{}
}

// judgeRule judges the match and the Exceptions, and reports whether any step may run.
func (p *pass) judgeRule(script *script, of subject) bool {
	p.newMatch, p.storedMatch = p.judge(of), verdict{}
	if (!p.newMatch.holds && p.newMatch.err == nil && !script.needsStored) || p.plan.interrupted() {
		return false
	}
	if script.excuses {
		p.inForce = p.rule.exceptions.matching(&p.scope, of)
	}
	return true
}

func (p *pass) judge(of subject) verdict {
	if !p.rule.matcher.selects(&p.plan.run, of) || p.rule.exceptions.coverWhole(&p.scope, of) {
		return verdict{known: true}
	}
	if !of.stored {
		p.scope.report(MutationSelected, Whole)
	}
	holds, err := p.rule.matcher.when(&p.scope, of)
	if err != nil {
		err = &MutationError{p.rule.mutation, Whole, err}
	} else if holds && !of.stored {
		p.scope.report(MutationMatched, Whole)
	}
	return verdict{true, holds, err}
}

func (p *pass) judgeStored() verdict {
	if !p.storedMatch.known && p.plan.request.OldObject != nil {
		stored := subjectOf(p.plan.request.OldObject)
		stored.stored = true
		p.storedMatch = p.judge(stored)
	}
	return p.storedMatch
}

// meets combines the two matches as CEL's || and && do: a side that settles the
// outcome absorbs a failure of the other.
func (p *pass) meets(needs ir.Needs) (bool, error) {
	if needs == ir.NewMatches || (needs == ir.EitherMatches && p.newMatch.holds) {
		return p.newMatch.holds, p.newMatch.err
	}
	if needs == ir.OnlyNewMatch && !p.newMatch.holds && p.newMatch.err == nil {
		return false, nil
	}
	stored := p.judgeStored()
	switch {
	case needs == ir.StoredMatches:
		return stored.holds, stored.err
	case stored.holds:
		return needs == ir.EitherMatches, nil
	case p.newMatch.err != nil:
		return false, p.newMatch.err
	}
	return needs == ir.OnlyNewMatch && stored.err == nil, stored.err
}
