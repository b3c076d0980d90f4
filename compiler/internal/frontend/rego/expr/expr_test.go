package expr_test

import (
	"errors"
	"strings"
	"testing"

	"admitc.dev/admitc/compiler/internal/frontend/rego/expr"
)

var (
	x, xs   = expr.Global("x"), expr.Global("xs")
	a, b, c = x.Has("a"), x.Has("b"), x.Has("c")
	one     = expr.Int(1)
)

// check wants each tree to print as the text beside it.
func check(t *testing.T, cases map[*expr.Node]string) {
	t.Helper()
	for n, want := range cases {
		if got := printed(t, n); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func printed(t *testing.T, n *expr.Node) string {
	t.Helper()
	variables, root, err := expr.Tree(n)
	if err != nil {
		t.Fatal(err)
	}
	var text strings.Builder
	for _, v := range variables {
		text.WriteString(v.Name + " = " + v.Expression.String() + "; ")
	}
	return text.String() + root.String()
}

func TestConditionsAreSimplifiedAsTheyAreBuilt(t *testing.T) {
	check(t, map[*expr.Node]string{
		expr.And(a, expr.True, expr.And(b, a)):                  `has(x.a) && has(x.b)`,
		expr.And(a, b, expr.Not(a)):                             `false`,
		expr.Or(expr.And(a, b), expr.And(a, c)):                 `has(x.a) && (has(x.b) || has(x.c))`,
		expr.Or(expr.And(a, c), expr.And(b, c)):                 `(has(x.a) || has(x.b)) && has(x.c)`,
		expr.Or(x.Eq(one), x.Eq(expr.Int(2))):                   `x in [1, 2]`,
		expr.Not(one.Eq(x)):                                     `x != 1`,
		expr.If(c, b, expr.False):                               `has(x.c) && has(x.b)`,
		expr.If(a, expr.If(b, x, xs), xs):                       `has(x.a) && has(x.b) ? x : xs`,
		x.Len().Arithmetic("-", one).Compare(">=", expr.Int(2)): `size(x) > 2`,
		expr.Or(x.Is(expr.Null), x.Is(expr.Number)):             `x == null || type(x) == int || type(x) == double`,
		expr.Not(x.Is(expr.Object)):                             `type(x) != map`,
		x.Has("a-b"):                                            `"a-b" in x`,
	})
}

func TestValuesOfMixedTypesAreWrappedInDyn(t *testing.T) {
	check(t, map[*expr.Node]string{
		expr.List(one, expr.String("a")):                     `[dyn(1), dyn("a")]`,
		expr.If(a, one, expr.String("a")):                    `has(x.a) ? dyn(1) : dyn("a")`,
		x.Len().Eq(expr.Double(1.5)):                         `dyn(size(x)) == dyn(1.5)`,
		expr.Append(expr.List(one), expr.List(), xs):         `dyn([1]) + xs`,
		expr.Concat(expr.String("a"), expr.String("b"), x):   `"ab" + x`,
		expr.Map([]string{"k"}, []*expr.Node{expr.List(xs)}): `{"k": dyn([xs])}`,
	})
}

func TestLoopsAreTheSameWhateverTheirVariablesAreCalled(t *testing.T) {
	has := func(v *expr.Node) *expr.Node { return v.Has("a") }
	if !xs.Exists("p", has).Same(xs.Exists("q", has)) || xs.Exists("p", has).Same(x.Exists("p", has)) {
		t.Error("a loop's identity must follow from its structure alone")
	}
	v := expr.Var("key", "v", expr.Dyn)
	check(t, map[*expr.Node]string{
		xs.Any(v, expr.And(a, has(v))):    `has(x.a) && xs.exists(v, has(v.a))`,
		xs.Any(v, v.Eq(expr.String("a"))): `"a" in xs`,
		xs.Select(v, has(v), v):           `xs.filter(v, has(v.a))`,
		xs.Any(v, v.Exists("v", func(w *expr.Node) *expr.Node { return w.Eq(v) })): `xs.exists(v, v.exists(v2, v2 == v))`,
		expr.And(a, v.Eq(one)).Replace(v, one):                                     `has(x.a)`,
	})
}

func TestFactsDecideLaterConditions(t *testing.T) {
	facts := (*expr.Facts)(nil).Assume(expr.And(a, x.Is(expr.Object|expr.Text), xs.Eq(one)))
	check(t, map[*expr.Node]string{
		facts.Simplify(expr.And(a, b)):                       `has(x.b)`,
		facts.Simplify(expr.Or(x.Is(expr.Array), c)):         `has(x.c)`,
		facts.Simplify(xs.Eq(expr.Int(2))):                   `false`,
		facts.Simplify(expr.And(b, expr.Or(expr.Not(b), c))): `has(x.b) && has(x.c)`,
	})
	if got := facts.Kinds(xs); got != expr.Number {
		t.Errorf("what equals 1 has the kinds %b", got)
	}
}

func TestWhatIsRepeatedIsComputedOnce(t *testing.T) {
	v := expr.Var("key", "v", expr.Dyn)
	names := xs.Select(v, expr.True, v.Field("name")).Named("names")
	inner := v.Map("w", func(w *expr.Node) *expr.Node { return w.Field("a") }).Named("all")
	check(t, map[*expr.Node]string{
		expr.Append(names, names): `names = xs.map(v, v.name); variables.names + variables.names`,
		xs.Select(v, expr.True, inner.SharedIn(expr.Append(inner, inner))): `xs.map(v, [v.map(w, w.a)].map(all, all + all)[0])`,
	})
}

func TestAnExpressionThatExplodesIsRefused(t *testing.T) {
	v := expr.Var("key", "v", expr.Dyn)
	doubled := v
	for range 60 {
		doubled = doubled.Index(doubled)
	}
	if _, _, err := expr.Tree(xs.Select(v, expr.True, doubled)); !errors.Is(err, expr.ErrTooLarge) {
		t.Errorf("got %v", err)
	}
}
