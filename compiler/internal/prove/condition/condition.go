// Package condition reads CEL as tests of single places, and decides whether such tests can hold together.
package condition

import (
	"cmp"
	"slices"
	"strings"

	"github.com/google/cel-go/common/operators"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/internal/prove/place"
	"admitc.dev/admitc/compiler/internal/prove/sample"
	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// test is a condition on one place that tells only finitely many cases apart:
// each of values, if ordered their neighbours, another value, and absence. A value
// that is an ir.Glob stands for the texts that fit it.
type test struct {
	Lookup
	Values  []any
	ordered bool
	// ofQuantity is set where values are amounts, and not their spellings.
	ofQuantity bool
	// Bounds, if there are any, are texts of which the value must fit one.
	Bounds []Bound
	// Holds is given nil for an absent value.
	Holds func(value any) bool
}

// fails reports whether the test is an error for the value.
func (t test) fails(value any) bool { return value == nil && t.Needs >= len(t.Path) }

func (t test) negated() test {
	holds := t.Holds
	t.Bounds = nil
	t.Holds = func(value any) bool { return !holds(value) }
	return t
}

// Cases returns the values that the test singles out.
func (t test) Cases() []any {
	if t.ofQuantity {
		return slices.Concat(NearQuantities(t.Values), t.Values)
	}
	if t.ordered {
		return slices.Concat(sample.Adjacent(t.Values), t.Values)
	}
	return t.Values
}

func (s Scope) Test(n *celast.Node) (test, bool) {
	switch {
	case n.IsCall(operators.Has):
		name, _ := n.Args[0].Field()
		at, ok := s.Lookup(n.Args[0].Target)
		return presence(at.field(name, true)), ok && (at.Fallback == nil || sample.IsZero(at.Fallback))
	case n.IsCall("hasValue"):
		at, ok := s.Lookup(n.Target)
		return presence(at), ok && at.Optional
	case n.IsCall("startsWith"):
		return s.affix(n, "", ir.Any)
	case n.IsCall("endsWith"):
		return s.affix(n, ir.Any, "")
	case QuantitySigns[n.Name] != nil && n.Kind == celast.CallKind && len(n.Args) == 1:
		return s.quantityComparison(n.Target, n.Args[0], QuantitySigns[n.Name])
	case n.Kind == celast.CallKind && Signs[n.Name] != nil && n.Args[0].IsCall("compareTo") && n.Args[1].Value == int64(0):
		return s.quantityComparison(n.Args[0].Target, n.Args[0].Args[0], Signs[n.Name])
	case n.IsCall("exists") && len(n.Args) == 2, n.IsCall("exists_one") && len(n.Args) == 2 && s.isMap(n.Target):
		return s.search(n, operators.Equals)
	case n.IsCall("all") && len(n.Args) == 2:
		t, ok := s.search(n, operators.NotEquals)
		return t.negated(), ok
	case n.Kind == celast.CallKind && n.Target == nil && len(n.Args) == 2:
		return s.comparison(n.Name, n.Args[0], n.Args[1])
	}
	at, ok := s.Lookup(n)
	_, orBool := at.Fallback.(bool)
	isBool := s.TypeOf(at) == kube.Bool || s.TypeOf(at) == kube.Any && (orBool || at.Fallback == nil)
	return OneOf(at, true), ok && !at.Optional && isBool
}

func presence(at Lookup) test {
	return test{Lookup: at, Holds: func(value any) bool { return value != nil }}
}

func OneOf(at Lookup, values ...any) test {
	return test{Lookup: at, Values: values, Bounds: at.BoundsOf(values, false), Holds: func(value any) bool {
		if value == nil {
			value = at.Fallback
		}
		return slices.ContainsFunc(values, func(each any) bool { return ir.Equal(each, value) })
	}}
}

func (s Scope) affix(n *celast.Node, before, after string) (test, bool) {
	at, ok := s.Lookup(n.Target)
	value, _ := Constant(n.Args[0])
	text, _ := value.(string)
	glob := ir.Glob(before + text + after)
	var bounds []Bound
	if before == "" {
		bounds = at.BoundsOf([]any{text}, true)
	}
	return test{Lookup: at, Values: []any{glob}, Bounds: bounds, Holds: func(value any) bool {
		text, ok := cmp.Or(value, at.Fallback).(string)
		return ok && glob.Matches(text)
	}}, ok && !at.Optional && text != "" && !strings.Contains(text, ir.Any) && s.isPlainText(at)
}

func (s Scope) isPlainText(at Lookup) bool {
	schema := s.Of.SchemaAt(at.Path)
	return at.Root == ir.VarRequest || place.TypeOf(schema) == kube.Any || schema.Type == kube.String && schema.Format == ""
}

// Signs lists the results of cmp.Compare for which an operator holds.
var Signs = map[string][]int{
	operators.Less: {-1}, operators.LessEquals: {-1, 0}, operators.Greater: {1}, operators.GreaterEquals: {0, 1},
}

func (s Scope) comparison(operator string, left, right *celast.Node) (test, bool) {
	at, ok := s.Lookup(left)
	direction := 1
	if !ok {
		right, left, direction = left, right, -1
		at, ok = s.Lookup(left)
	}
	if at.Optional {
		ok = ok && isOptionalOf(right)
		if ok {
			right = right.Args[0]
		}
	}
	value, isConstant := Constant(right)
	list, isList := value.([]any)
	bound, isInt := value.(int64)
	switch {
	case !ok || !isConstant:
	case operator == operators.Equals && sample.IsScalar(value):
		return OneOf(at, value), true
	case operator == operators.NotEquals && sample.IsScalar(value):
		return OneOf(at, value).negated(), true
	case operator == operators.In && direction > 0 && isList:
		return OneOf(at, list...), true
	case operator == operators.In && direction < 0 && sample.IsScalar(value):
		return s.membership(at, nil, value)
	case Signs[operator] != nil && isInt && s.TypeOf(at) == kube.Int:
		return test{Lookup: at, Values: []any{bound}, ordered: true, Holds: func(value any) bool {
			number, ok := cmp.Or(value, at.Fallback).(int64)
			return ok && slices.Contains(Signs[operator], direction*cmp.Compare(number, bound))
		}}, true
	case Signs[operator] != nil && isInt && at.Root == ir.VarObject && (s.TypeOf(at) == kube.Any || s.TypeOf(at) == kube.Number):
		// Without a schema that says otherwise, there are fractions between the integers.
		values := []any{bound, float64(bound) - 0.5, float64(bound) + 0.5}
		return test{Lookup: at, Values: values, ordered: true, Holds: func(value any) bool {
			number, ok := cmp.Or(value, at.Fallback).(float64)
			if whole, isWhole := cmp.Or(value, at.Fallback).(int64); isWhole {
				number, ok = float64(whole), true
			}
			return ok && slices.Contains(Signs[operator], direction*cmp.Compare(number, float64(bound)))
		}}, true
	}
	return test{}, false
}

func (s Scope) TypeOf(at Lookup) kube.Type {
	if at.Root == ir.VarRequest {
		return place.TypeOf(RequestSchema.At(at.Path.Pattern()))
	}
	return s.Of.TypeAt(at.Path)
}

// membership tests for a map's entry, or for a list's item with that value in the field.
func (s Scope) membership(at Lookup, field []string, value any) (test, bool) {
	name, isName := value.(string)
	_, orList := at.Fallback.([]any)
	switch kind := s.TypeOf(at); {
	case at.Optional || at.Fallback != nil && !sample.IsZero(at.Fallback):
	case kind == kube.List, kind == kube.Any && orList && at.Root == ir.VarObject:
		key := ir.Key{KeyField: ir.KeyField{Field: field}, Value: ir.Value{Const: value}}
		at.Path, at.Fallback = at.Path.Join(ir.Segment{Items: &ir.Items{Where: []ir.Key{key}}}), nil
		return presence(at), true
	case isName && field == nil && (kind == kube.Map || kind == kube.Object):
		return presence(at.field(name, true)), name != ir.Any
	}
	return test{}, false
}

func (s Scope) isMap(n *celast.Node) bool {
	at, ok := s.Lookup(n)
	return ok && s.TypeOf(at) == kube.Map
}

// search finds the key or item that a macro compares as a whole, by its key, or by another required field, as in
// list.exists(x, x.key == constant). Every item has that, so a test for that is passed over.
func (s Scope) search(n *celast.Node, operator string) (test, bool) {
	at, ok := s.Lookup(n.Target)
	list := s.Of.SchemaAt(at.Path)
	if !ok || list == nil || at.Root != ir.VarObject && at.Root != ir.VarOldObject {
		return test{}, false
	}
	keyIn := func(term *celast.Node) (string, bool) {
		name, isField := term.Field()
		return name, isField && term.Target.IsIdent(n.Args[0].Name) && (slices.Contains(list.Keys, name) || list.Elem != nil && slices.Contains(list.Elem.Required, name))
	}
	body := n.Args[1]
	if body.IsCall(operator) && body.Args[0].IsIdent(n.Args[0].Name) && sample.IsScalar(body.Args[1].Value) {
		return s.membership(at, nil, body.Args[1].Value)
	}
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
	if value, _ := Constant(body.Args[1]); isKey && cmp.Or(compared, name) == name && !body.Args[0].Optional && sample.IsScalar(value) {
		return s.membership(at, []string{name}, value)
	}
	return test{}, false
}

func IsConnective(n *celast.Node) bool {
	return n.IsCall(operators.LogicalAnd) || n.IsCall(operators.LogicalOr) ||
		n.IsCall(operators.LogicalNot) || n.IsCall(operators.Conditional)
}

// Tests returns the tests in a condition, and its terms that are none.
func (s Scope) Tests(n *celast.Node) (tests []test, others []*celast.Node) {
	n.Walk(func(term *celast.Node) bool {
		if IsConnective(term) || term.Kind == celast.LiteralKind {
			return true
		}
		if t, ok := s.Test(term); ok {
			tests = append(tests, t)
		} else {
			others = append(others, term)
		}
		return false
	})
	return tests, others
}

// RequestSchema has the parts of a request that a witness can choose.
var RequestSchema = &kube.Schema{Type: kube.Object, Open: true, Fields: map[string]*kube.Schema{
	"userInfo": {Type: kube.Object, Open: true, Fields: map[string]*kube.Schema{
		"username": {Type: kube.String},
		"groups":   {Type: kube.List, Elem: &kube.Schema{Type: kube.String}},
	}},
}}

// Bound is a text, or all that start with it.
type Bound struct {
	Text     string
	IsPrefix bool
}

// BoundsOf returns nil unless all the values are texts that the lookup's fallback does not fit.
func (l Lookup) BoundsOf(values []any, arePrefixes bool) (bounds []Bound) {
	fallback, hasFallback := l.Fallback.(string)
	for _, value := range values {
		text, isText := value.(string)
		if !isText || hasFallback && strings.HasPrefix(fallback, text) {
			return nil
		}
		bounds = append(bounds, Bound{text, arePrefixes})
	}
	return bounds
}
