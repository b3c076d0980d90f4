package rego

import (
	"context"
	"slices"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/topdown"
	"github.com/open-policy-agent/opa/v1/topdown/builtins"

	"admitc.dev/admitc/compiler/internal/frontend/rego/expr"
)

// builtin continues with the result of one of OPA's functions. As in Gatekeeper, a function that fails is undefined.
func (t *translator) builtin(name string, args []value, k next) plan {
	if name == "trace" {
		return t.given(t.is(args[0], expr.Text), yes, k)
	}
	if declared := ast.BuiltinMap[name]; declared == nil || declared.Nondeterministic || slices.Contains(impure, name) {
		t.refuse("%s depends on the world outside the request, which a policy cannot reach", name)
	}
	if operands, known := constants(args); known {
		return t.fold(name, operands, k)
	}
	keep := func(v value) plan { return t.shared(v, k) }
	for _, family := range []func(string, []value, next) (plan, bool){t.comparison, t.numeric, t.textual, t.regular, t.collective, t.network} {
		if p, ok := family(name, args, keep); ok {
			return p
		}
	}
	for _, arg := range args {
		t.known(arg, "an operand of "+name)
	}
	return nil
}

// impure functions can read files or the network, though OPA does not mark them so.
var impure = []string{"json.match_schema", "json.verify_schema", "time.add_date", "time.clock", "time.date", "time.diff", "time.format", "time.weekday"}

// maxRange bounds what a function may generate from small operands.
const maxRange = 10_000

// fold has OPA compute a call whose operands are known.
func (t *translator) fold(name string, operands []*ast.Term, k next) plan {
	if name == "net.cidr_expand" || strings.HasPrefix(name, "numbers.range") && !isShortRange(operands[0], operands[1]) {
		t.refuse("%s can give more values than a policy can hold", name)
	}
	function := topdown.GetBuiltin(name)
	if function == nil {
		t.refuse("%s is not translated", name)
	}
	if ast.BuiltinMap[name].Relation {
		operands = append(operands, ast.VarTerm("result"))
	}
	var values []value
	scope := topdown.BuiltinContext{Context: context.Background(), Cache: builtins.Cache{}, Location: t.at}
	if err := function(scope, operands, func(v *ast.Term) error {
		values = append(values, constant{v.Copy().Value})
		return nil
	}); err != nil {
		return nil
	}
	return t.graft(listed(set, values).items(), k)
}

func isShortRange(from, to *ast.Term) bool {
	a, aFits := asInt(constant{from.Value})
	b, bFits := asInt(constant{to.Value})
	return aFits && bFits && max(float64(a)-float64(b), float64(b)-float64(a)) < maxRange
}

var typeNames = []string{"null", "boolean", "number", "string", "array", "object", "set"}

// comparison has the functions that compare values and test their types.
func (t *translator) comparison(name string, args []value, k next) (plan, bool) {
	if operator, ok := map[string]string{"lt": "<", "lte": "<=", "gt": ">", "gte": ">="}[name]; ok {
		return t.ordered(operator, args[0], args[1], k), true
	}
	if typeName, ok := strings.CutPrefix(name, "is_"); ok {
		return k(scalar(t.is(args[0], 1<<slices.Index(typeNames, typeName)))), true
	}
	switch name {
	case "equal":
		return k(scalar(t.equal(args[0], args[1]))), true
	case "neq":
		return k(scalar(expr.Not(t.equal(args[0], args[1])))), true
	case "internal.member_2":
		return k(scalar(t.contains(args[1], args[0]))), true
	case "internal.member_3":
		return k(scalar(t.hasEntry(args[2], args[0], args[1]))), true
	case "type_name":
		var names []plan
		for i, typeName := range typeNames {
			names = append(names, t.given(t.is(args[0], 1<<i), text(typeName), yield))
		}
		return t.single(either(names...), "", "", k), true
	}
	return nil, false
}
