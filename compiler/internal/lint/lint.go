// Package lint warns about specs that are proved, and yet will not do what their authors want.
package lint

import (
	"sync"

	"admitc.dev/admitc/compiler/admit"
	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/internal/prove/model"
	"admitc.dev/admitc/compiler/runtime/eval"
	"admitc.dev/admitc/compiler/runtime/ir"
)

type linter struct {
	model *model.Model
	// mutations are in the order in which they run.
	mutations []ir.Mutation
	// These run them all, and are made when they are first needed.
	evaluator func() *eval.Evaluator
	mutator   func() *admit.Admitter
	diag.List
}

// Warnings returns those about the policies, and the mutations that are proved in that order.
func Warnings(m *model.Model, order []*model.Mutation) diag.List {
	l := &linter{model: m}
	for _, each := range order {
		l.mutations = append(l.mutations, each.Mutation.Mutation)
	}
	l.evaluator = sync.OnceValue(func() *eval.Evaluator { return m.Scopes[0].EvaluatorOf(ir.Program{Mutations: l.mutations}) })
	l.mutator = sync.OnceValue(func() *admit.Admitter { return l.admitter(l.mutations) })
	l.warnOfIneffective()
	l.warnOfSelfDenial(order)
	l.warnOfUnseen()
	l.warnOfDroppedFields()
	l.warnOfDeniedChildren()
	l.warnOfMutatedChildren()
	l.warnOfInvalidResults()
	return l.List
}
