package check

import (
	"slices"

	"github.com/google/cel-go/common/operators"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/effects"
	"admitc.dev/admitc/compiler/internal/celflow"
	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// hider rewrites one rule's expressions so that they cannot see ir.RecordAnnotation. An older CEL cannot
// build a map without a key, so each lookup, walk and comparison skips the key instead. Only
// an expression that does something else with the map gets copies of the objects.
type hider struct {
	// metadata and annotations are the nodes that may be those parts of an object.
	metadata, annotations map[*celast.Node]bool
	// copied are the names that must stand for a copy.
	copied map[*celast.Node]bool
}

func newHider() *hider {
	return &hider{map[*celast.Node]bool{}, map[*celast.Node]bool{}, map[*celast.Node]bool{}}
}

var recordKey = celast.Literal(ir.RecordAnnotation)

// recordHolders are the objects that may have the annotation, as maps of maps.
var recordHolders = func() map[string]celflow.Shape {
	schema, names := &kube.Schema{Type: kube.Map}, map[string]celflow.Shape{}
	schema.Elem = schema
	for _, name := range []string{ir.VarObject, ir.VarOldObject, ir.VarNamespace} {
		names[name] = celflow.At(celflow.Place{Root: name, Schema: schema})
	}
	return names
}()

// follow takes in an expression, and reports whether it needs copies.
func (h *hider) follow(expr *celast.Node, variables []ir.Variable) bool {
	scope := celflow.Scope{Names: recordHolders, Variables: map[string]*celast.Node{}}
	for _, variable := range variables {
		scope.Variables[variable.Name] = variable.Expr.Tree()
	}
	trace := celflow.TraceOf(expr, scope)
	for n, places := range trace.Places {
		for _, place := range places {
			h.metadata[n] = h.metadata[n] || slices.Equal(place.Path, ir.RecordPath[:1])
			h.annotations[n] = h.annotations[n] || slices.Equal(place.Path, ir.RecordPath[:2])
		}
	}
	roots := map[string]bool{}
	for n, reads := range trace.Reads {
		for _, read := range reads {
			if !read.Shallow && len(read.Path) < len(ir.RecordPath) && effects.Sees(read, read.Root, ir.RecordPath) && !h.skips(n, read) {
				roots[read.Root] = true
			}
		}
	}
	for n, places := range trace.Places {
		if n.Kind == celast.IdentKind && roots[n.Name] && len(places) == 1 && places[0].String() == n.Name {
			h.copied[n] = true
		}
	}
	return len(roots) > 0
}

// skips reports whether rewrite keeps the annotation from a node that reads all of the place.
func (h *hider) skips(n *celast.Node, read ir.Read) bool {
	switch {
	case n == nil:
		return false
	case n.IsCall("type"):
		return true
	case n.IsCall(operators.In):
		return !h.annotations[n.Args[0]] && (h.annotations[n.Args[1]] || h.metadata[n.Args[1]])
	}
	return len(read.Path) == 2 && (n.Kind == celast.IndexKind || h.walks(n) || h.compares(n))
}

// walks reports whether the node uses nothing but the keys of the annotations.
func (h *hider) walks(n *celast.Node) bool {
	isWalk := len(n.Binds()) == 1 && !n.IsCall("optMap") && !n.IsCall("optFlatMap")
	return (isWalk || n.IsCall("size") || n.IsCall(ir.FuncSortedKeys)) && h.annotations[operand(n)]
}

// operand returns x of x.f(…) or f(x).
func operand(call *celast.Node) *celast.Node {
	if call.Target != nil {
		return call.Target
	}
	return call.Args[0]
}

// compares reports whether the node compares the annotations with a map, in forms that show which of them is optional.
func (h *hider) compares(n *celast.Node) bool {
	if !n.IsCall(operators.Equals) && !n.IsCall(operators.NotEquals) {
		return false
	}
	isMap := func(side *celast.Node) bool {
		if side.IsCall("orValue") {
			return h.annotations[side] && side.Args[0].Kind == celast.MapKind
		}
		return side.Kind == celast.MapKind || h.annotations[side] && h.metadata[side.Target]
	}
	a, b := n.Args[0], n.Args[1]
	return (h.annotations[a] || h.annotations[b]) && isMap(a) && isMap(b) && celflow.IsOptional(a) == celflow.IsOptional(b)
}

func (h *hider) rewrite(n *celast.Node) *celast.Node {
	switch {
	case h.copied[n]:
		return withoutRecord(n)
	case n.IsCall(operators.Has):
		field := n.Args[0]
		test := celast.Call(operators.Has, h.lookupParts(field))
		if hidden := h.hidden(field.Target, test.Args[0].Target, celast.Literal(field.Name)); !hidden.IsBool(false) {
			return celast.And(test, celast.Not(hidden))
		}
		return n.MapParts(nil, func(*celast.Node) *celast.Node { return test.Args[0] })
	case n.Kind == celast.SelectKind, n.Kind == celast.IndexKind:
		return h.lookup(n)
	case n.IsCall("orValue") && n.Args[0].Same(emptyMap) && n.Target.Kind == celast.SelectKind:
		return h.lookupParts(n)
	case n.IsCall("map") && len(n.Args) == 2 && n.Target != nil && n.Target.IsCall(ir.FuncSortedKeys) && h.walks(n.Target):
		// The back end knows a forEach over a map by this form.
		return n.Target.MapParts(nil, h.rewrite).Call("map", n.Args[0], celast.Not(celast.Equals(n.Args[0], recordKey)), h.rewrite(n.Args[1]))
	}
	parts := n.MapParts(h.rewrite, h.rewrite)
	switch {
	case n.IsCall(operators.In):
		if hidden := h.hidden(n.Args[1], parts.Args[1], parts.Args[0]); !hidden.IsBool(false) {
			return celast.In(noKeyIf(hidden, parts.Args[0]), parts.Args[1])
		}
	case h.compares(n):
		same := sameButRecord(parts.Args[0], parts.Args[1], celflow.IsOptional(n.Args[0]))
		if n.IsCall(operators.NotEquals) {
			return celast.Not(same)
		}
		return same
	case !h.walks(n):
	case n.Name == ir.FuncSortedKeys:
		return otherKeys(parts)
	// These keep the form by which a back end bounds the cost of ir.FastPath.
	case n.Name == "size":
		return celast.Snippet("size(_0) - (_1 in _0 ? 1 : 0)", celast.Dyn(operand(parts)), recordKey)
	case n.Name == operators.All:
		return parts.Target.Call(n.Name, n.Args[0], celast.Or(celast.Equals(n.Args[0], recordKey), parts.Args[1]))
	case n.Name == operators.Exists:
		return parts.Target.Call(n.Name, n.Args[0], celast.And(celast.Not(celast.Equals(n.Args[0], recordKey)), parts.Args[1]))
	default:
		return otherKeys(parts.Target).Call(n.Name, parts.Args...)
	}
	return parts
}

// lookup rewrites a selection or an index.
func (h *hider) lookup(n *celast.Node) *celast.Node {
	parts, key := h.lookupParts(n), celast.Literal(n.Name)
	if n.Kind == celast.IndexKind {
		key = parts.Args[0]
	}
	switch hidden := h.hidden(n.Target, parts.Target, key); {
	case hidden.IsBool(false):
		return parts
	case n.Kind == celast.SelectKind && celflow.IsOptional(n): // an index would have another type
		return celast.Snippet("_0 ? optional.none() : _1", hidden, parts)
	default:
		return &celast.Node{Kind: celast.IndexKind, Target: parts.Target, Args: []*celast.Node{noKeyIf(hidden, key)}, Optional: n.Optional}
	}
}

// lookupParts rewrites the operands of a lookup or of orValue({}), and leaves alone those that cannot show it the annotation.
func (h *hider) lookupParts(n *celast.Node) *celast.Node {
	return n.MapParts(func(target *celast.Node) *celast.Node {
		name, named := n.Field()
		switch {
		case h.copied[target] && named && name != ir.RecordPath[0].Field:
			return target
		case h.annotations[target] && h.metadata[target.Target] && celflow.IsOptional(target):
			return h.lookupParts(target) // an absent map gives the same as one without entries
		}
		return h.rewrite(target)
	}, h.rewrite)
}

// hidden is the condition that a container's entry must count as absent.
func (h *hider) hidden(container, rewritten, key *celast.Node) *celast.Node {
	is := func(applies bool, segment ir.Segment) *celast.Node {
		if !applies || key.Kind == celast.LiteralKind {
			return celast.Literal(applies && key.Value == segment.Field)
		}
		return celast.Equals(celast.Dyn(key), celast.Literal(segment.Field))
	}
	annotations := is(h.metadata[container], ir.RecordPath[1])
	if !annotations.IsBool(false) {
		annotations = celast.And(annotations,
			celast.Snippet("_0.?annotations[?_1].hasValue() && size(_0.?annotations.value()) == 1", rewritten, recordKey))
	}
	return celast.Or(annotations, is(h.annotations[container], ir.RecordPath[2]))
}

// noKeyIf gives a key that no map has, where the condition holds. It shows in the failure of a lookup.
func noKeyIf(hidden, key *celast.Node) *celast.Node {
	if key.Kind != celast.LiteralKind {
		return celast.If(hidden, celast.Literal("(hidden)"), celast.Dyn(key))
	}
	return celast.If(hidden, celast.Literal(key.Value.(string)+" (hidden)"), key) // no other key is hidden
}

func otherKeys(keys *celast.Node) *celast.Node {
	return celast.Snippet("dyn(_0).filter(k, k != _1)", keys, recordKey)
}

func sameButRecord(a, b *celast.Node, optional bool) *celast.Node {
	if optional {
		a, b = a.Call("orValue", emptyMap), b.Call("orValue", emptyMap)
	}
	return celast.Snippet(`[[dyn(_0), dyn(_1)]].all(m,
		m[0].all(k, k == _2 || k in m[1] && m[0][k] == m[1][k]) && m[1].all(k, k == _2 || k in m[0]))`, a, b, recordKey)
}

// withoutRecord is ir.WithoutRecord in CEL.
func withoutRecord(object *celast.Node) *celast.Node {
	return celast.Snippet(`!_0.?metadata.?annotations[?_1].hasValue() ? dyn(_0) :
		dyn(dyn(_0).transformMap(field, value, field != "metadata" ? value :
			dyn(value.transformMap(part, held, part != "annotations" || size(held) > 1, part != "annotations" ? held :
				dyn(held.transformMap(k, text, k != _1, text))))))`, object, recordKey)
}
