// Package direct evaluates CEL in the ordinary case, in which no part of an expression
// fails, several times as fast as cel-go's interpreter. The values and the functions are
// cel-go's. On a failure, and on anything unusual, it gives up, and the caller asks cel-go.
package direct

import (
	"slices"
	"sync"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/overloads"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"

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
	root  node
	slots int
}

// node computes a part of an expression. It never returns an error.
type node func(*frame) ref.Val

// frame is one evaluation. The variables of its loops are in slots.
type frame struct {
	Host
	slots []ref.Val
}

var frames = sync.Pool{New: func() any { return new(frame) }}

// Plan takes an expression that celenv.Runtime has checked. The program of one that it cannot plan always gives up.
func Plan(checked *cel.Ast) (program Program) {
	defer func() { _ = recover() }()
	p := &planner{AST: checked.NativeRep()}
	root := p.plan(p.Expr())
	return Program{root, p.slots}
}

// Eval returns nil if it gives up. A value of the wrong type does that by its failed type assertion.
func (p Program) Eval(host Host) (value ref.Val) {
	if p.root == nil {
		return nil
	}
	f := frames.Get().(*frame)
	f.Host, f.slots = host, append(f.slots[:0], make([]ref.Val, p.slots)...)
	defer func() {
		_ = recover()
		f.Host = nil
		clear(f.slots)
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
	*ast.AST
	// locals are the variables of the loops around the part at hand, by slot.
	locals []string
	slots  int
}

func (p *planner) plan(e ast.Expr) node {
	planned := p.planKind(e)
	if !p.isConstant(e) {
		return planned
	}
	value := planned(nil)
	return func(*frame) ref.Val { return value }
}

func (p *planner) planKind(e ast.Expr) node {
	switch {
	case e.Kind() == ast.LiteralKind:
		return func(*frame) ref.Val { return e.AsLiteral() }
	case p.isTypeName(e):
		value, found := celenv.Runtime().CELTypeProvider().FindIdent(e.AsIdent())
		require(found)
		return func(*frame) ref.Val { return value }
	case isSelection(e):
		selection := p.selection(e)
		return func(f *frame) ref.Val { return succeeded(celjson.Value(selection(f))) }
	case e.Kind() == ast.CallKind:
		return p.call(e)
	case e.Kind() == ast.ComprehensionKind:
		return p.loop(e.AsComprehension())
	case e.Kind() == ast.ListKind:
		return p.list(e.AsList())
	case e.Kind() == ast.MapKind:
		return p.entries(e.AsMap())
	}
	require(e.Kind() == ast.IdentKind)
	name := e.AsIdent()
	for slot := len(p.locals) - 1; slot >= 0; slot-- {
		if p.locals[slot] == name {
			return func(f *frame) ref.Val { return f.slots[slot] }
		}
	}
	return func(f *frame) ref.Val {
		value, found := f.ResolveName(name)
		require(found)
		return succeeded(celjson.Value(value))
	}
}

func (p *planner) planAll(parts []ast.Expr) []node {
	nodes := make([]node, len(parts))
	for i, part := range parts {
		nodes[i] = p.plan(part)
	}
	return nodes
}

// isConstant tells a literal, a type's name, and a list, map or dyn() of those.
func (p *planner) isConstant(e ast.Expr) bool {
	var parts []ast.Expr
	switch {
	case e.Kind() == ast.ListKind:
		parts = e.AsList().Elements()
	case e.Kind() == ast.MapKind:
		for _, entry := range e.AsMap().Entries() {
			parts = append(parts, entry.AsMapEntry().Key(), entry.AsMapEntry().Value())
		}
	case isCall(e, overloads.TypeConvertDyn):
		parts = e.AsCall().Args()
	default:
		return e.Kind() == ast.LiteralKind || p.isTypeName(e)
	}
	return !slices.ContainsFunc(parts, func(part ast.Expr) bool { return !p.isConstant(part) })
}

func (p *planner) isTypeName(e ast.Expr) bool {
	return e.Kind() == ast.IdentKind && p.GetType(e.ID()).Kind() == types.TypeKind
}

var emptyList = types.NewRefValList(celjson.Adapter{}, nil)

func listOf(items []ref.Val) ref.Val {
	if len(items) == 0 {
		return emptyList
	}
	return types.NewRefValList(celjson.Adapter{}, items)
}

func (p *planner) list(list ast.ListExpr) node {
	require(len(list.OptionalIndices()) == 0)
	items := p.planAll(list.Elements())
	return func(f *frame) ref.Val { return listOf(f.all(items)) }
}

func (f *frame) all(nodes []node) []ref.Val {
	values := make([]ref.Val, len(nodes))
	for i, n := range nodes {
		values[i] = n(f)
	}
	return values
}

func (p *planner) entries(literal ast.MapExpr) node {
	var keys, values []node
	for _, entry := range literal.Entries() {
		require(!entry.AsMapEntry().IsOptional())
		keys, values = append(keys, p.plan(entry.AsMapEntry().Key())), append(values, p.plan(entry.AsMapEntry().Value()))
	}
	return func(f *frame) ref.Val {
		entries := make(map[ref.Val]ref.Val, len(keys))
		for i, key := range keys {
			entries[key(f)] = values[i](f)
		}
		return types.NewRefValMap(celjson.Adapter{}, entries)
	}
}
