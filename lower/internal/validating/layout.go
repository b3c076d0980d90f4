package validating

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/runtime/ir"
	"admitc.dev/admitc/lower/internal/admission"
	"admitc.dev/admitc/lower/internal/celgen"
)

// batch is the policies that share a ValidatingAdmissionPolicy. They have the
// same severity, or action, and meet the same requests.
type batch struct {
	name     string
	fused    bool
	policies []*ir.Policy
}

// objectName is admitc[-VARIANT…].SEVERITY.NAME. Metrics know a policy by its
// name alone, so alerts take the severity from it.
func (b batch) objectName(variants ...string) string {
	prefix := []string{"admitc"}
	if b.fused {
		prefix = append(prefix, "fused")
	}
	if b.subject().Scaled {
		prefix = append(prefix, ir.Scale)
	}
	return strings.Join(append(prefix, variants...), "-") + "." + b.severity() + "." + b.name
}

func (b batch) fileName() string {
	if b.fused {
		return b.severity() + "." + b.name
	}
	return b.name
}

func (b batch) severity() string {
	return cmp.Or(strings.ToLower(string(b.policies[0].Severity)), "none")
}

func (b batch) subject() celgen.Subject { return subjectOf(b.policies[0]) }

func subjectOf(policy *ir.Policy) celgen.Subject {
	subject := celgen.Subject{Object: celgen.Object, Kinds: policy.Kinds, Scaled: slices.Contains(policy.On, ir.Scale)}
	if slices.Contains(policy.Operations, ir.Delete) {
		subject.Object = celast.Snippet(`object != null ? object : oldObject`)
	}
	return subject
}

var podKind = ir.Kind{Kind: "Pod", Version: "v1", Resource: "pods", Scope: ir.Namespaced}

// rulesOf returns no rule for a policy that no request can reach.
func rulesOf(policy *ir.Policy) []admissionv1.NamedRuleWithOperations {
	var rules []admissionv1.NamedRuleWithOperations
	for _, on := range policy.On {
		switch {
		case on == ir.MainResource:
			rules = append(rules, admission.Rules(policy.Kinds, on, policy.Operations...)...)
		case !slices.Contains(policy.Operations, ir.Update):
		case on == ir.Scale:
			rules = append(rules, admission.Rules(policy.Kinds, on, ir.Update)...)
		case slices.ContainsFunc(policy.Kinds, podKind.Overlaps):
			rules = append(rules, admission.Rules([]ir.Kind{podKind}, on, ir.Update)...)
		}
	}
	return rules
}

func alone(policy *ir.Policy) batch {
	return batch{name: admission.Name(policy.Name), policies: []*ir.Policy{policy}}
}

// fuse groups the policies by severity and scope. A group's name depends on
// those alone, so that adding a policy renames nothing.
func fuse(policies []*ir.Policy) []batch {
	var scopes []string
	members := map[string][]*ir.Policy{}
	for _, policy := range policies {
		scope := admission.Key(policy.Severity, policy.Action, policy.Kinds, rulesOf(policy))
		if members[scope] == nil {
			scopes = append(scopes, scope)
		}
		members[scope] = append(members[scope], policy)
	}
	var batches []batch
	for _, scope := range scopes {
		kinds := admission.KindsName(members[scope][0].Kinds)
		if len(members[scope][0].Kinds) > 3 {
			kinds = fmt.Sprint(len(members[scope][0].Kinds), "-kinds")
		}
		name := admission.Name(kinds + "-" + admission.Digest(scope))
		for i, part := range withinLimits(members[scope]) {
			batches = append(batches, batch{name: numbered(name, i), fused: true, policies: part})
		}
	}
	return batches
}

// numbered tells the parts of something apart, and leaves the first as it is.
func numbered(name string, index int) string {
	if index == 0 {
		return name
	}
	return fmt.Sprint(name, "-", index+1)
}

const (
	// costBudget is half of what the server grants a policy object, since
	// messages evaluate everything a second time. Past it, all validations fail.
	costBudget = 5_000_000
	// lengthBudget keeps an object small enough for client-side apply.
	lengthBudget = 100_000
	// validationOverhead is about the length of what is generated around a policy.
	validationOverhead = 600
)

// loopCosts is what one expression may cost on a Pod of 200 containers with 100
// variables each, by how deeply it loops. The last is the server's own limit.
var loopCosts = []int{1_000, 25_000, 1_000_000}

// withinLimits splits policies so that none can use up the budget of the others.
func withinLimits(policies []*ir.Policy) [][]*ir.Policy {
	var parts [][]*ir.Policy
	var cost, length int
	for _, policy := range policies {
		ownCost, ownLength := weigh(policy)
		if cost, length = cost+ownCost, length+ownLength; parts == nil || cost > costBudget || length > lengthBudget {
			parts, cost, length = append(parts, nil), ownCost, ownLength
		}
		parts[len(parts)-1] = append(parts[len(parts)-1], policy)
	}
	return parts
}

func weigh(policy *ir.Policy) (cost, length int) {
	length = validationOverhead
	add := func(loops int, exprs ...*ir.Expr) {
		deepest := 0
		for _, expr := range exprs {
			if expr != nil {
				deepest = max(deepest, loopDepth(celast.Snippet(expr.Source)))
				length += len(expr.Source)
			}
		}
		cost += loopCosts[min(loops+deepest, len(loopCosts)-1)]
	}
	add(0, policy.Match.When)
	add(0, policy.Unchanged)
	for i := range policy.Variables {
		add(0, &policy.Variables[i].Expr)
	}
	for _, exception := range policy.Exceptions {
		add(0, exception.Match.When)
	}
	for _, check := range policy.Checks {
		exprs := []*ir.Expr{check.When, check.Require, check.Message.Expr, check.Violations}
		for i := range check.Excuses {
			exprs = append(exprs, &check.Excuses[i].Items)
		}
		add(len(check.Loops), exprs...)
	}
	return cost, length
}

// loopDepth counts nested macros, but for those over a list that is written out.
func loopDepth(n *celast.Node) int {
	deepest := 0
	for _, arg := range n.Args {
		deepest = max(deepest, loopDepth(arg))
	}
	if n.Binds() != nil && n.Target.Kind != celast.ListKind {
		deepest++
	}
	if n.Target != nil {
		deepest = max(deepest, loopDepth(n.Target))
	}
	return deepest
}
