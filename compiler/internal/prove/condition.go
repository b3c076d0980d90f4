package prove

import (
	"cmp"
	"slices"
	"strings"

	"github.com/google/cel-go/common/operators"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// scope gives the names in an expression their places.
type scope struct {
	world *world
	each  ir.Path
}

// lookup is an expression that only walks to one place.
type lookup struct {
	root string
	path ir.Path
	// needs is how much of the path must exist for the expression not to fail.
	needs int
	// optional is set where the result is an optional, and fallback where orValue follows.
	optional bool
	fallback any
	local    bool
}

// test is a condition on one place that tells only finitely many cases apart:
// each of values, if ordered their neighbours, another value, and absence. A value
// that is an ir.Glob stands for the texts that fit it.
type test struct {
	lookup
	values  []any
	ordered bool
	// holds is given nil for an absent value.
	holds func(value any) bool
}

// fails reports whether the test is an error for the value.
func (t test) fails(value any) bool { return value == nil && t.needs >= len(t.path) }

// cases returns the values that the test singles out.
func (t test) cases() []any {
	if !t.ordered {
		return t.values
	}
	bound, _ := t.values[0].(int64)
	return []any{bound + 1, bound, bound - 1}
}

func (p *prover) parse(expr *ir.Expr) *celast.Node {
	node, known := p.syntax[expr.Source]
	if !known {
		var err error
		if node, err = celast.Parse(expr.Source); err != nil {
			node = celast.Call("unparsed") // of which nothing will be known
		}
		p.syntax[expr.Source] = node
	}
	return node
}

func (s scope) lookup(n *celast.Node) (lookup, bool) {
	if n.Kind == celast.IdentKind {
		return s.variable(n.Name)
	}
	if n.IsCall("dyn") && len(n.Args) == 1 {
		return s.lookup(n.Args[0])
	}
	if n.Target == nil {
		return lookup{}, false
	}
	at, ok := s.lookup(n.Target)
	if name, isField := n.Field(); ok && isField && (at.fallback == nil || isZero(at.fallback)) {
		return at.field(name, n.Optional), name != ir.Any
	}
	switch {
	case ok && at.optional && n.IsCall("value"):
		at.optional, at.needs = false, len(at.path)
	case ok && at.optional && n.IsCall("orValue"):
		at.optional = false
		at.fallback, ok = constant(n.Args[0])
	default:
		ok = false
	}
	return at, ok
}

// lookups returns the outermost lookups in an expression. All that it reads lies in their places.
func (s scope) lookups(n *celast.Node) []lookup {
	var found []lookup
	n.Walk(func(part *celast.Node) bool {
		at, ok := s.lookup(part)
		if ok {
			found = append(found, at)
		}
		return !ok
	})
	return found
}

func (s scope) variable(name string) (lookup, bool) {
	each := s.each
	switch name {
	case ir.VarObject, ir.VarOldObject, ir.VarRequest, ir.VarNamespace:
		return lookup{root: name}, true
	case ir.VarParent:
		for each = parentOf(each); len(each) > 0 && finalItems(each) == nil; {
			each = parentOf(each)
		}
	case ir.VarItem:
	default:
		return lookup{}, false
	}
	return lookup{root: ir.VarObject, path: each, needs: len(each), local: true}, len(each) > 0
}

func (l lookup) field(name string, optional bool) lookup {
	l.path, l.fallback = l.path.Join(ir.Segment{Field: name}), nil
	if l.optional = l.optional || optional; !l.optional {
		l.needs = len(l.path)
	}
	return l
}

// constant returns the value of a scalar literal, a list of them, or {}.
func constant(n *celast.Node) (any, bool) {
	switch {
	case n.IsCall("dyn") && len(n.Args) == 1:
		return constant(n.Args[0])
	case n.Kind == celast.MapKind:
		return map[string]any{}, len(n.Args) == 0
	case n.Kind == celast.ListKind:
		items := make([]any, len(n.Args))
		for i, arg := range n.Args {
			if items[i], _ = constant(arg); !isScalar(items[i]) {
				return nil, false
			}
		}
		return items, true
	}
	return n.Value, n.Kind == celast.LiteralKind && isScalar(n.Value)
}

func isScalar(value any) bool {
	switch value.(type) {
	case string, bool, int64:
		return true
	}
	return false
}

func (s scope) test(n *celast.Node) (test, bool) {
	switch {
	case n.IsCall(operators.Has):
		name, _ := n.Args[0].Field()
		at, ok := s.lookup(n.Args[0].Target)
		return presence(at.field(name, true)), ok && (at.fallback == nil || isZero(at.fallback))
	case n.IsCall("hasValue"):
		at, ok := s.lookup(n.Target)
		return presence(at), ok && at.optional
	case n.IsCall("startsWith"):
		return s.affix(n, "", ir.Any)
	case n.IsCall("endsWith"):
		return s.affix(n, ir.Any, "")
	case n.IsCall("exists") && len(n.Args) == 2:
		return s.search(n)
	case n.Kind == celast.CallKind && n.Target == nil && len(n.Args) == 2:
		return s.comparison(n.Name, n.Args[0], n.Args[1])
	}
	at, ok := s.lookup(n)
	return oneOf(at, true), ok && !at.optional
}

func presence(at lookup) test {
	return test{lookup: at, holds: func(value any) bool { return value != nil }}
}

func oneOf(at lookup, values ...any) test {
	return test{lookup: at, values: values, holds: func(value any) bool {
		if value == nil {
			value = at.fallback
		}
		return slices.ContainsFunc(values, func(each any) bool { return ir.Equal(each, value) })
	}}
}

func (s scope) affix(n *celast.Node, before, after string) (test, bool) {
	at, ok := s.lookup(n.Target)
	value, _ := constant(n.Args[0])
	text, _ := value.(string)
	glob := ir.Glob(before + text + after)
	return test{lookup: at, values: []any{glob}, holds: func(value any) bool {
		text, ok := cmp.Or(value, at.fallback).(string)
		return ok && glob.Matches(text)
	}}, ok && !at.optional && text != "" && !strings.Contains(text, ir.Any)
}

// signs lists the results of cmp.Compare for which an operator holds.
var signs = map[string][]int{
	operators.Less: {-1}, operators.LessEquals: {-1, 0}, operators.Greater: {1}, operators.GreaterEquals: {0, 1},
}

func (s scope) comparison(operator string, left, right *celast.Node) (test, bool) {
	at, ok := s.lookup(left)
	direction := 1
	if !ok {
		right, left, direction = left, right, -1
		at, ok = s.lookup(left)
	}
	if at.optional {
		ok = ok && right.IsCall("of") && right.Target != nil && right.Target.IsIdent("optional")
		if ok {
			right = right.Args[0]
		}
	}
	value, isConstant := constant(right)
	list, isList := value.([]any)
	bound, isInt := value.(int64)
	switch {
	case !ok || !isConstant:
	case operator == operators.Equals && isScalar(value):
		return oneOf(at, value), true
	case operator == operators.NotEquals && isScalar(value):
		t, equal := oneOf(at, value), oneOf(at, value).holds
		t.holds = func(value any) bool { return !equal(value) }
		return t, true
	case operator == operators.In && direction > 0 && isList:
		return oneOf(at, list...), true
	case operator == operators.In && direction < 0 && isScalar(value):
		return s.membership(at, nil, value)
	case signs[operator] != nil && isInt && s.typeOf(at) == kube.Int:
		return test{lookup: at, values: []any{bound}, ordered: true, holds: func(value any) bool {
			number, ok := cmp.Or(value, at.fallback).(int64)
			return ok && slices.Contains(signs[operator], direction*cmp.Compare(number, bound))
		}}, true
	}
	return test{}, false
}

func (s scope) typeOf(at lookup) kube.Type {
	if at.root == ir.VarRequest {
		return typeOf(requestSchema.At(at.path.Pattern()))
	}
	return s.world.typeAt(at.path)
}

// membership tests for a map's entry, or for a list's item with that value in the field.
func (s scope) membership(at lookup, field []string, value any) (test, bool) {
	name, isName := value.(string)
	switch kind := s.typeOf(at); {
	case at.optional || at.fallback != nil && !isZero(at.fallback):
	case kind == kube.List:
		key := ir.Key{KeyField: ir.KeyField{Field: field}, Value: ir.Value{Const: value}}
		at.path, at.fallback = at.path.Join(ir.Segment{Items: &ir.Items{Where: []ir.Key{key}}}), nil
		return presence(at), true
	case isName && field == nil && (kind == kube.Map || kind == kube.Object):
		return presence(at.field(name, true)), name != ir.Any
	}
	return test{}, false
}

// search reads list.exists(x, x.key == constant), where every item has the key.
func (s scope) search(n *celast.Node) (test, bool) {
	at, ok := s.lookup(n.Target)
	if body := n.Args[1]; ok && body.IsCall(operators.Equals) && at.root == ir.VarObject {
		name, isField := body.Args[0].Field()
		value, _ := constant(body.Args[1])
		list := s.world.schemaAt(at.path)
		if isField && body.Args[0].Target.IsIdent(n.Args[0].Name) && !body.Args[0].Optional && isScalar(value) &&
			list != nil && slices.Contains(list.Keys, name) {
			return s.membership(at, []string{name}, value)
		}
	}
	return test{}, false
}

func isConnective(n *celast.Node) bool {
	return n.IsCall(operators.LogicalAnd) || n.IsCall(operators.LogicalOr) ||
		n.IsCall(operators.LogicalNot) || n.IsCall(operators.Conditional)
}

// tests returns the tests in a condition, and its terms that are none.
func (s scope) tests(n *celast.Node) (tests []test, others []*celast.Node) {
	n.Walk(func(term *celast.Node) bool {
		if isConnective(term) || term.Kind == celast.LiteralKind {
			return true
		}
		if t, ok := s.test(term); ok {
			tests = append(tests, t)
		} else {
			others = append(others, term)
		}
		return false
	})
	return tests, others
}

// requestSchema has the parts of a request that a witness can choose.
var requestSchema = &kube.Schema{Type: kube.Object, Open: true, Fields: map[string]*kube.Schema{
	"options": {Type: kube.Object, Open: true},
	"userInfo": {Type: kube.Object, Open: true, Fields: map[string]*kube.Schema{
		"username": {Type: kube.String},
		"groups":   {Type: kube.List, Elem: &kube.Schema{Type: kube.String}},
	}},
}}
