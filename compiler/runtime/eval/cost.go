package eval

import (
	"fmt"
	"slices"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/interpreter"
	celconfig "k8s.io/apiserver/pkg/apis/cel"

	"admitc.dev/admitc/compiler/celast"
)

// Expressions have the API server's cost limits, but tracking their cost triples
// their time. So a rule starts on an estimate: each evaluation, and each turn of
// a loop, counts as one traversal of the whole request, or as the expression's
// passes over the longest string in it, if that is more. Once that reaches the
// limit of a single expression, the expression at hand starts again and it and
// all that follow are metered exactly. Only the meter ever refuses.
//
// A rule with an inventory never runs in the API server, and its work grows with the
// cluster, which those limits do not allow for. Its loops are counted, and nothing else.

// maxTurns bounds the loops of a rule with an inventory, at a few seconds.
const maxTurns = 10_000_000

// spending is what one mutation or policy has used of its limits.
type spending struct {
	estimated, metered, turns uint64
	// inVariables is the part of metered that went to a policy's variables, which have limits of their own.
	inVariables uint64
	// built is the memory that is reserved for the values of its expressions.
	built int
}

var (
	errBudget  = fmt.Errorf("the rule's expressions together exceed the cost limit of %d", celconfig.RuntimeCELCostBudget)
	errTurns   = fmt.Errorf("the rule's loops together take more than %d turns", maxTurns)
	errStopped = interpreter.EvalCancelledError{Message: "a limit is reached", Cause: interpreter.CostLimitExceeded}
)

func (s *scope) runWithinLimits(e *expression) (ref.Val, error) {
	if len(s.sources) > 0 {
		value, err := s.runUnmetered(e)
		if s.spent.turns > maxTurns {
			return nil, errTurns
		}
		return value, err
	}
	outer := s.turnCost
	defer func() { s.turnCost = outer }()
	if s.turnCost = s.costOfTurn(e); s.spendOnEstimate() {
		if value, err := s.runUnmetered(e); s.spent.onEstimate() {
			return value, err
		}
	}
	if s.spent.metered > celconfig.RuntimeCELCostBudget {
		return nil, errBudget
	}
	program, err := e.metered()
	if err != nil {
		return nil, err
	}
	value, details, err := program.ContextEval(s.ctx, s)
	if details != nil && details.ActualCost() != nil {
		s.spent.metered += *details.ActualCost()
	}
	return value, err
}

// runUnmetered asks cel-go only where package direct gives up. The turns of that attempt do not count.
func (s *scope) runUnmetered(e *expression) (ref.Val, error) {
	outer := s.turnsAtHand
	s.turnsAtHand = 0
	defer func() { s.turnsAtHand = outer }()
	if value := e.direct.Eval(s); value != nil {
		return value, nil
	}
	if len(s.sources) > 0 {
		s.spent.turns -= s.turnsAtHand
	} else {
		s.spent.estimated -= s.turnsAtHand * s.turnCost
	}
	program, err := e.unmetered()
	if err != nil {
		return nil, err
	}
	value, _, err := program.Eval(s)
	return value, err
}

func (s spending) onEstimate() bool { return s.estimated <= celconfig.PerCallLimit }

// spendOnEstimate counts one turn, and reports whether the estimate still serves.
func (s *scope) spendOnEstimate() bool {
	s.spent.estimated += s.turnCost
	return s.spent.onEstimate()
}

func (s *scope) costOfTurn(e *expression) uint64 {
	// CEL charges a tenth for each character of a string that it reads.
	const least, charactersPerUnit = 100, 10
	if s.extent.total == 0 {
		s.extent.add(s.request.Object)
		s.extent.add(s.request.OldObject)
	}
	return least + uint64(max(s.extent.total, e.passes*s.extent.longest))/charactersPerUnit
}

// passesOf counts the calls that cost more than the string that they read. The tree is nil for what is not CEL.
func passesOf(tree *celast.Node) (passes int) {
	if tree == nil {
		return 0
	}
	tree.Walk(func(n *celast.Node) bool {
		switch {
		case n.Kind != celast.CallKind:
		case len(n.Args) > 0 && slices.Contains(searches, n.Name):
			length := 256 // of a pattern that is computed
			if pattern, isConstant := n.Args[0].Value.(string); isConstant {
				length = len(pattern)
			}
			passes += 1 + length/4
		case slices.Contains(rewrites, n.Name):
			passes += 2
		}
		return true
	})
	return passes
}

var (
	// searches cost a quarter of a pass, at most, for each character of their pattern.
	searches = []string{"matches", "find", "findAll", "contains"}
	rewrites = []string{"lowerAscii", "upperAscii", "trim", "substring", "indexOf", "lastIndexOf", "replace", "split", "join"}
)

// Turn counts a turn of a loop, and reports whether the loop may go on unmetered.
func (s *scope) Turn() bool {
	s.turnsAtHand++
	if len(s.sources) == 0 {
		return s.spendOnEstimate()
	}
	s.spent.turns++
	return s.spent.turns <= maxTurns && (s.spent.turns%uint64(celconfig.CheckFrequency) != 0 || !s.interrupted())
}

// extent is the size of a request. Its total counts characters, and ten for each value, since looking at one costs a unit.
type extent struct{ total, longest int }

func (e *extent) add(value any) {
	e.total += 10
	switch value := value.(type) {
	case string:
		e.total, e.longest = e.total+len(value), max(e.longest, len(value))
	case []any:
		for _, item := range value {
			e.add(item)
		}
	case map[string]any:
		for key, field := range value {
			e.total += len(key)
			e.add(field)
		}
	}
}

// scopeName is how a loop finds its scope. No expression can spell it.
const scopeName = "#scope"

// countIterations makes each loop of an expression spend on the estimate.
func countIterations(checked *cel.Ast) cel.ProgramOption {
	conditions := map[int64]bool{}
	ast.PreOrderVisit(checked.NativeRep().Expr(), ast.NewExprVisitor(func(e ast.Expr) {
		if e.Kind() == ast.ComprehensionKind {
			conditions[e.AsComprehension().LoopCondition().ID()] = true
		}
	}))
	return cel.CustomDecoratorV2(func(node interpreter.InterpretableV2) (interpreter.InterpretableV2, error) {
		if conditions[node.ID()] {
			return loopCondition{node}, nil
		}
		return node, nil
	})
}

type loopCondition struct{ interpreter.InterpretableV2 }

func (c loopCondition) Exec(frame *interpreter.ExecutionFrame) ref.Val {
	if s, _ := frame.ResolveName(scopeName); !s.(*scope).Turn() {
		panic(errStopped) // This is how cel-go unwinds an evaluation; Eval recovers.
	}
	return c.InterpretableV2.Exec(frame)
}
