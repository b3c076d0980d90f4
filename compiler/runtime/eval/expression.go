package eval

import (
	"fmt"
	"sync"

	"github.com/google/cel-go/cel"
	celconfig "k8s.io/apiserver/pkg/apis/cel"

	"admitc.dev/admitc/compiler/runtime/celenv"
	"admitc.dev/admitc/compiler/runtime/internal/direct"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// expression is compiled CEL. Most never need cel-go's checker and programs, which take long to make.
type expression struct {
	direct direct.Program
	// unmetered is for where direct gives up.
	unmetered, metered func() (cel.Program, error)
	// passes is how often one turn can be charged for a whole string.
	passes int
}

// Cache holds compiled CEL. The evaluators that it makes share it, which pays where
// many programs have the same few expressions, as in the prover. The zero value is
// ready, and safe for concurrent use.
type Cache struct {
	bySource sync.Map // to a function that compiles the source once
}

func (c *Cache) compiled(expr *ir.Expr) *expression {
	once, ok := c.bySource.Load(expr.Source)
	if !ok {
		once, _ = c.bySource.LoadOrStore(expr.Source, sync.OnceValue(func() *expression { return compile(expr) }))
	}
	return once.(func() *expression)()
}

func compile(expr *ir.Expr) *expression {
	source := expr.Source
	check := sync.OnceValues(func() (*cel.Ast, error) {
		checked, issues := celenv.Compile(celenv.Runtime(), source)
		if issues.Err() != nil {
			return nil, fmt.Errorf("invalid CEL: %w", issues.Err())
		}
		return checked, nil
	})
	onFirstUse := func(plan func(*cel.Ast) (cel.Program, error)) func() (cel.Program, error) {
		return sync.OnceValues(func() (cel.Program, error) {
			checked, err := check()
			if err != nil {
				return nil, err
			}
			return plan(checked)
		})
	}
	tree := expr.Tree()
	return &expression{
		direct: direct.Plan(tree), passes: passesOf(tree),
		unmetered: onFirstUse(func(checked *cel.Ast) (cel.Program, error) {
			return celenv.Unmetered(checked, countIterations(checked), reserveResults)
		}),
		metered: onFirstUse(func(checked *cel.Ast) (cel.Program, error) {
			return celenv.Runtime().Program(checked, cel.InterruptCheckFrequency(celconfig.CheckFrequency), reserveResults)
		}),
	}
}
