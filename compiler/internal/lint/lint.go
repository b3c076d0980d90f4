// Package lint warns about specs that are proved, and yet will not do what their authors want.
package lint

import (
	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/internal/prove/model"
	"admitc.dev/admitc/compiler/runtime/ir"
)

type linter struct {
	model *model.Model
	order []*model.Mutation
	// mutations are the IR of those in order.
	mutations []ir.Mutation
	diag.List
}

// Warnings returns those about the policies, and the mutations that are proved in that order.
func Warnings(m *model.Model, order []*model.Mutation) diag.List {
	l := &linter{model: m, order: order}
	for _, each := range order {
		l.mutations = append(l.mutations, each.Mutation.Mutation)
	}
	l.warnOfIneffective()
	l.warnOfSelfDenial(order)
	l.warnOfUnseen()
	l.warnOfDeniedChildren()
	l.warnOfLostPods()
	l.warnOfInvalidResults()
	return l.List
}
