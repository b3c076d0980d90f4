package gatekeeper

import (
	"cmp"
	"slices"
	"strings"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/spec"
)

// The variables that Gatekeeper defines for a template.
const (
	paramsVariable    = "params"
	anyObjectVariable = "anyObject"
)

// celSource is a template's code for the engine K8sNativeValidation.
type celSource struct {
	Validations []struct {
		Expression        spec.Text `spec:"expression,required"`
		Message           spec.Text `spec:"message"`
		MessageExpression spec.Text `spec:"messageExpression"`
		Reason            any       `spec:"reason"`
	} `spec:"validations,required"`
	Variables []spec.Variable `spec:"variables"`
	// Gatekeeper spells this in the singular; people copy the plural from Kubernetes.
	MatchCondition  []spec.Variable `spec:"matchCondition"`
	MatchConditions []spec.Variable `spec:"matchConditions"`
	FailurePolicy   spec.Text       `spec:"failurePolicy" enum:"Fail,Ignore"`
	GenerateVAP     bool            `spec:"generateVAP"`
}

func (s *celSource) conditions() []spec.Variable {
	return slices.Concat(s.MatchCondition, s.MatchConditions)
}

func (s *celSource) expressions() []*spec.Text {
	var texts []*spec.Text
	for _, named := range [][]spec.Variable{s.Variables, s.MatchCondition, s.MatchConditions} {
		for i := range named {
			texts = append(texts, &named[i].Expression)
		}
	}
	for i := range s.Validations {
		validation := &s.Validations[i]
		if texts = append(texts, &validation.Expression); validation.MessageExpression.Value != "" {
			texts = append(texts, &validation.MessageExpression)
		}
	}
	return texts
}

func (s *celSource) mentions(word string) bool {
	return slices.ContainsFunc(s.expressions(), func(text *spec.Text) bool { return strings.Contains(text.Value, word) })
}

// check also parses the expressions, once for all constraints.
func (s *celSource) check() (problems diag.List) {
	for _, variable := range s.Variables {
		if name := variable.Name; name.Value == paramsVariable || name.Value == anyObjectVariable {
			problems.Errorf(diag.Spec, name.Pos, "Gatekeeper defines variables.%s itself", name.Value)
		}
	}
	for _, text := range s.expressions() {
		var err error
		if *text, err = text.Parsed(); err != nil {
			problems.Errorf(diag.CEL, text.At(celast.ErrorOffset(err)), "%v", err)
		}
	}
	if len(s.MatchConditions) > 0 {
		problems.Warnf(diag.Spec, s.MatchConditions[0].Name.Pos,
			`admitc applies matchConditions, but Gatekeeper 3.23 reads them only from "matchCondition"`)
	}
	return problems
}

// translate gives the policy the template's checks. Parameters is CEL for them.
func (s *celSource) translate(into *policy, parameters *celast.Node) {
	define := func(name string, value *celast.Node) {
		if s.mentions(name) {
			at := into.Name.Pos
			into.Variables = append(into.Variables,
				spec.Variable{Name: spec.Text{Value: name, Pos: at}, Expression: spec.CEL(value, at)})
		}
	}
	if s.FailurePolicy.Value == "Ignore" {
		into.FailurePolicy = s.FailurePolicy
	}
	define(anyObjectVariable, into.subject())
	define(paramsVariable, celast.Dyn(parameters))

	// To a template, params is the whole constraint.
	constraint := celast.Snippet(`dyn({"kind": dyn(_0), "metadata": dyn({"name": _1}), "spec": dyn(_2)})`,
		celast.Literal(into.from.Kind), celast.Literal(into.from.Name().Value),
		celast.Snippet(`variables.params == null ? {} : {"parameters": variables.params}`))
	rebind := func(text spec.Text) spec.Text {
		if parsed, _ := text.Parse(); parsed.Uses(paramsVariable) {
			return spec.CEL(celast.Substitute(parsed, map[string]*celast.Node{paramsVariable: constraint}), text.Pos)
		}
		return text
	}
	for _, variable := range s.Variables {
		into.Variables = append(into.Variables, spec.Variable{Name: variable.Name, Expression: rebind(variable.Expression)})
	}
	for _, condition := range s.conditions() {
		into.Match.When = both(into.Match.When, rebind(condition.Expression))
	}
	for _, validation := range s.Validations {
		require := validation.Expression
		fallback := "failed expression: " + strings.Join(strings.Fields(require.Value), " ")
		message := &spec.Value{Pos: require.Pos, Scalar: cmp.Or(strings.TrimSpace(validation.Message.Value), fallback)}
		if computed := validation.MessageExpression; computed.Value != "" {
			computed = rebind(computed)
			message = &spec.Value{Pos: computed.Pos, CEL: &computed}
		}
		into.Checks = append(into.Checks, spec.Check{Pos: require.Pos, Require: rebind(require), Message: message})
	}
}

// both joins two conditions that are known to parse. The first may be missing.
func both(first, second spec.Text) spec.Text {
	if first.Value == "" {
		return second
	}
	a, _ := first.Parse()
	b, _ := second.Parse()
	return spec.CEL(celast.And(a, b), first.Pos)
}
