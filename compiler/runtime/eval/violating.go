package eval

import (
	"slices"

	"admitc.dev/admitc/compiler/runtime/ir"
)

// wasViolating reports whether AllowViolating lets the request through.
func (p *policy) wasViolating(r *run) bool {
	request := r.request
	if !p.AllowViolating || request.Operation != ir.Update || request.Subresource == ir.EphemeralContainers {
		return false
	}
	s, of := p.newScope(r, request.OldObject), subjectOf(request.OldObject)
	defer s.forgetBuilt()
	if !p.matcher.selects(r, of) || p.exceptions.coverWhole(s, of) {
		return false
	}
	if matches, _ := p.matcher.when(s, of); !matches {
		return false
	}
	inForce := p.exceptions.matching(s, of)
	return slices.ContainsFunc(p.Checks, func(check ir.Check) bool {
		if check.Met == nil || !slices.Contains(check.On, request.Subresource) {
			return false
		}
		check.When, check.Require, check.Violations, check.Message = nil, check.Met, nil, ir.Value{Const: "violating"}
		return inspect(s, &check, inForce, true) != nil
	})
}
