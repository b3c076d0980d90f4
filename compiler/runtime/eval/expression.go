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

// expression is compiled CEL, or the reason why there is none.
type expression struct {
	// direct is the quickest, and quick is for where that gives up.
	direct  direct.Program
	quick   cel.Program
	metered func() (cel.Program, error)
	err     error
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
		source := expr.Source
		once, _ = c.bySource.LoadOrStore(source, sync.OnceValue(func() *expression { return compile(source) }))
	}
	return once.(func() *expression)()
}

func compile(source string) *expression {
	checked, issues := celenv.Runtime().Compile(source)
	if issues.Err() != nil {
		return &expression{err: fmt.Errorf("invalid CEL: %w", issues.Err())}
	}
	e := &expression{direct: direct.Plan(checked)}
	e.quick, e.err = celenv.Unmetered(checked, countIterations(checked), reserveResults)
	e.metered = sync.OnceValues(func() (cel.Program, error) {
		return celenv.Runtime().Program(checked, cel.InterruptCheckFrequency(celconfig.CheckFrequency), reserveResults)
	})
	return e
}
