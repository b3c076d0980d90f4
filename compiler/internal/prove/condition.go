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

func (t test) negated() test {
	holds := t.holds
	t.holds = func(value any) bool { return !holds(value) }
	return t
}

// cases returns the values that the test singles out.
func (t test) cases() []any {
	if t.ordered {
		return slices.Concat(adjacent(t.values), t.values)
	}
	return t.values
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
		return s.search(n, operators.Equals)
	case n.IsCall("all") && len(n.Args) == 2:
		t, ok := s.search(n, operators.NotEquals)
		return t.negated(), ok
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
	}}, ok && !at.optional && text != "" && !strings.Contains(text, ir.Any) && s.isPlainText(at)
}

func (s scope) isPlainText(at lookup) bool {
	schema := s.world.schemaAt(at.path)
	return at.root == ir.VarRequest || typeOf(schema) == kube.Any || schema.Type == kube.String && schema.Format == ""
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
		return oneOf(at, value).negated(), true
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

// search finds the item that a macro compares by its key, as in
// list.exists(x, x.key == constant). Every item has the key, so a test for that is passed over.
func (s scope) search(n *celast.Node, operator string) (test, bool) {
	at, ok := s.lookup(n.Target)
	list := s.world.schemaAt(at.path)
	if !ok || list == nil || at.root != ir.VarObject && at.root != ir.VarOldObject {
		return test{}, false
	}
	keyIn := func(term *celast.Node) (string, bool) {
		name, isField := term.Field()
		return name, isField && term.Target.IsIdent(n.Args[0].Name) && slices.Contains(list.Keys, name)
	}
	body := n.Args[1]
	compared := ""
	if body.IsCall(operators.LogicalAnd) && len(body.Args) == 2 && body.Args[0].IsCall("hasValue") {
		if name, isKey := keyIn(body.Args[0].Target); isKey {
			compared, body = name, body.Args[1]
		}
	}
	if !body.IsCall(operator) {
		return test{}, false
	}
	name, isKey := keyIn(body.Args[0])
	if value, _ := constant(body.Args[1]); isKey && cmp.Or(compared, name) == name && !body.Args[0].Optional && isScalar(value) {
		return s.membership(at, []string{name}, value)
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
	"userInfo": {Type: kube.Object, Open: true, Fields: map[string]*kube.Schema{
		"username": {Type: kube.String},
		"groups":   {Type: kube.List, Elem: &kube.Schema{Type: kube.String}},
	}},
}}
