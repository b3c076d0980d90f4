package rego

import (
	"maps"
	"slices"

	"github.com/open-policy-agent/opa/v1/ast"

	"admitc.dev/admitc/compiler/internal/frontend/rego/expr"
)

// data follows a reference into the rules of the template and its libs.
func (t *translator) data(ref ast.Ref, e *env, k func(*env, value) plan) plan {
	node, path := t.compiler.RuleTree.Child(ref[0].Value), ref[1:]
	if len(path) > 0 && path[0].Equal(ast.StringTerm("inventory")) && t.stored != nil {
		return t.inventory(path[1:], e, k)
	}
	if len(path) == 0 || !ast.IsScalar(path[0].Value) || node.Child(path[0].Value) == nil && !path[0].Equal(ast.StringTerm("lib")) {
		t.refuse("%v is data from outside the template and its libs, which a policy cannot read", ref[:min(len(ref), 2)].GroundPrefix())
	}
	for len(path) > 0 && len(node.Values) == 0 && ast.IsScalar(path[0].Value) {
		if node, path = node.Child(path[0].Value), path[1:]; node == nil {
			return nil
		}
	}
	var sought *ast.Term
	if len(path) > 0 {
		sought = path[0]
	}
	target := t.target
	return t.document(node, sought, e, func(v value) plan {
		defer func(before string) { t.target = before }(t.target)
		t.target = target
		return t.walk(v, path, e, k)
	})
}

// document continues with the value of the rules at node. If only members that match sought are of interest, the
// others may be left out.
func (t *translator) document(node *ast.TreeNode, sought *ast.Term, e *env, k next) plan {
	name, _ := asText(constant{node.Key})
	rules := inSourceOrder(node.Values)
	if len(rules) == 0 || !rules[0].Ref().IsGround() {
		return t.gather(stream{kind: expr.Object, name: name, items: func() plan { return t.entries(node) }}, k)
	}
	if len(rules[0].Head.Args) > 0 {
		return nil
	}
	if rules[0].Head.RuleKind() == ast.SingleValue {
		outcomes := t.detached(func() plan { return t.outcomes(rules, nil) })
		return t.single(outcomes, name, "the rule "+name+" has more than one value", k)
	}
	members := func() plan {
		var plans []plan
		for _, rule := range rules {
			plans = append(plans, t.heads(rule.Head.Key, rule.Body, narrow(rule.Head.Key, sought, e, nil)))
		}
		return either(plans...)
	}
	return t.gather(stream{kind: set, name: name, items: func() plan { return t.detached(members) }}, k)
}

func inSourceOrder(rules []*ast.Rule) []*ast.Rule {
	return slices.SortedStableFunc(slices.Values(rules), func(a, b *ast.Rule) int { return a.Location.Compare(b.Location) })
}

// narrow binds the variables in a rule's head to the constants that the caller seeks there.
func narrow(head, sought *ast.Term, caller, callee *env) *env {
	if sought == nil {
		return callee
	}
	switch head := head.Value.(type) {
	case ast.Var:
		var known value = constant{sought.Value}
		if name, ok := sought.Value.(ast.Var); ok {
			known, _ = caller.lookup(name)
		}
		if c, ok := known.(constant); ok && ast.IsConstant(c.Value) {
			return &env{head, c, callee}
		}
	case ast.Object:
		if sought, ok := sought.Value.(ast.Object); ok {
			head.Foreach(func(key, part *ast.Term) {
				if key.IsGround() {
					callee = narrow(part, sought.Get(key), caller, callee)
				}
			})
		}
	}
	return callee
}

// entries returns the [key, value] pairs of an object that rules define key by key.
func (t *translator) entries(node *ast.TreeNode) plan {
	var plans []plan
	for _, rule := range inSourceOrder(node.Values) {
		ref := rule.Ref()
		if len(ref.GroundPrefix()) < len(ref)-1 || rule.Head.RuleKind() != ast.SingleValue || rule.Else != nil {
			defer t.locate(rule.Location)()
			t.refuse("a rule head with a variable before its last part is not translated")
		}
		plans = append(plans, t.detached(func() plan { return t.heads(ast.ArrayTerm(ref[len(ref)-1], rule.Head.Value), rule.Body, nil) }))
	}
	for _, key := range slices.SortedFunc(maps.Keys(node.Children), ast.Value.Compare) {
		plans = append(plans, t.document(node.Children[key], nil, nil, func(v value) plan {
			return yield(arrayOf([]value{constant{key}, v}))
		}))
	}
	return either(plans...)
}

func (t *translator) call(operator ast.Ref, args []value, k next) plan {
	rules := t.compiler.GetRulesExact(operator)
	if len(rules) == 0 {
		return t.builtin(operator.String(), args, k)
	}
	name, _ := asText(constant{operator[len(operator)-1].Value})
	return t.single(t.outcomes(inSourceOrder(rules), args), name, "the function "+name+" has more than one value", k)
}

// outcomes returns a plan for every value that the definitions of a function or a complete rule give.
func (t *translator) outcomes(rules []*ast.Rule, args []value) plan {
	return t.solve(asSet, func() plan {
		var defined plan
		for _, rule := range rules {
			if !rule.Default {
				defined = either(defined, t.definition(rule, args))
			}
		}
		if i := slices.IndexFunc(rules, func(rule *ast.Rule) bool { return rule.Default }); i >= 0 {
			return t.orElse(defined, func() plan { return t.definition(rules[i], args) })
		}
		return defined
	})
}

func (t *translator) definition(rule *ast.Rule, args []value) plan {
	defer t.locate(rule.Location)()
	p := t.matchAll(rule.Head.Args, args, nil, func(e *env) plan { return t.heads(rule.Head.Value, rule.Body, e) })
	if rule.Else == nil {
		return p
	}
	return t.orElse(p, func() plan { return t.definition(rule.Else, args) })
}

func (t *translator) orElse(p plan, otherwise func() plan) plan {
	return either(p, t.when(expr.Not(t.exists(p)), otherwise))
}
