// Package lint warns about specs that are proved, and yet will not do what their authors want.
package lint

import (
	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/internal/prove/model"
)

type linter struct {
	model *model.Model
	diag.List
}

// Mutations returns the warnings about mutations that are proved in that order.
func Mutations(m *model.Model, order []*model.Mutation) diag.List {
	l := &linter{model: m}
	l.warnOfIneffective()
	l.warnOfSelfDenial(order)
	return l.List
}
