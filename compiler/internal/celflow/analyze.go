package celflow

import (
	"fmt"
	"maps"
	"slices"

	"github.com/google/cel-go/common/operators"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// Scope says what an expression's names stand for.
type Scope struct {
	Names map[string]Shape
	// Variables are the fields of `variables`, which see Names alone.
	Variables map[string]*celast.Node
	// texts has the values of the loop variables that run over constants.
	texts map[string][]string
}

// With returns the scope with one more name.
func (s Scope) With(name string, shape Shape) Scope {
	s.Names = maps.Clone(s.Names)
	s.Names[name] = shape
	if s.texts[name] != nil {
		s.texts = maps.Clone(s.texts)
		delete(s.texts, name)
	}
	return s
}

// Facts is what Analyze found.
type Facts struct {
	// Reads bounds what the result depends on. What cannot be followed further
	// is read whole.
	Reads []ir.Read
	// Result is the shape of the expression's own value.
	Result Shape
	// Faults says, for each node that was held to a schema, what is wrong with
	// it, or "" if it fits.
	Faults map[*celast.Node]string
	// Accesses are the reads that fail where their field is absent.
	Accesses []Access
	// Tested holds the places whose presence the expression tests.
	Tested map[string]bool
	// Guarded is those of them that it tests without needing them to be there.
	Guarded map[string]bool
	// MapWalks are the macros that make a list from a map.
	MapWalks []*celast.Node

	types map[*celast.Node]held
}

// held is what the schemas say of a node's value.
type held struct {
	kube.Type
	mayBeNull bool
}

// note keeps what is true of each place where the node stands.
func note(types map[*celast.Node]held, n *celast.Node, here held) {
	if before, seen := types[n]; seen {
		if here.mayBeNull = here.mayBeNull || before.mayBeNull; here.Type != before.Type {
			here.Type = kube.Any
		}
	}
	types[n] = here
}

// Access is a plain read of a field of Parent.
type Access struct {
	Node   *celast.Node
	Parent Place
	Field  string
}

// Analyze follows an expression whose whole result is used.
func Analyze(expr *celast.Node, scope Scope) *Facts {
	a := newAnalysis(scope)
	a.Result = a.shape(expr, scope)
	a.read(a.Result)
	return &a.Facts
}

// AnalyzeLoop follows a list that is only walked. Its Result is the shape of an item.
func AnalyzeLoop(list *celast.Node, scope Scope) *Facts {
	a := newAnalysis(scope)
	a.Result = a.elements(a.shape(list, scope))
	return &a.Facts
}

type analysis struct {
	Facts
	outermost Scope
	variables map[string]Shape
	seen      map[string]bool
	trace     *Trace
}

func newAnalysis(scope Scope) *analysis {
	return &analysis{
		Facts:     Facts{Faults: map[*celast.Node]string{}, Tested: map[string]bool{}, Guarded: map[string]bool{}, types: map[*celast.Node]held{}},
		outermost: scope, variables: map[string]Shape{}, seen: map[string]bool{},
	}
}

func (a *analysis) record(places []Place, shallow bool) {
	for _, place := range places {
		a.trace.record(place, shallow)
		if key := fmt.Sprint(place, shallow, place.Local); !a.seen[key] {
			a.seen[key] = true
			a.Reads = append(a.Reads, ir.Read{Root: place.Root, Path: place.Path, Shallow: shallow, Local: place.Local})
		}
	}
}

// read accounts for everything in the shape.
func (a *analysis) read(shape Shape) {
	a.record(shape.Places, false)
	a.record(shape.Members, true)
	if shape.Elements != nil {
		a.read(*shape.Elements)
	}
}

// test accounts for the presence of the shape's places.
func (a *analysis) test(shape Shape) {
	a.record(shape.Places, true)
	a.noteTested(shape, true)
}

// typeOf accounts for a value's type. That follows from its presence where the schema fixes it,
// and in the inventory, which keeps the type of whatever it keeps the presence of.
func (a *analysis) typeOf(shape Shape) {
	for _, p := range shape.Places {
		a.record([]Place{p}, p.Root == ir.VarInventory || p.Schema.IsAlwaysCollection())
	}
	a.read(Shape{Elements: shape.Elements, Members: shape.Members})
}

// noteTested takes in the parents too. Those of a plain has(a.b.c) are not guarded: it fails without a.b.
func (a *analysis) noteTested(shape Shape, guardsParents bool) {
	for _, place := range shape.Places {
		a.Guarded[place.String()] = true
		for ; len(place.Path) > 0; place.Path = place.Path[:len(place.Path)-1] {
			a.Tested[place.String()], a.Guarded[place.String()] = true, a.Guarded[place.String()] || guardsParents
		}
	}
}

// elements accounts for a list's length, and returns the shape of an item.
func (a *analysis) elements(list Shape) Shape {
	var items Shape
	if list.Elements != nil {
		items = *list.Elements
	}
	a.record(list.Members, true)
	for _, place := range list.Places {
		if place.Schema.Type != kube.List {
			a.record([]Place{place}, false)
			continue
		}
		a.record([]Place{place.Items()}, true)
		items = items.union(At(place.Items()))
	}
	return items
}

func (a *analysis) shape(n *celast.Node, scope Scope) Shape {
	var shape Shape
	if a.trace != nil {
		defer a.trace.enter(n)(&shape)
	}
	switch n.Kind {
	case celast.IdentKind:
		shape = scope.Names[n.Name]
	case celast.SelectKind, celast.IndexKind:
		shape = a.member(n, scope, !isOptional(n))
	case celast.CallKind:
		shape = a.call(n, scope)
	case celast.ListKind:
		shape.Elements = &Shape{}
		for _, element := range n.Args {
			*shape.Elements = shape.Elements.union(a.shape(element, scope))
		}
	case celast.MaybeKind:
		shape = a.shape(n.Target, scope)
		a.test(shape)
	case celast.LiteralKind:
	default:
		a.readParts(n, scope)
	}
	note(a.types, n, held{shape.Type(), slices.ContainsFunc(shape.Places, func(p Place) bool { return p.Schema.NullWhenAbsent })})
	return shape
}

func (a *analysis) readParts(n *celast.Node, scope Scope) {
	if n.Target != nil {
		a.read(a.shape(n.Target, scope))
	}
	for _, arg := range n.Args {
		a.read(a.shape(arg, scope))
	}
}

// isOptional reports whether a chain of selections has a ? in it, after which
// an absent field is no failure.
func isOptional(n *celast.Node) bool {
	for ; n.Kind == celast.SelectKind || n.Kind == celast.IndexKind; n = n.Target {
		if n.Optional {
			return true
		}
	}
	return false
}

func (a *analysis) member(n *celast.Node, scope Scope, mustExist bool) Shape {
	name, named := n.Field()
	if _, shadowed := scope.Names[ir.VarVariables]; named && !shadowed && n.Target.IsIdent(ir.VarVariables) {
		return a.variable(name)
	}
	target := a.shape(n.Target, scope)
	var fields Shape
	if !named {
		a.read(a.shape(n.Args[0], scope))
		keys := scope.keysOf(n.Args[0])
		if keys == nil || target.Type() != kube.Map || target.Elements != nil {
			return a.elements(target)
		}
		return entries(target, keys)
	}
	for _, place := range target.Places {
		field := place.Field(name)
		if field.Schema == nil {
			a.fault(n, missingField(place, name))
			// Only a schema that lags behind the server gets this far.
			field.Schema = anything
		} else {
			a.Faults[n] = ""
		}
		if mustExist {
			a.Accesses = append(a.Accesses, Access{Node: n, Parent: place, Field: name})
		}
		fields.Places = append(fields.Places, field)
	}
	return fields
}

func (a *analysis) fault(n *celast.Node, problem string) {
	if _, judged := a.Faults[n]; !judged {
		a.Faults[n] = problem
	}
}

func missingField(place Place, name string) string {
	if place.Schema.Type != kube.Object {
		return fmt.Sprintf("%s has type %s, and so no field %q", place, place.Schema.Type, name)
	}
	return fmt.Sprintf("%s has no field %q%s", place, name, diag.DidYouMean(name, place.Schema.FieldNames()))
}

func (a *analysis) variable(name string) Shape {
	shape, known := a.variables[name]
	if definition := a.outermost.Variables[name]; !known && definition != nil {
		shape = a.shape(definition, a.outermost)
		a.variables[name] = shape
	}
	return shape
}

func (a *analysis) call(n *celast.Node, scope Scope) Shape {
	switch {
	case n.Binds() != nil:
		return a.macro(n, scope)
	case n.Target != nil:
		return a.method(n, scope)
	case n.Name == operators.LogicalAnd, n.Name == operators.LogicalOr:
		a.junction(n, scope)
	case isHas(n):
		tested := a.member(n.Args[0], scope, false)
		a.record(tested.Places, true)
		a.noteTested(tested, isOptional(n.Args[0]))
	case n.Name == "dyn" && len(n.Args) == 1:
		return a.shape(n.Args[0], scope)
	case n.Name == "type" && len(n.Args) == 1:
		a.typeOf(a.shape(n.Args[0], scope))
	case n.Name == "size" && len(n.Args) == 1:
		a.elements(a.shape(n.Args[0], scope))
	case n.Name == operators.Conditional:
		a.read(a.shape(n.Args[0], scope))
		return a.shape(n.Args[1], scope).union(a.shape(n.Args[2], scope))
	case n.Name == operators.Add:
		return a.sum(a.shape(n.Args[0], scope), a.shape(n.Args[1], scope))
	case n.Name == operators.In:
		a.contains(n, scope)
	case isComparison(n):
		a.compare(n, scope)
	default:
		a.readParts(n, scope)
	}
	return Shape{}
}

func (a *analysis) method(n *celast.Node, scope Scope) Shape {
	switch {
	case n.Name == "hasValue" && len(n.Args) == 0:
		a.test(a.shape(n.Target, scope))
	case n.Name == "size" && len(n.Args) == 0:
		a.elements(a.shape(n.Target, scope))
	case n.Name == "value" && len(n.Args) == 0:
		return a.shape(n.Target, scope)
	case (n.Name == "orValue" || n.Name == "or") && len(n.Args) == 1:
		optional := a.shape(n.Target, scope)
		// An empty fallback has no parts, just as an absent field has none.
		if !isEmpty(n.Args[0]) {
			a.record(optional.Places, true)
		}
		return optional.union(a.shape(n.Args[0], scope))
	default:
		a.readParts(n, scope)
	}
	return Shape{}
}

func isEmpty(n *celast.Node) bool {
	return (n.Kind == celast.ListKind || n.Kind == celast.MapKind) && len(n.Args) == 0
}

func (a *analysis) sum(left, right Shape) Shape {
	if left.Type() != kube.List && right.Type() != kube.List {
		a.read(left.union(right))
		return Shape{}
	}
	return Shape{Elements: new(a.elements(left).union(a.elements(right)))}
}

func (a *analysis) contains(n *celast.Node, scope Scope) {
	a.read(a.shape(n.Args[0], scope))
	container := a.shape(n.Args[1], scope)
	keys := scope.keysOf(n.Args[0])
	if keys == nil || container.Type() != kube.Map {
		a.read(container)
		return
	}
	a.read(Shape{Elements: container.Elements, Members: container.Members})
	a.test(entries(container, keys))
}

func entries(maps Shape, keys []string) (found Shape) {
	for _, place := range maps.Places {
		for _, key := range keys {
			found.Places = append(found.Places, place.Field(key))
		}
	}
	return found
}
