package celopt

import (
	"slices"
	"strings"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/checker"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/overloads"
	"github.com/google/cel-go/common/types"
	"k8s.io/apiserver/pkg/cel/library"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/runtime/celenv"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// Sizes describes the object on which a cost is estimated. It gives the length of the list, map or string in a field,
// which is nested if it lies inside an item of a list.
type Sizes func(field string, nested bool) uint64

// Large is an object that people do write: a Pod of 50 containers with 100 variables each.
func Large(field string, _ bool) uint64 {
	switch {
	case field == "env":
		return 100
	case field == "initContainers", field == "ephemeralContainers":
		return 5
	case strings.Contains(strings.ToLower(field), "containers"):
		return 50
	}
	return 30
}

// Huge is an object on which any loop over one list inside a loop over another reaches MaxCost.
func Huge(_ string, nested bool) uint64 {
	if nested {
		return 20
	}
	return 1000
}

// Estimate is the most that a checked expression costs on such an object, by the API server's own model.
func (s Sizes) Estimate(checked *cel.Ast) uint64 {
	estimate, err := celenv.Runtime().EstimateCost(checked, estimator{&library.CostEstimator{SizeEstimator: sizeEstimator{s}}})
	if err != nil {
		return MaxCost
	}
	return estimate.Max
}

// Cost is Estimate for a tree, up to MaxCost, which is also the cost of one that does not compile.
func (s Sizes) Cost(n *celast.Node) uint64 {
	checked, issues := celenv.Runtime().Compile(n.String())
	if issues.Err() != nil {
		return MaxCost
	}
	return min(s.Estimate(checked), MaxCost)
}

type estimator struct{ *library.CostEstimator }

// EstimateCallCost follows the server's meter, which charges for the length of a list only if it is known to be one.
func (e estimator) EstimateCallCost(function, overload string, target *checker.AstNode, args []checker.AstNode) *checker.CallEstimate {
	if overload == overloads.InList && (args[1].Type().Kind() == types.DynKind || args[1].Expr().Kind() == ast.ListKind) {
		return &checker.CallEstimate{CostEstimate: checker.FixedCostEstimate(1)}
	}
	return e.CostEstimator.EstimateCallCost(function, overload, target, args)
}

type sizeEstimator struct{ sizes Sizes }

func (sizeEstimator) EstimateCallCost(string, string, *checker.AstNode, []checker.AstNode) *checker.CallEstimate {
	return nil
}

func (e sizeEstimator) EstimateSize(element checker.AstNode) *checker.SizeEstimate {
	kind := element.Type().Kind()
	switch kind {
	case types.BoolKind, types.IntKind, types.UintKind, types.DoubleKind, types.NullTypeKind:
		return new(checker.FixedSizeEstimate(1))
	}
	var field, root string
	if element.Expr() != nil { // the library also asks about a list's items
		field, root = origin(element.Expr())
	}
	nested := !slices.Contains([]string{ir.VarObject, ir.VarOldObject, ir.VarNamespace, ir.VarVariables}, root)
	return &checker.SizeEstimate{Max: e.sizes(field, nested || kind == types.StringKind)}
}

// origin returns the field that an expression hands on, and the name that it is read from. The estimator's own paths
// end at the first optional.
func origin(e ast.Expr) (field, root string) {
	switch e.Kind() {
	case ast.IdentKind:
		return "", e.AsIdent()
	case ast.SelectKind:
		_, root = origin(e.AsSelect().Operand())
		return e.AsSelect().FieldName(), root
	case ast.CallKind:
		switch call := e.AsCall(); call.FunctionName() {
		case "orValue", "value":
			return origin(call.Target())
		case "dyn", "optional.ofNonZeroValue":
			return origin(call.Args()[0])
		case operators.OptSelect, operators.OptIndex, operators.Index:
			_, root = origin(call.Args()[0])
			name, _ := call.Args()[1].AsLiteral().(types.String)
			return string(name), root
		}
	}
	return "", ""
}
