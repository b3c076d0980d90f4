package eval

import (
	"errors"
	"fmt"
	"slices"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/traits"
	celconfig "k8s.io/apiserver/pkg/apis/cel"

	"admitc.dev/admitc/compiler/runtime/ir"
)

// inspection collects the offenders of one check.
type inspection struct {
	scope   *scope
	check   *ir.Check
	inForce []bool
	// ignoreFailures makes an item on which an expression fails no offender.
	ignoreFailures bool
	ran            bool
	// before is what the rule had spent before this check.
	before spending
	found  Violation
}

// inspect returns the check's violation, if it has one.
func inspect(s *scope, check *ir.Check, inForce []bool, ignoreFailures bool) []Violation {
	in := inspection{scope: s, check: check, inForce: inForce, ignoreFailures: ignoreFailures, before: s.spent, found: Violation{Check: check.Index}}
	in.walk(check.Loops)
	if s.item = nil; len(check.Loops) > 0 && in.leftEstimate() { // so that the first items are metered too
		return inspect(s, check, inForce, ignoreFailures)
	}
	if s.spent.metered > policyBudget && in.before.metered <= policyBudget {
		in.note(fmt.Errorf("the policy's checks together exceed the cost limit of %d", policyBudget))
	}
	if in.ran {
		s.report(CheckRan, check.Index)
	}
	if len(in.found.Messages) == 0 {
		return nil
	}
	s.report(CheckViolated, check.Index)
	return []Violation{in.found}
}

// walk judges each item, and reports whether there is any point in going on.
func (in *inspection) walk(loops []ir.Expr) bool {
	if len(loops) == 0 {
		return in.note(in.judgeItem())
	}
	value, err := in.scope.evaluate(&loops[0])
	list, ok := value.(traits.Lister)
	if err == nil && !ok {
		err = failed(&loops[0], fmt.Errorf("it gives %s, not a list", value.Type().TypeName()))
	}
	if err != nil {
		return in.note(err)
	}
	for it := list.Iterator(); it.HasNext() == types.True; {
		in.scope.item = it.Next()
		if !in.walk(loops[1:]) || in.leftEstimate() {
			return false
		}
		// In the API server all of a check's items are one expression.
		spent := &in.scope.spent
		if !spent.onEstimate() {
			spent.metered += in.loopCost(len(loops))
		}
		if (spent.metered-spent.inVariables)-(in.before.metered-in.before.inVariables) > celconfig.PerCallLimit {
			in.note(fmt.Errorf("the items of check %d together exceed the cost limit of %d", in.check.Index+1, celconfig.PerCallLimit))
			return false
		}
	}
	return true
}

// policyBudget is half of what the API server grants a policy, since it evaluates all once more for the message.
const policyBudget = celconfig.RuntimeCELCostBudget / 2

func (in *inspection) leftEstimate() bool {
	return in.before.onEstimate() && !in.scope.spent.onEstimate()
}

// loopCost is what the API server charges for a turn of the loop that the check becomes, with so many loops from there inwards.
func (in *inspection) loopCost(depth int) uint64 {
	const ofAll, ofFilter, ofListOfLists = 3, 1, 16
	switch {
	case in.check.Message.IsConst():
		return ofAll
	case depth == 1 && in.check.Violations == nil:
		return ofFilter
	}
	return ofListOfLists
}

func (in *inspection) note(err error) (goOn bool) {
	if err != nil && !in.ignoreFailures {
		in.found.Failed = true
		in.offend(err.Error())
	}
	return in.scope.fault == nil && !errors.Is(err, errBudget) && !errors.Is(err, errTurns)
}

// offend reserves for the texts that the message is joined into.
func (in *inspection) offend(message string) {
	if in.scope.reserve(48+4*len(message)) || len(in.found.Messages) == 0 {
		in.found.Messages = append(in.found.Messages, message)
	}
}

func (in *inspection) judgeItem() error {
	s, check := in.scope, in.check
	if s.excused(check.Excuses, in.inForce) {
		return nil
	}
	if check.When != nil {
		if holds, err := s.test(check.When); !holds {
			return err
		}
	}
	in.ran = true
	if check.Violations != nil {
		return in.listOffenders()
	}
	if holds, err := s.test(check.Require); holds || err != nil {
		return err
	}
	message, err := build(&check.Message, s)
	text, ok := message.(string)
	if err == nil && !ok {
		err = fmt.Errorf("it is %s, not a string", shapeOf(message))
	}
	if err != nil {
		text = fmt.Sprintf("check %d of %s is not met, and has no message: %v", check.Index+1, s.name, err)
	}
	in.offend(text)
	return nil
}

func (in *inspection) listOffenders() error {
	computed, err := in.scope.compute(in.check.Violations)
	if err != nil {
		return err
	}
	messages, ok := computed.([]any)
	if !ok {
		return failed(in.check.Violations, fmt.Errorf("it gives %s, not a list", shapeOf(computed)))
	}
	before := len(in.found.Messages)
	for _, message := range messages {
		in.offend(fmt.Sprint(message))
	}
	slices.Sort(in.found.Messages[before:]) // They are a set, and may come from a map that CEL built.
	return nil
}
