// Package direct evaluates CEL in the ordinary case, in which no part of an expression
// fails. That takes half the time of cel-go's interpreter, and none for its parser and
// checker. The values and the functions are cel-go's. On a failure, and on anything
// unusual, it gives up, and the caller asks cel-go.
package direct

import (
	"slices"
	"sync"

	"github.com/google/cel-go/common/overloads"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/runtime/celenv"
	"admitc.dev/admitc/compiler/runtime/internal/celjson"
)

// Host gives an evaluation its names, and bounds it.
type Host interface {
	ResolveName(name string) (any, bool)
	// Turn reports whether a loop may take another turn.
	Turn() bool
	// Build is told the size of a new value, and reports whether there is memory for it.
	Build(bytes int) bool
}

// Program is a planned expression. It is safe for concurrent use.
type Program struct {
	root           node
	slots, repeats int
}

// node computes a part of an expression. It never returns an error.
type node func(*frame) ref.Val

// frame is one evaluation.
type frame struct {
	Host
	// locals are the variables of its macros, by slot.
	locals  []local
	results []result
	// turns counts those of its loops, and serial the values that its locals have had.
	turns, serial int
}

type local struct {
	value  ref.Val
	serial int
}

func (f *frame) bind(slot int, value ref.Val) {
	f.serial++
	f.locals[slot] = local{value, f.serial}
}

func (f *frame) turn() {
	f.turns++
	require(f.Turn())
}

var frames = sync.Pool{New: func() any { return new(frame) }}

// Plan takes a valid expression. The program of one that it cannot plan always gives up.
func Plan(tree *celast.Node) (program Program) {
	defer func() { _ = recover() }()
	tree = withoutComments(tree)
	p := planner{repeats: repeatsIn(tree)}
	root := p.plan(tree)
	return Program{root, p.slots, len(p.repeats)}
}

func withoutComments(n *celast.Node) *celast.Node {
	if n.Kind == celast.CommentKind {
		return withoutComments(n.Target)
	}
	return n.MapParts(withoutComments, withoutComments)
}

// Eval returns nil if it gives up. A value of the wrong type does that by its failed type assertion.
func (p Program) Eval(host Host) (value ref.Val) {
	if p.root == nil {
		return nil
	}
	f := frames.Get().(*frame)
	f.Host, f.locals, f.results = host, slices.Grow(f.locals[:0], p.slots)[:p.slots], slices.Grow(f.results[:0], p.repeats)[:p.repeats]
	defer func() {
		_ = recover()
		f.Host = nil
		clear(f.locals)
		clear(f.results)
		frames.Put(f)
	}()
	return p.root(f)
}

// require gives up unless something holds.
func require(holds bool) {
	if !holds {
		panic("left to cel-go")
	}
}

func succeeded(value ref.Val) ref.Val {
	require(!types.IsUnknownOrError(value))
	return value
}

type planner struct {
	// locals are the variables of the macros around the part at hand, by slot.
	locals  []string
	slots   int
	repeats map[string]int
}

func (p *planner) plan(n *celast.Node) node {
	planned := p.planKind(n)
	if !isConstant(n) {
		return p.once(n, planned)
	}
	return constant(planned(&frame{Host: unbounded{}}))
}

func constant(value ref.Val) node { return func(*frame) ref.Val { return value } }

// unbounded is the Host of a constant.
type unbounded struct{ Host }

func (unbounded) Build(int) bool { return true }

func (p *planner) planKind(n *celast.Node) node {
	switch {
	case isBinding(n):
		return p.binding(n.Target)
	case isSelection(n):
		selection := p.selection(n)
		return func(f *frame) ref.Val { return succeeded(celjson.Value(selection(f))) }
	case n.Kind == celast.LiteralKind:
		return constant(celjson.Value(n.Value))
	case n.Kind == celast.IdentKind:
		return p.name(n)
	case n.Kind == celast.ListKind:
		items := p.planAll(n.Args)
		return func(f *frame) ref.Val { return listOf(f.all(items)) }
	case n.Kind == celast.MapKind:
		return entries(p.planAll(n.Args))
	case n.Binds() != nil:
		return p.macro(n)
	}
	require(n.Kind == celast.CallKind)
	return p.call(n)
}

func (p *planner) planAll(parts []*celast.Node) []node {
	nodes := make([]node, len(parts))
	for i, part := range parts {
		nodes[i] = p.plan(part)
	}
	return nodes
}

func (p *planner) name(n *celast.Node) node {
	for slot, local := range slices.Backward(p.locals) {
		if local == n.Name {
			return func(f *frame) ref.Val { return f.locals[slot].value }
		}
	}
	if named := p.typeNamed(n); named != nil {
		return constant(named)
	}
	return func(f *frame) ref.Val {
		value, found := f.ResolveName(n.Name)
		require(found)
		return succeeded(celjson.Value(value))
	}
}

// typeNamed returns nil unless the node is a type's name.
func (p *planner) typeNamed(n *celast.Node) ref.Val {
	if n.Kind != celast.IdentKind || slices.Contains(p.locals, n.Name) {
		return nil
	}
	named, _ := celenv.Runtime().CELTypeProvider().FindIdent(n.Name)
	return named
}

// isConstant tells a literal, and a list, map or conversion of constants, which cel-go also works out in advance.
func isConstant(n *celast.Node) bool {
	switch {
	case n.Kind == celast.ListKind, n.Kind == celast.MapKind, n.Kind == celast.CallKind && n.Target == nil && overloads.IsTypeConversionFunction(n.Name):
		return !slices.ContainsFunc(n.Args, func(part *celast.Node) bool { return !isConstant(part) })
	default:
		return n.Kind == celast.LiteralKind
	}
}

var emptyList = types.NewRefValList(celjson.Adapter{}, nil)

func listOf(items []ref.Val) ref.Val {
	if len(items) == 0 {
		return emptyList
	}
	return types.NewRefValList(celjson.Adapter{}, items)
}

func (f *frame) all(nodes []node) []ref.Val {
	values := make([]ref.Val, len(nodes))
	for i, n := range nodes {
		values[i] = n(f)
	}
	return values
}

func entries(keysAndValues []node) node {
	return func(f *frame) ref.Val {
		entries := make(map[ref.Val]ref.Val, len(keysAndValues)/2)
		for entry := range slices.Chunk(keysAndValues, 2) {
			entries[entry[0](f)] = entry[1](f)
		}
		return types.NewRefValMap(celjson.Adapter{}, entries)
	}
}
