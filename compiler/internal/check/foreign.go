package check

import (
	"slices"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"
)

// foreignPart names a type that JSON does not have, among the expressions that a value is made of. The evaluator
// fails on such a value, where the API server would write bytes in base64, or a timestamp as text.
func foreignPart(checked *ast.AST, e ast.Expr) string {
	if own := checked.GetType(e.ID()); isForeign(own) {
		return own.String()
	}
	var parts []ast.Expr
	switch call := e.AsCall(); {
	case e.Kind() == ast.ListKind:
		for i, element := range e.AsList().Elements() {
			if !e.AsList().IsOptional(int32(i)) { // an expression is far shorter
				parts = append(parts, element)
			}
		}
	case e.Kind() == ast.MapKind:
		for _, entry := range e.AsMap().Entries() {
			if !entry.AsMapEntry().IsOptional() {
				parts = append(parts, entry.AsMapEntry().Value())
			}
		}
	case e.Kind() == ast.ComprehensionKind:
		parts = append(parts, e.AsComprehension().LoopStep())
	case slices.Contains([]string{"dyn", "orValue", operators.Conditional, operators.Add}, call.FunctionName()):
		parts = call.Args()
	case call.FunctionName() == operators.Index && call.Args()[0].Kind() == ast.ComprehensionKind:
		parts = call.Args()[:1]
	}
	for _, part := range parts {
		if name := foreignPart(checked, part); name != "" {
			return name
		}
	}
	return ""
}

func isForeign(t *types.Type) bool {
	if _, isJSON := jsonTypes[t.Kind()]; !isJSON {
		return t.Kind() != types.NullTypeKind
	}
	if t.Kind() == types.MapKind && slices.Contains([]types.Kind{types.IntKind, types.UintKind, types.BoolKind}, t.Parameters()[0].Kind()) {
		return true
	}
	return slices.ContainsFunc(t.Parameters(), isForeign)
}
