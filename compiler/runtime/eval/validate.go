package eval

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"admitc.dev/admitc/compiler/runtime/ir"
)

// Violation is a check that found offenders, or a policy whose match failed.
type Violation struct {
	Policy string `json:"policy"`
	// Severity is empty for a policy that has a fixed action.
	Severity ir.Severity `json:"severity,omitempty"`
	Action   ir.Action   `json:"action"`
	// Message is all of Messages, on one line.
	Message string `json:"message"`
	// Messages has one for each offender.
	Messages []string `json:"-"`
	// Check is the check's index, or Whole.
	Check int `json:"-"`
	// Failed is set if an offender is one because an expression failed.
	Failed bool `json:"-"`
}

type policy struct {
	*ir.Policy
	matcher    matcher
	exceptions exceptions
	sources    []declared
	variables  []variable
}

type override struct {
	matcher matcher
	level   ir.DenyLevel
}

func newPolicy(given *ir.Policy) (p policy, err error) {
	p.Policy, p.sources = given, declare(given.Inventory)
	p.variables = make([]variable, len(given.Variables))
	for i := range given.Variables {
		p.variables[i].Variable = &given.Variables[i]
	}
	if p.matcher, err = newMatcher(&given.Match); err != nil {
		return p, err
	}
	if p.exceptions, err = newExceptions(given.Exceptions); err != nil {
		return p, err
	}
	for _, check := range given.Checks {
		if err := p.exceptions.checkReferences(check.Excuses); err != nil {
			return p, fmt.Errorf("check %d: %w", check.Index+1, err)
		}
		if check.Require == nil && check.Violations == nil {
			return p, fmt.Errorf("check %d requires nothing", check.Index+1)
		}
	}
	return p, nil
}

// Validate judges request.Object as it is, and returns the violations by policy and check.
func (e *Evaluator) Validate(ctx context.Context, request *Request) []Violation {
	if request.neverAdmitted() {
		return nil
	}
	r := &run{ctx: ctx, request: request, cache: e.cache}
	of := request.subject()
	var violations []Violation
	for _, position := range e.policiesFor(request) {
		p := &e.policies[position]
		if !p.covers(request) {
			continue
		}
		s := p.newScope(r, request.Object)
		s.trace = request.Trace
		found := p.judge(s, of)
		s.forgetBuilt()
		if len(found) > 0 && p.wasViolating(r) {
			found = nil
		}
		if r.fault != nil {
			found = []Violation{failure(r.fault)}
		}
		for _, violation := range found {
			violation.Policy, violation.Severity, violation.Action = p.Name, p.Severity, p.Action
			violation.Message = strings.Join(violation.Messages, "; ")
			if p.Action == "" {
				violation.Action = e.level(r, of).Action(p.Severity)
			}
			violations = append(violations, violation)
		}
		r.fault = nil // It concerns only the policies that run into it.
	}
	return violations
}

func (e *Evaluator) policiesFor(request *Request) []int {
	if request.Subresource != ir.Scale {
		return e.policyIndex.find(request)
	}
	all := make([]int, len(e.policies))
	for i := range all {
		all[i] = i
	}
	return all
}

// level is the strictest if the namespace's labels are needed and cannot be read.
func (e *Evaluator) level(r *run, of subject) ir.DenyLevel {
	if !r.request.namespaced() && !r.request.isNamespace() {
		return e.program.Levels.Default
	}
	for _, override := range e.overrides {
		matches := override.matcher.selectsNamespace(r, of)
		if r.fault != nil {
			return ir.DenyHigh
		}
		if matches {
			return override.level
		}
	}
	return e.program.Levels.Default
}

func (p *policy) covers(request *Request) bool {
	switch toPod := ir.PodRequestOn(request.Subresource); {
	case request.Subresource == ir.MainResource:
	case toPod != nil:
		if !request.isOf(toPod.Kind) {
			return false
		}
	case request.Subresource == ir.EphemeralContainers, request.Subresource == ir.Resize:
		if request.Kind.Group != "" || request.Kind.Kind != "Pod" {
			return false
		}
		fallthrough
	default:
		if request.Operation != ir.Update {
			return false
		}
	}
	return slices.Contains(p.On, request.Subresource) && slices.Contains(p.Operations, request.Operation) &&
		slices.ContainsFunc(p.Kinds, request.isOf)
}

func (p *policy) newScope(r *run, object map[string]any) *scope {
	s := &scope{run: r, name: p.Name, object: object, sources: p.sources}
	if len(p.Variables) > 0 {
		s.variables = newVariables(s, p.variables)
	}
	return s
}

func failure(err error) Violation {
	return Violation{Check: Whole, Messages: []string{err.Error()}, Failed: true}
}

// judge returns violations that say only what the checks found.
func (p *policy) judge(s *scope, of subject) []Violation {
	if !p.matcher.selects(s.run, of) {
		return nil
	}
	if p.exceptions.coverWhole(s, of) {
		return nil
	}
	if p.Unchanged != nil && s.request.Operation == ir.Update {
		if unchanged, _ := s.test(p.Unchanged); unchanged {
			return nil
		}
	}
	s.report(PolicySelected, Whole)
	if matches, err := p.matcher.when(s, of); err != nil && !p.IgnoreFailures {
		return []Violation{failure(err)}
	} else if !matches {
		return nil
	}
	s.report(PolicyMatched, Whole)
	inForce := p.exceptions.matching(s, of)
	var violations []Violation
	for i := range p.Checks {
		if slices.Contains(p.Checks[i].On, s.request.Subresource) {
			violations = append(violations, inspect(s, &p.Checks[i], inForce, p.IgnoreFailures)...)
		}
	}
	return violations
}
