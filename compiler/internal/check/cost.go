package check

import (
	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/celast/celopt"
	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/internal/celflow"
)

// warnOfCost takes the cost of one evaluation. The server counts all the items of a step or check together.
func (s *exprContext) warnOfCost(node *celast.Node, once uint64) {
	cost := float64(once)
	for _, v := range s.envs {
		cost = max(cost, float64(once)*v.repeats)
	}
	if cost > celopt.MaxCost {
		warning := s.Warnf(diag.CEL, position(node), "on a large object this expression may cost about %.0f million, "+
			"and the server stops it at 1 million", cost/celopt.MaxCost)
		warning.Names, warning.Fix = []string{s.name}, "avoid a loop over one long list inside a loop over another"
	}
}

// assumedLength is how many items a list of a large object has, given one of them.
func assumedLength(item celflow.Shape) float64 {
	length := celopt.Large(celopt.Operand{})
	for _, place := range item.Places {
		if len(place.Path) > 1 {
			length = max(length, celopt.Large(celopt.Operand{Field: place.Path[len(place.Path)-2].Field}))
		}
	}
	return float64(length)
}
