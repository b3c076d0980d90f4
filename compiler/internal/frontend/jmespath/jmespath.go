// Package jmespath translates Kyverno's JMESPath to CEL. It follows the interpreter
// of github.com/kyverno/go-jmespath case by case, on symbolic values.
//
// That fork differs from the standard in one way: reading a key that a map lacks
// is a failure. Every operator, function and projection turns it into null, so it
// shows only in a query that is a bare path.
package jmespath

import (
	"fmt"
	"strings"

	"github.com/google/cel-go/common/operators"
	gojmespath "github.com/kyverno/go-jmespath"

	"admitc.dev/admitc/compiler/celast"
	sym "admitc.dev/admitc/compiler/internal/frontend/symbolic"
)

// The limits on one query.
const (
	MaxLength = 4096   // in bytes
	maxSteps  = 20_000 // parts of the query that are visited, each time that they are
	maxSize   = 5_000  // terms of CEL in any part's result
)

// Query is a parsed expression.
type Query struct {
	tree  gojmespath.ASTNode
	holes []*sym.Value
}

// Parse reads a query. Each of the holes stands where its text has Hole(i).
func Parse(text string, holes ...*sym.Value) (query *Query, err error) {
	if len(text) > MaxLength {
		return nil, fmt.Errorf("it is longer than %d bytes", MaxLength)
	}
	// The library's lexer indexes past its tables for some characters.
	defer func() {
		if recover() != nil {
			query, err = nil, fmt.Errorf("it cannot be read")
		}
	}()
	tree, err := gojmespath.NewParser().Parse(quoteHoles(text, len(holes)))
	if err != nil {
		return nil, fmt.Errorf("%s", strings.TrimPrefix(err.Error(), "SyntaxError: "))
	}
	return &Query{tree, holes}, nil
}

// Search applies the query to a value.
func (q *Query) Search(data *sym.Value) *sym.Value {
	return (&interpreter{holes: q.holes}).eval(q.tree, data)
}

type interpreter struct {
	holes []*sym.Value
	steps int
}

func (in *interpreter) eval(node gojmespath.ASTNode, current *sym.Value) *sym.Value {
	if in.steps++; in.steps <= maxSteps {
		if result := in.evalNode(node, current); result.Size(maxSize) < maxSize {
			return result
		}
	}
	return sym.Refused("the query is too large as CEL")
}

// lenient is eval, with null for a missing key.
func (in *interpreter) lenient(node gojmespath.ASTNode, current *sym.Value) *sym.Value {
	return in.eval(node, current).Otherwise(sym.NullValue)
}

// evalNode is never given a current value that can fail.
func (in *interpreter) evalNode(node gojmespath.ASTNode, current *sym.Value) *sym.Value {
	parts := node.Children
	switch node.NodeType {
	case gojmespath.ASTIdentity, gojmespath.ASTCurrentNode:
		return current
	case gojmespath.ASTLiteral:
		return in.literal(node.Value)
	case gojmespath.ASTField:
		return in.text(fmt.Sprint(node.Value)).Then(func(key sym.Term) *sym.Value {
			return only(sym.Object, current, func(t sym.Term) *sym.Value { return t.Get(key.Node()) })
		})
	case gojmespath.ASTIndex:
		return only(sym.Array, current, func(t sym.Term) *sym.Value { return t.At(node.Value.(int)) })
	case gojmespath.ASTSubexpression, gojmespath.ASTIndexExpression:
		return in.eval(parts[0], current).ThenAny(func(t sym.Term) *sym.Value { return in.eval(parts[1], sym.Of(t)) })
	case gojmespath.ASTPipe:
		return in.lenient(parts[0], current).ThenAny(func(t sym.Term) *sym.Value { return in.lenient(parts[1], sym.Of(t)) })
	case gojmespath.ASTOrExpression:
		return either(in.lenient(parts[0], current), true, in.lenient(parts[1], current))
	case gojmespath.ASTAndExpression:
		return either(in.lenient(parts[0], current), false, in.eval(parts[1], current))
	case gojmespath.ASTNotExpression:
		return condition(in.lenient(parts[0], current), func(t sym.Term) *sym.Node { return sym.Not(truthy(t)) })
	case gojmespath.ASTComparator:
		return compare(fmt.Sprint(node.Value), in.lenient(parts[0], current), in.lenient(parts[1], current))
	case gojmespath.ASTFunctionExpression:
		return in.call(node, current)
	case gojmespath.ASTMultiSelectList, gojmespath.ASTMultiSelectHash:
		return in.multiSelect(node, current)
	case gojmespath.ASTFlatten:
		return only(sym.Array, in.eval(parts[0], current).Recover(sym.NullValue), func(t sym.Term) *sym.Value {
			return sym.Of(sym.ArrayOf(t.Items().FlatMap(func(item sym.Term) *sym.List { return item.Elements(sym.One) })))
		})
	case gojmespath.ASTProjection:
		return only(sym.Array, in.lenient(parts[0], current), func(t sym.Term) *sym.Value { return in.project(t.Items(), parts[1], nil) })
	case gojmespath.ASTFilterProjection:
		return only(sym.Array, in.eval(parts[0], current).Recover(sym.NullValue), func(t sym.Term) *sym.Value {
			return in.project(t.Items(), parts[1], &parts[2])
		})
	case gojmespath.ASTValueProjection:
		return only(sym.Object, in.eval(parts[0], current).Recover(sym.NullValue), func(t sym.Term) *sym.Value {
			// The library puts a null before the values for each of them.
			nulls := t.Entries(func(sym.Term, *sym.Value) *sym.List { return sym.One(sym.Constant(nil)) })
			return in.project(sym.Concat(nulls, values(t)), parts[1], nil)
		})
	case gojmespath.ASTSlice:
		return only(sym.Array, current, func(sym.Term) *sym.Value { return sym.Refused("CEL cannot slice a list") })
	}
	return sym.Refused("&expression is only for functions that CEL lacks")
}

// only goes on with a value of one type, and gives null for the others.
func only(wanted sym.Type, value *sym.Value, next func(sym.Term) *sym.Value) *sym.Value {
	return value.ThenAny(func(t sym.Term) *sym.Value {
		if t.Type&wanted == 0 {
			return sym.NullValue
		}
		return sym.If(t.Is(wanted), next(t.Without(^wanted)), sym.NullValue)
	})
}

func values(object sym.Term) *sym.List {
	return object.Entries(func(_ sym.Term, value *sym.Value) *sym.List { return value.Spread(sym.One) })
}

var emptyValues = []any{nil, false, "", []any{}, map[string]any{}}

func truthy(t sym.Term) *sym.Node {
	if t.Type == sym.Array || t.Type == sym.Object {
		return sym.Not(t.Empty())
	}
	some := sym.False
	for _, empty := range emptyValues {
		some = sym.Or(some, sym.Equal(t, sym.Constant(empty)))
	}
	return sym.Not(some)
}

// condition is the boolean that holds gives for a value.
func condition(value *sym.Value, holds func(sym.Term) *sym.Node) *sym.Value {
	return unless(value.Fails(), boolean(value.TestAny(sym.False, holds)))
}

func boolean(n *sym.Node) *sym.Value { return sym.Of(sym.Typed(sym.Bool, n)) }

func unless(fails *sym.Node, value *sym.Value) *sym.Value {
	return sym.If(fails, sym.Error("a function's argument has the wrong type"), value)
}

// either gives left if its truth is as wanted, and otherwise right.
func either(left *sym.Value, wanted bool, right *sym.Value) *sym.Value {
	decides := func(t sym.Term) *sym.Node {
		return sym.Choose(truthy(t), celast.Literal(wanted), celast.Literal(!wanted))
	}
	if left.Types() == sym.Bool && right.Types() == sym.Bool && left.Fails().IsBool(false) && right.Fails().IsBool(false) {
		return boolean(sym.Choose(left.TestAny(sym.False, decides), celast.Literal(wanted), right.TestAny(sym.False, truthy)))
	}
	kept := left.Given(func(t sym.Term) bool { return !decides(t).IsBool(false) })
	if kept == nil {
		return unless(left.Fails(), right)
	}
	if wanted {
		kept = kept.ThenAny(func(t sym.Term) *sym.Value { return sym.Of(t.Without(sym.Null)) })
	}
	return unless(left.Fails(), sym.If(left.TestAny(sym.False, decides), kept, right))
}

var orderings = map[string]string{"tLT": operators.Less, "tLTE": operators.LessEquals, "tGT": operators.Greater, "tGTE": operators.GreaterEquals}

func compare(token string, left, right *sym.Value) *sym.Value {
	fails := sym.Or(left.Fails(), right.Fails())
	if operator := orderings[token]; operator != "" {
		return unless(fails, only(sym.Number, left, func(a sym.Term) *sym.Value {
			return only(sym.Number, right, func(b sym.Term) *sym.Value { return boolean(sym.Compare(operator, a.Node(), b.Node())) })
		}))
	}
	equal := left.TestAny(sym.False, func(a sym.Term) *sym.Node {
		return right.TestAny(sym.False, func(b sym.Term) *sym.Node { return sym.Equal(a, b) })
	})
	if token == "tNE" {
		equal = sym.Not(equal)
	}
	return unless(fails, boolean(equal))
}

// project gives what is not null among the results for the items that pass the filter.
func (in *interpreter) project(items *sym.List, result gojmespath.ASTNode, filter *gojmespath.ASTNode) *sym.Value {
	projected := func(item sym.Term) *sym.Value {
		value := in.lenient(result, sym.Of(item))
		if filter == nil {
			return value
		}
		passes := in.lenient(*filter, sym.Of(item))
		return unless(passes.Fails(), sym.If(passes.TestAny(sym.False, truthy), value, sym.NullValue))
	}
	fails := items.Exists(func(item sym.Term) *sym.Node { return projected(item).Fails() })
	return unless(fails, sym.Of(sym.ArrayOf(items.FlatMap(func(item sym.Term) *sym.List { return projected(item).Spread(sym.UnlessNull) }))))
}

func (in *interpreter) multiSelect(node gojmespath.ASTNode, current *sym.Value) *sym.Value {
	return current.ThenAny(func(t sym.Term) *sym.Value {
		if t.Type == sym.Null {
			return sym.NullValue
		}
		fails, fields, items := sym.False, map[string]*sym.Value{}, []*sym.List(nil)
		for _, part := range node.Children {
			name := ""
			if node.NodeType == gojmespath.ASTMultiSelectHash {
				name, part = fmt.Sprint(part.Value), part.Children[0]
			}
			if strings.ContainsFunc(name, isHole) {
				return sym.Refused("a variable cannot be a key of { }")
			}
			value := in.lenient(part, sym.Of(t.Without(sym.Null)))
			fails, fields[name], items = sym.Or(fails, value.Fails()), value.Recover(sym.NullValue), append(items, value.Spread(sym.One))
		}
		selected := sym.ArrayOf(sym.Concat(items...))
		if node.NodeType == gojmespath.ASTMultiSelectHash {
			selected = sym.Record(fields)
		}
		return sym.If(t.Is(sym.Null), sym.NullValue, unless(fails, sym.Of(selected)))
	})
}
