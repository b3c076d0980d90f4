package eval

import (
	"errors"
	"fmt"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/interpreter"

	"admitc.dev/admitc/compiler/runtime/celenv"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// scope is what the expressions of one mutation or policy see and may spend.
type scope struct {
	*run
	name         string
	trace        func(Event)
	object       map[string]any
	item, parent any
	variables    *variables
	sources      []declared
	spent        spending
	// turnsAtHand counts the turns of the expression at hand, without those of the variables that it reads.
	turnsAtHand uint64
	// turnCost is what one of those turns adds to the estimate.
	turnCost uint64
}

// ResolveName makes a scope a CEL activation.
func (s *scope) ResolveName(name string) (any, bool) {
	switch name {
	case scopeName:
		return s, true
	case ir.VarObject:
		return objectOrNull(s.object), true
	case ir.VarItem:
		return s.item, s.item != nil
	case ir.VarParent:
		return s.parent, s.parent != nil
	case ir.VarVariables:
		return s.variables, s.variables != nil
	case ir.VarInventory:
		return &inventoryView{emptyMap, s.run, s.sources}, len(s.sources) > 0
	case ir.VarAuthorizer, celenv.RequestResource:
		return s.authorizer(name == celenv.RequestResource), true
	case ir.VarOldObject:
		return objectOrNull(s.request.OldObject), true
	case ir.VarNamespace:
		return objectOrNull(s.namespaceObject()), true
	case ir.VarRequest:
		if s.requestVariable == nil {
			s.requestVariable = s.request.variable()
		}
		return s.requestVariable, true
	}
	return nil, false
}

// Parent makes a scope a CEL activation.
func (s *scope) Parent() interpreter.Activation { return nil }

func objectOrNull(object map[string]any) any {
	if object == nil {
		return types.NullValue
	}
	return object
}

func (s *scope) evaluate(expr *ir.Expr) (ref.Val, error) {
	return s.evaluateCompiled(expr, s.cache.compiled(expr))
}

func (s *scope) evaluateCompiled(expr *ir.Expr, e *expression) (ref.Val, error) {
	value, err := s.runWithinLimits(e)
	switch {
	case s.interrupted():
		return nil, s.fault
	case err != nil:
		return nil, failed(expr, err)
	}
	return value, nil
}

func (s *scope) test(expr *ir.Expr) (bool, error) {
	value, err := s.evaluate(expr)
	if err != nil {
		return false, err
	}
	holds, ok := value.(types.Bool)
	if !ok {
		return false, failed(expr, fmt.Errorf("it gives %s, not bool", value.Type().TypeName()))
	}
	return bool(holds), nil
}

// compute returns the expression's value as JSON that shares nothing with the object.
func (s *scope) compute(expr *ir.Expr) (any, error) {
	value, err := s.evaluate(expr)
	if err != nil {
		return nil, err
	}
	computed, err := s.toJSON(value)
	if err == nil && computed == nil {
		err = errors.New("it gives null")
	}
	if err != nil {
		return nil, failed(expr, err)
	}
	return computed, nil
}

// expressionError quotes the expression that failed.
type expressionError struct {
	source string
	err    error
}

func (e *expressionError) Error() string {
	const quoted = 160
	source := []rune(e.source)
	if len(source) > quoted {
		source = append(source[:quoted], '…')
	}
	return fmt.Sprintf("expression '%s' failed: %v", string(source), e.err)
}

func (e *expressionError) Unwrap() error { return e.err }

// failed keeps the innermost quote, which is that of the variable at fault.
func failed(expr *ir.Expr, err error) error {
	if inner, ok := errors.AsType[*expressionError](err); ok {
		return inner
	}
	return &expressionError{expr.Source, err}
}
