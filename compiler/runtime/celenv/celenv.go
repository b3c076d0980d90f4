// Package celenv holds the CEL environments: Kubernetes' own, with the
// functions and the names of package ir.
package celenv

import (
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common"
	"github.com/google/cel-go/common/ast"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/apiserver/pkg/cel/environment"
	"k8s.io/apiserver/pkg/cel/library"

	"admitc.dev/admitc/compiler/runtime/internal/celjson"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// RequestResource is one name to CEL, dot and all.
const RequestResource = ir.VarAuthorizer + ".requestResource"

// newestMinor is the release of the Kubernetes libraries that are linked in.
const newestMinor = 37

// targets has the environment of each minor version, made on first use. All after
// the last of them accept the same.
var targets [newestMinor + 2]struct {
	once sync.Once
	env  *cel.Env
}

// ForTarget returns what Kubernetes 1.minor accepts in a new expression, which
// is the library of the release before it. Macro calls are tracked, so that a
// parsed expression can be printed again.
func ForTarget(minor int) *cel.Env {
	minor = min(max(minor, 1), len(targets)-1)
	target := &targets[minor]
	target.once.Do(func() {
		target.env = extend(environment.MustBaseEnvSet(version.MajorMinor(1, uint(minor-1))).NewExpressionsEnv(),
			cel.EnableMacroCallTracking(), cel.ASTValidators(unversionedAdditions{minor}))
	})
	return target.env
}

var runtimeEnv = sync.OnceValue(func() *cel.Env {
	return extend(environment.MustBaseEnvSet(version.MajorMinor(1, newestMinor)).StoredExpressionsEnv(),
		cel.CustomTypeAdapter(celjson.Adapter{}), havingFunction)
})

// Runtime returns the environment that evaluates the expressions of any target,
// with the API server's cost model and its limit for one expression.
func Runtime() *cel.Env { return runtimeEnv() }

// UntypedOptional is the message for a list item or map value after ? whose type is dyn.
const UntypedOptional = "what follows ? in a list or map must have an optional type"

// Compile is env.Compile. That panics on an UntypedOptional, as it does in the API server.
func Compile(env *cel.Env, text string) (checked *cel.Ast, issues *cel.Issues) {
	source := common.NewTextSource(text)
	defer func() {
		if recover() != nil {
			issues = cel.NewIssues(common.NewErrors(source))
			issues.ReportErrorAtID(0, UntypedOptional)
		}
	}()
	return env.CompileSource(source)
}

var unmeteredEnv = sync.OnceValue(func() *cel.Env {
	env, err := cel.NewCustomEnv(cel.OptionalTypes(), cel.CustomTypeAdapter(celjson.Adapter{}),
		cel.CustomTypeProvider(Runtime().CELTypeProvider()), cel.FunctionDecls(slices.Collect(maps.Values(Runtime().Functions()))...))
	if err != nil {
		panic(fmt.Sprintf("the fixed CEL declarations clash: %v", err))
	}
	return env
})

// Unmetered plans an expression that Runtime has checked, without the tracking
// of cost, which takes longer than evaluation itself. The caller must bound the work.
func Unmetered(checked *cel.Ast, options ...cel.ProgramOption) (_ cel.Program, err error) {
	defer func() {
		if cause := recover(); cause != nil { // cel-go builds constant maps now, and panics on a key of bytes
			err = fmt.Errorf("invalid constant: %v", cause)
		}
	}()
	return unmeteredEnv().Program(checked, append(options,
		cel.EvalOptions(cel.OptOptimize), cel.OptimizeRegex(library.FindRegexOptimization, library.FindAllRegexOptimization))...)
}

func extend(base *cel.Env, options ...cel.EnvOption) *cel.Env {
	for _, name := range []string{
		ir.VarObject, ir.VarOldObject, ir.VarRequest, ir.VarNamespace, ir.VarItem, ir.VarParent, ir.VarVariables, ir.VarInventory,
	} {
		options = append(options, cel.Variable(name, cel.DynType))
	}
	env, err := base.Extend(append(options, labelValueFunction, imageRefFunction, sortedKeysFunction,
		cel.Variable(ir.VarAuthorizer, library.AuthorizerType), cel.Variable(RequestResource, library.ResourceCheckType))...)
	if err != nil {
		panic(fmt.Sprintf("the fixed CEL declarations clash: %v", err))
	}
	return env
}

// unversionedAdditions refuses functions that reached Kubernetes with a newer
// cel-go and no version gate, so that pinning the library does not hide them.
type unversionedAdditions struct{ minor int }

// Kubernetes 1.33 moved to the cel-go release whose optional library has these.
const optionalHelpersSince = 33

var optionalHelpers = []string{"first", "last", "optional.unwrap", "unwrapOpt"}

func (unversionedAdditions) Name() string { return "admitc.validator.unversioned_additions" }

func (u unversionedAdditions) Validate(_ *cel.Env, _ cel.ValidatorConfig, checked *ast.AST, issues *cel.Issues) {
	if u.minor >= optionalHelpersSince {
		return
	}
	ast.PreOrderVisit(checked.Expr(), ast.NewExprVisitor(func(e ast.Expr) {
		if e.Kind() == ast.CallKind && slices.Contains(optionalHelpers, e.AsCall().FunctionName()) {
			issues.ReportErrorAtID(e.ID(), "%s() needs Kubernetes 1.%d, and the target is 1.%d",
				e.AsCall().FunctionName(), optionalHelpersSince, u.minor)
		}
	}))
}
