package eval

import (
	"maps"
	"slices"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/interpreter"

	"admitc.dev/admitc/compiler/runtime/internal/direct"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// An evaluation reserves the memory that can grow with its request, before it takes it:
// copies, the patch, messages, and what CEL builds. The sizes are near those of Go's allocator.

// reserve reports whether the evaluation may go on. A refusal is a fault. A negative size gives memory back.
func (r *run) reserve(bytes int) bool {
	if r.request.Reserve != nil && r.fault == nil {
		r.reserved += bytes
		r.fault = r.request.Reserve(bytes)
	}
	return r.fault == nil
}

// clone is ir.Clone within the reservation. After a fault its maps and lists are empty.
func (r *run) clone(value any) any {
	switch value := value.(type) {
	case map[string]any:
		if !r.reserve(ir.MapBytes(len(value))) {
			return map[string]any{}
		}
		copied := maps.Clone(value)
		for key, field := range value {
			if ir.IsContainer(field) {
				copied[key] = r.clone(field)
			}
		}
		return copied
	case []any:
		if !r.reserve(ir.ListBytes(len(value))) {
			return []any{}
		}
		copied := slices.Clone(value)
		for i, item := range value {
			copied[i] = r.clone(item)
		}
		return copied
	}
	return value
}

func (r *run) cloneObject(object map[string]any) map[string]any {
	return r.clone(object).(map[string]any)
}

// Build reserves for a value of an expression. That may end in a variable, so it counts until the rule is done.
func (s *scope) Build(bytes int) bool {
	s.spent.built += bytes
	return s.reserve(bytes)
}

func (s *scope) forgetBuilt() {
	s.reserve(-s.spent.built)
	s.spent.built = 0
}

// reserveResults makes cel-go's calls reserve as those of package direct do. The cost limit is
// no bound here: joining two strings of unknown type costs 1, however long they are.
var reserveResults = cel.CustomDecoratorV2(func(node interpreter.InterpretableV2) (interpreter.InterpretableV2, error) {
	if call, ok := node.(interpreter.InterpretableCall); ok && direct.Builds(call.Function()) {
		return buildingCall{call}, nil
	}
	return node, nil
})

type buildingCall struct{ interpreter.InterpretableCall }

func (c buildingCall) Exec(frame *interpreter.ExecutionFrame) ref.Val {
	value := c.InterpretableCall.Exec(frame)
	if bytes := direct.ResultBytes(c.Function(), value); bytes > 0 {
		// There is no scope while cel-go folds constants.
		if s, found := frame.ResolveName(scopeName); found && !s.(*scope).Build(bytes) {
			panic(errStopped)
		}
	}
	return value
}

func (c buildingCall) Eval(names interpreter.Activation) ref.Val {
	return c.Exec(interpreter.AsFrame(names))
}
