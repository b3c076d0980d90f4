package check

import (
	"slices"

	"github.com/google/cel-go/common/operators"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/spec"
)

// constant is params, or a part of it.
type constant struct {
	name  string
	value spec.Value
	// optional is set after a ?, and absent if that found nothing.
	optional, absent bool
	// fault is set for a field that is read without ? and is not there. That is
	// an error only if no has() folds the read away.
	fault string
}

// foldParams replaces params, and what is selected from it, by literals.
func (s *source) foldParams(node *celast.Node) *celast.Node {
	folded := s.fold(celast.Avoiding(node, "params"))
	folded.Walk(func(n *celast.Node) bool {
		if c := s.constants[n]; c != nil && c.fault != "" && !s.untyped {
			s.Errorf(diag.CEL, position(n), "%s", c.fault)
		}
		return s.constants[n] == nil
	})
	return folded
}

func (s *source) fold(n *celast.Node) *celast.Node {
	switch {
	case s.constants[n] != nil:
		return n
	case n.IsIdent("params"):
		return s.literal(s.params, n)
	case n.IsCall(operators.Has) && len(n.Args) == 1 && n.Args[0].Kind == celast.SelectKind:
		return s.foldHas(n)
	}
	folded := n.MapParts(s.fold, s.fold)
	target := s.constants[folded.Target]
	if name, named := folded.Field(); named && target != nil && (target.isMap() || target.absent || target.fault != "") {
		return s.literal(target.field(name, folded.Optional), n)
	}
	switch {
	case folded == n:
		return n
	case folded.IsCall("hasValue") && target != nil && target.optional:
		return celast.Literal(!target.absent)
	case folded.IsCall("orValue") && target != nil && target.absent && len(folded.Args) == 1:
		return folded.Args[0]
	case folded.IsCall("orValue") && target != nil && target.optional:
		return s.literal(&constant{name: target.name, value: target.value}, n)
	case folded.IsCall(operators.Conditional):
		if condition := folded.Args[0]; condition.IsBool(true) || condition.IsBool(false) {
			return celast.If(condition, folded.Args[1], folded.Args[2])
		}
	case folded.IsCall(operators.LogicalAnd) && slices.ContainsFunc(folded.Args, isBool):
		return celast.And(folded.Args...)
	case folded.IsCall(operators.LogicalOr) && slices.ContainsFunc(folded.Args, isBool):
		return celast.Or(folded.Args...)
	case folded.IsCall(operators.LogicalNot) && isBool(folded.Args[0]):
		return celast.Not(folded.Args[0])
	}
	return folded
}

func isBool(n *celast.Node) bool { return n.IsBool(true) || n.IsBool(false) }

// foldHas leaves the argument a selection, which is all that has() takes.
func (s *source) foldHas(has *celast.Node) *celast.Node {
	selection := has.Args[0].MapParts(s.fold, s.fold)
	if target := s.constants[selection.Target]; target != nil && target.fault == "" && (target.isMap() || target.absent) {
		return celast.Literal(!target.field(selection.Name, true).absent)
	}
	return has.MapParts(s.fold, func(*celast.Node) *celast.Node { return selection })
}

func (c *constant) isMap() bool { return c.value.Map != nil }

func (c *constant) field(name string, optional bool) *constant {
	if c.fault != "" {
		return c
	}
	field := &constant{name: c.name + "." + name, optional: c.optional || optional}
	switch index := slices.IndexFunc(c.value.Map, func(e spec.Entry) bool { return e.Key.Value == name }); {
	case index >= 0:
		field.value = c.value.Map[index].Value
	case field.optional:
		field.absent = true
	default:
		known := mapped(c.value.Map, func(e spec.Entry) string { return e.Key.Value })
		field.fault = field.name + " is not among the params" + diag.DidYouMean(name, known)
	}
	return field
}

// literal returns a node for the constant, at the position of the one it replaces.
func (s *source) literal(c *constant, replaced *celast.Node) *celast.Node {
	plain, _ := c.value.Plain()
	node := celast.Literal(plain)
	switch {
	case c.fault != "":
		node = celast.Dyn(celast.Map(nil, nil)).Index(celast.Literal(c.name))
	case c.absent:
		node = celast.Ident("optional").Call("none")
	case c.optional:
		node = celast.Ident("optional").Call("of", celast.Dyn(node))
	case plain == nil:
		node = celast.Dyn(node)
	}
	node.Origin = replaced.Origin
	s.constants[node] = c
	return node
}

// constantValue returns the part of params that the whole expression stands for.
func (s *source) constantValue(node *celast.Node) (spec.Value, bool) {
	if c := s.constants[node]; c != nil && c.fault == "" && !c.optional {
		return c.value, true
	}
	return spec.Value{}, false
}

// withDynParams hides the types of params where CEL asks for one type although the values
// need none: [params.a, object.b] is a fine list. Elsewhere a scalar is typed as a literal is.
func (s *source) withDynParams(node *celast.Node) *celast.Node {
	var hide func(n, parent *celast.Node) *celast.Node
	hide = func(n, parent *celast.Node) *celast.Node {
		c := s.constants[n]
		if c == nil || c.optional {
			inPart := func(part *celast.Node) *celast.Node { return hide(part, n) }
			return n.MapParts(inPart, inPart)
		}
		isSentinel := (parent.IsCall(operators.Equals) || parent.IsCall(operators.NotEquals)) &&
			parent.Args[0].Kind == celast.LiteralKind && parent.Args[1].Kind == celast.LiteralKind
		isAmongOthers := parent.Kind != celast.CallKind || parent.IsCall(operators.Conditional) || parent.IsCall("orValue")
		_, isText := c.value.Scalar.(string)
		if _, isBool := c.value.Scalar.(bool); s.untyped || !isText && !isBool || isSentinel || isAmongOthers {
			return celast.Dyn(n) // numbers compare across int and double
		}
		return n
	}
	return hide(node, celast.List())
}
