package validating

import (
	"slices"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/celast/celopt"
	"admitc.dev/admitc/compiler/runtime/ir"
	"admitc.dev/admitc/lower/internal/celgen"
)

const (
	// costBudget is half of what the server grants a policy object, since
	// messages evaluate everything a second time. Past it, all validations fail.
	costBudget = celopt.Budget / 2
	// lengthBudget keeps an object small enough for client-side apply.
	lengthBudget = 100_000
	// validationOverhead is about the length of what is generated around a policy.
	validationOverhead = 600
)

// load is what some policies use of the limits of the object that they share.
type load struct {
	cost      uint64
	length    int
	variables variables
	// reachesLimit says that one expression may cost all that it is allowed.
	reachesLimit bool
}

// withinLimits splits policies so that, on a huge object, none uses up the budget of the others.
func withinLimits(policies []*ir.Policy) [][]*ir.Policy {
	if len(policies) == 1 {
		return [][]*ir.Policy{policies}
	}
	var parts [][]*ir.Policy
	var part, apart []*ir.Policy
	var used load
	costs := map[string]uint64{}
	for _, policy := range policies {
		var own load
		own.add(policy, costs)
		// With a constant message, a policy is evaluated a second time only for the denial that it shares with others.
		if _, isConstant := onlyMessage(policy.Checks); isConstant && own.reachesLimit {
			apart = append(apart, policy)
			continue
		}
		if used.add(policy, costs); part != nil && (used.cost > costBudget || used.length > lengthBudget) {
			parts, part, used = append(parts, part), nil, own
		}
		part = append(part, policy)
	}
	if part != nil {
		parts = append(parts, part)
	}
	return slices.AppendSeq(parts, slices.Chunk(apart, 1))
}

// add counts the CEL that the policy becomes, and remembers the cost of each expression.
func (l *load) add(policy *ir.Policy, costs map[string]uint64) {
	t := translator{policy: policy, subject: subjectOf(policy), on: policy.On, variables: &l.variables, textLimit: denialLimit}
	var inline []*celast.Node
	for _, translated := range t.translate(policy.Match, celgen.True) {
		inline = append(inline, translated.passes)
		l.length += validationOverhead + len(translated.static)
	}
	for _, value := range append(l.variables.values, inline...) {
		text := value.String()
		if _, known := costs[text]; !known {
			costs[text] = celopt.Sizes(celopt.Huge).Cost(value)
		}
		l.cost, l.length = l.cost+costs[text], l.length+len(text)
		l.reachesLimit = l.reachesLimit || costs[text] == celopt.MaxCost
	}
	l.variables.values = nil
}
