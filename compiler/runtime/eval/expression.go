package eval

import (
	"fmt"
	"sync"

	"github.com/google/cel-go/cel"
	celconfig "k8s.io/apiserver/pkg/apis/cel"

	"admitc.dev/admitc/compiler/runtime/celenv"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// expression is compiled CEL, or the reason why there is none.
type expression struct {
	quick          cel.Program
	metered        func() (cel.Program, error)
	readsNamespace bool
	err            error
}

// expressions maps a source to a function that compiles it once. Evaluators
// share it, since the prover makes thousands of them from the same few sources.
var expressions sync.Map

func compiled(expr *ir.Expr) *expression {
	once, ok := expressions.Load(expr.Source)
	if !ok {
		source := expr.Source
		once, _ = expressions.LoadOrStore(source, sync.OnceValue(func() *expression { return compile(source) }))
	}
	return once.(func() *expression)()
}

func compile(source string) *expression {
	checked, issues := celenv.Runtime().Compile(source)
	if issues.Err() != nil {
		return &expression{err: fmt.Errorf("invalid CEL: %w", issues.Err())}
	}
	e := &expression{}
	for _, reference := range checked.NativeRep().ReferenceMap() {
		e.readsNamespace = e.readsNamespace || reference.Name == ir.VarNamespace
	}
	e.quick, e.err = celenv.Unmetered(checked, countIterations(checked))
	e.metered = sync.OnceValues(func() (cel.Program, error) {
		return celenv.Runtime().Program(checked, cel.InterruptCheckFrequency(celconfig.CheckFrequency))
	})
	return e
}
