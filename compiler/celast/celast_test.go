package celast_test

import (
	"strings"
	"testing"

	"admitc.dev/admitc/compiler/celast"
)

func parse(t *testing.T, text string) *celast.Node {
	t.Helper()
	node, err := celast.Parse(text)
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return node
}

func TestPrintingKeepsTheMeaning(t *testing.T) {
	for _, text := range []string{
		`a - (b - c)`, `a - b - c`, `(a || b) && c`, `a && b && c && d && e`, `!(a == b)`, `-(-a)`, `(-1).f()`,
		`(a ? b : c) ? (d ? e : f) : g ? h : i`, `(a + b).size() in [1, 2u, 3.0, 1e+21]`, `(a == b) != (c < d) || e`,
		`x.?y[?"a/b"].orValue(null)`, `[?a, b]`, `{?"a": b, "c": {}}`, `T{a: 1, ?b: c}`, `b"\x00\xff"`,
		`xs.map(x, has(x.a), x.a).all(i, v, i < v)`, `"a\"\n\\ é ${X}"`, `a % (b * c)`,
	} {
		node := parse(t, text)
		want := strings.Replace(text, "(a == b) !=", "a == b !=", 1)
		if got := celast.Print(node); got != want {
			t.Errorf("printed %s as %s", want, got)
		}
		if got := celast.Print(parse(t, celast.Format(node.Commented("two\nlines"), 8))); got != want {
			t.Errorf("formatting %s made it %s", want, got)
		}
	}
}

func TestSubstituteCapturesNoName(t *testing.T) {
	for text, want := range map[string]string{
		`xs.map(c, c + self)`:                `xs.map(c2, c2 + c.name)`,
		`xs.map(c, c + c2 + self)`:           `xs.map(c3, c3 + c2 + c.name)`,
		`self.map(self, self)`:               `c.name.map(self, self)`,
		`xs.map(c, c)`:                       `xs.map(c, c)`,
		`xs.all(c, ys.all(c2, c2 + c+self))`: `xs.all(c2, ys.all(c22, c22 + c2 + c.name))`,
		`T{self: self}`:                      `T{self: c.name}`,
	} {
		got := celast.Substitute(parse(t, text), map[string]*celast.Node{"self": parse(t, "c.name")})
		if got.String() != want {
			t.Errorf("%s gave %s, want %s", text, got, want)
		}
	}
}

func TestMixedLiteralsAreWrappedInDyn(t *testing.T) {
	got := celast.Literal(map[string]any{"a": []any{int64(1), "x"}, "b": []any{"y"}, "c": []any{[]any{"z"}, []any{"w"}}})
	if want := `{"a": dyn([dyn(1), dyn("x")]), "b": dyn(["y"]), "c": dyn([["z"], ["w"]])}`; got.String() != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestOffsetsInPrintedTextMapBackToTheirSource(t *testing.T) {
	outer, _ := celast.ParseFrom(`"é"   +  v`, "outer")
	inner, _ := celast.ParseFrom(`  one + two`, "inner")
	text, originAt := celast.PrintLocated(celast.Substitute(outer, map[string]*celast.Node{"v": inner}))
	before, _, _ := strings.Cut(text, "two")
	offset := len([]rune(before))
	if got, want := originAt(offset), (celast.Origin{Source: "inner", Offset: 8}); got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}
