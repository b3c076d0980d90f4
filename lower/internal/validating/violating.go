package validating

import (
	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/runtime/ir"
	"admitc.dev/admitc/lower/internal/celgen"
)

// storedViolates is the condition under which AllowViolating lets a request through.
// It takes the part of the match that the selector of namespaces does not test.
func (t *translator) storedViolates(match ir.Match) *celast.Node {
	stored := translator{policy: t.policy, subject: t.subject, on: t.on, variables: t.variables, prefix: t.prefix + "stored "}
	stored.subject.Object, stored.names.Object, stored.sharedPrefix = celgen.OldObject, celgen.OldObject, "stored "
	stored.defineVariables()
	excused := celast.Or(stored.defineExceptions()...)
	var unmet []*celast.Node
	for _, check := range t.policy.Checks {
		if check.Met != nil {
			check.When, check.Require, check.Violations = nil, check.Met, nil
			unmet = append(unmet, celast.Not(stored.passes(&check)))
		}
	}
	violates := celast.And(
		isUpdate, celast.Not(celgen.OneOf(subresource, ir.EphemeralContainers)),
		stored.subject.Selects(match), celast.Not(excused), stored.names.Condition(t.policy.Match.When), celast.Or(unmet...))
	return stored.define("violates", violates.Commented("An UPDATE of an object that violates the policy already is let through."))
}
