package validating

import (
	"strings"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/runtime/ir"
)

const (
	// expressionLimit is where the server stops one expression.
	expressionLimit = 1_000_000
	// authorizerCost is what the server charges for each question.
	authorizerCost = 350_000
	// costBudget is half of what the server grants a policy object, since
	// messages evaluate everything a second time. Past it, all validations fail.
	costBudget = 5_000_000
	// lengthBudget keeps an object small enough for client-side apply.
	lengthBudget = 100_000
	// validationOverhead is about the length of what is generated around a policy.
	validationOverhead = 600
)

// withinLimits splits policies so that none uses up the budget of the others.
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
	costOf := func(exprs ...*ir.Expr) (sum int) {
		for _, expr := range exprs {
			if expr != nil {
				sum, length = sum+estimate(expr.Tree()), length+len(expr.Source)
			}
		}
		return sum
	}
	cost = costOf(policy.Match.When, policy.Unchanged)
	for i := range policy.Variables {
		cost += costOf(&policy.Variables[i].Expr)
	}
	for _, exception := range policy.Exceptions {
		cost += costOf(exception.Match.When)
	}
	for _, check := range policy.Checks {
		own := costOf(check.When, check.Require, check.Message.Expr, check.Violations)
		for i := range check.Excuses {
			own += costOf(&check.Excuses[i].Items)
		}
		for _, loop := range check.Loops {
			own = looped(loop.Tree(), own)
		}
		cost += own
	}
	if policy.AllowViolating { // the stored object is judged too
		return 2 * cost, 3 * length
	}
	return cost, length
}

// estimate is about what an expression costs on a large object: a Pod of 200
// containers, 10 of them ephemeral, whose other lists have 100 items each.
func estimate(n *celast.Node) int {
	cost := 2
	if n.IsCall("check") {
		cost = authorizerCost
	}
	for _, arg := range n.Args {
		cost += estimate(arg)
	}
	if n.Binds() != nil {
		cost = looped(n.Target, cost)
	}
	if n.Target != nil {
		cost += estimate(n.Target)
	}
	return min(cost, expressionLimit)
}

func looped(list *celast.Node, body int) int {
	const iteration = 10
	items := 100
	switch text := list.String(); {
	case list.Kind == celast.ListKind:
		items = len(list.Args)
	case strings.Contains(strings.ToLower(strings.ReplaceAll(text, "ephemeralContainers", "")), "containers"):
		items = 200
	case strings.Contains(text, "ephemeralContainers"):
		items = 10
	}
	return min(items*(iteration+body), expressionLimit)
}
