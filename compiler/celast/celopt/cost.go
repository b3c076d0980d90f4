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

// Sizes describes the object on which a cost is estimated, by the length of each list, map or string in it.
type Sizes func(Operand) uint64

// Operand is a value whose length an expression's cost depends on.
type Operand struct {
	// Field is the last name on the way to the value, and Parent the one before. One that is computed is empty.
	Field, Parent string
	// Nested says that the value lies inside an item of a list.
	Nested bool
	// Walked says that a loop runs over the value. Any other may be a string.
	Walked bool
}

// Large is an object that people do write: a Pod of 50 containers with 100 variables each.
func Large(o Operand) uint64 {
	switch {
	case o.Field == "env":
		return 100
	case isRare(o.Field):
		return 5
	case strings.Contains(strings.ToLower(o.Field), "containers"):
		return 50
	}
	return 30
}

func isRare(field string) bool { return field == "initContainers" || field == "ephemeralContainers" }

// Huge is an object about as large as the server stores. On it, any loop over one list inside a loop over another
// reaches MaxCost, and a megabyte of data or annotations may be one value or a thousand.
func Huge(o Operand) uint64 {
	switch {
	case o.Walked && (o.Nested || isRare(o.Field)):
		return 20
	case o.Walked, o.Field == "":
		return 1000
	case slices.Contains([]string{"data", "binaryData", "annotations"}, o.Parent):
		return 1_000_000
	}
	return 100
}

// Estimate is the most that a checked expression costs on such an object, by the API server's own model.
func (s Sizes) Estimate(checked *cel.Ast) uint64 {
	sizes := sizeEstimator{s, map[int64]bool{}}
	ast.PreOrderVisit(checked.NativeRep().Expr(), ast.NewExprVisitor(func(e ast.Expr) {
		if e.Kind() == ast.ComprehensionKind {
			sizes.noteWalked(e.AsComprehension().IterRange())
		}
	}))
	estimate, err := celenv.Runtime().EstimateCost(checked, estimator{&library.CostEstimator{SizeEstimator: sizes}})
	if err != nil {
		return MaxCost
	}
	return estimate.Max
}

// Cost is Estimate for a tree, up to MaxCost, which is also the cost of one that does not compile.
func (s Sizes) Cost(n *celast.Node) uint64 {
	checked, issues := celenv.Compile(celenv.Runtime(), n.String())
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

type sizeEstimator struct {
	sizes  Sizes
	walked map[int64]bool
}

// noteWalked takes in the range of a loop, and the operands from which cel-go works out its length.
func (e sizeEstimator) noteWalked(list ast.Expr) {
	e.walked[list.ID()] = true
	if call := list.AsCall(); call.FunctionName() == operators.Conditional || call.FunctionName() == operators.Add {
		for _, operand := range call.Args() {
			e.noteWalked(operand)
		}
	}
}

func (sizeEstimator) EstimateCallCost(string, string, *checker.AstNode, []checker.AstNode) *checker.CallEstimate {
	return nil
}

func (e sizeEstimator) EstimateSize(element checker.AstNode) *checker.SizeEstimate {
	switch element.Type().Kind() {
	case types.BoolKind, types.IntKind, types.UintKind, types.DoubleKind, types.NullTypeKind:
		return new(checker.FixedSizeEstimate(1))
	}
	operand := Operand{Nested: true}
	if element.Expr() != nil { // the library also asks about a list's items
		operand = origin(element.Expr())
		operand.Walked = e.walked[element.Expr().ID()]
	}
	return &checker.SizeEstimate{Max: e.sizes(operand)}
}

// origin returns the field that an expression hands on. The estimator's own paths end at the first optional.
func origin(e ast.Expr) Operand {
	field := func(holder ast.Expr, name string) Operand {
		parent := origin(holder)
		return Operand{Field: name, Parent: parent.Field, Nested: parent.Nested}
	}
	switch e.Kind() {
	case ast.IdentKind:
		isRoot := slices.Contains([]string{ir.VarObject, ir.VarOldObject, ir.VarNamespace, ir.VarVariables}, e.AsIdent())
		return Operand{Field: e.AsIdent(), Nested: !isRoot}
	case ast.SelectKind:
		return field(e.AsSelect().Operand(), e.AsSelect().FieldName())
	case ast.ComprehensionKind:
		return origin(e.AsComprehension().IterRange())
	case ast.CallKind:
		switch call := e.AsCall(); call.FunctionName() {
		case "orValue", "value", "lowerAscii", "upperAscii", "trim":
			return origin(call.Target())
		case "dyn", "optional.ofNonZeroValue", ir.FuncSortedKeys, operators.Conditional:
			return origin(call.Args()[len(call.Args())-1])
		case operators.OptSelect, operators.OptIndex, operators.Index:
			name, _ := call.Args()[1].AsLiteral().(types.String)
			return field(call.Args()[0], string(name))
		}
	}
	return Operand{Nested: true}
}
