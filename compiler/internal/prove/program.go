package prove

import (
	"admitc.dev/admitc/compiler/internal/prove/kernel"
	"admitc.dev/admitc/compiler/internal/prove/model"
)

// Program is a proved set of specs. It has what the kernel made, and that one's methods.
type Program struct{ *proved }

type proved = kernel.Program

// Obligation is one thing that the proof has shown, and how.
type Obligation = kernel.Obligation

// Edge says why one mutation runs before another.
type Edge model.Edge

// Edges returns every dependency between mutations. Those that no chain of edges joins may run in either order.
func (p *Program) Edges() (edges []Edge) {
	for _, edge := range p.proved.Edges() {
		edges = append(edges, Edge(edge))
	}
	return edges
}
