package spec

import "admitc.dev/admitc/compiler/diag"

// BreakGlass says who may take an object out of every rule, with an annotation.
type BreakGlass struct {
	Pos    diag.Pos
	Groups []Text `spec:"groups,required"`
}
