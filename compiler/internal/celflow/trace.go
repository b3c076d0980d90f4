package celflow

import (
	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// Trace is what Analyze finds, node by node.
type Trace struct {
	// Places has the parts of the request that each node may be.
	Places map[*celast.Node][]Place
	// Reads has what each node itself reads of its operands, and under nil what is read as the result.
	Reads map[*celast.Node][]ir.Read

	at *celast.Node
}

// TraceOf follows an expression, and the variables that it uses.
func TraceOf(expr *celast.Node, scope Scope) *Trace {
	a := newAnalysis(scope)
	a.trace = &Trace{Places: map[*celast.Node][]Place{}, Reads: map[*celast.Node][]ir.Read{}}
	a.read(a.shape(expr, scope))
	return a.trace
}

// enter makes the node the one that reads, until the result is called with its shape.
func (t *Trace) enter(n *celast.Node) (leave func(*Shape)) {
	outer := t.at
	t.at = n
	return func(shape *Shape) { t.at, t.Places[n] = outer, distinct(t.Places[n], shape.Places) }
}

func (t *Trace) record(place Place, shallow bool) {
	if t != nil {
		t.Reads[t.at] = append(t.Reads[t.at], ir.Read{Root: place.Root, Path: place.Path, Shallow: shallow})
	}
}

// IsOptional reports whether a chain of selections gives an optional.
func IsOptional(n *celast.Node) bool { return isOptional(n) }
