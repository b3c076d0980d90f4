package admission

import (
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/runtime/ir"
	"admitc.dev/admitc/lower/internal/celgen"
)

// Unless returns the match conditions that keep out the requests which the
// Exceptions cover. One that none of the rules' requests can meet costs nothing.
func Unless(exceptions []ir.Exception, rules []admissionv1.RuleWithOperations) ([]admissionv1.MatchCondition, error) {
	var conditions []admissionv1.MatchCondition
	for _, exception := range exceptions {
		if !slices.ContainsFunc(rules, func(rule admissionv1.RuleWithOperations) bool { return meets(rule, exception) }) {
			continue
		}
		if !slices.ContainsFunc(rules, func(rule admissionv1.RuleWithOperations) bool { return hasOtherOperation(rule, exception) }) {
			exception.Operations = nil
		}
		covered := celast.And(celgen.AnySubject.Covers(exception), celgen.Names{}.Condition(exception.Match.When))
		text, err := celgen.Text("", celast.Not(covered))
		if err != nil {
			return nil, err
		}
		conditions = append(conditions, admissionv1.MatchCondition{Name: "not-" + exception.Name, Expression: text})
	}
	return conditions, nil
}

func meets(rule admissionv1.RuleWithOperations, exception ir.Exception) bool {
	operation := len(exception.Operations) == 0 || slices.ContainsFunc(rule.Operations, func(o admissionv1.OperationType) bool {
		return slices.Contains(exception.Operations, ir.Operation(o))
	})
	kind := len(exception.Kinds) == 0 || slices.ContainsFunc(exception.Kinds, func(k ir.Kind) bool {
		return names(rule.APIGroups, k.Group) && names(rule.Resources, k.Resource)
	})
	return operation && kind
}

func hasOtherOperation(rule admissionv1.RuleWithOperations, exception ir.Exception) bool {
	return slices.ContainsFunc(rule.Operations, func(o admissionv1.OperationType) bool {
		return !slices.Contains(exception.Operations, ir.Operation(o))
	})
}

func names(listed []string, name string) bool {
	return slices.Contains(listed, ir.Any) || slices.Contains(listed, name)
}
