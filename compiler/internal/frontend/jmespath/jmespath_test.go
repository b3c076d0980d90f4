package jmespath

import (
	"math/rand/v2"
	"reflect"
	"regexp"
	"testing"

	gojmespath "github.com/kyverno/go-jmespath"
	"google.golang.org/protobuf/types/known/structpb"

	"admitc.dev/admitc/compiler/celast"
	sym "admitc.dev/admitc/compiler/internal/frontend/symbolic"
	"admitc.dev/admitc/compiler/runtime/celenv"
)

// generator makes queries and documents over the same few keys, so that the queries find something.
type generator struct{ *rand.Rand }

func (g generator) pick(choices ...string) string { return choices[g.IntN(len(choices))] }

func (g generator) document(depth int) any {
	switch choice := g.IntN(6); {
	case depth > 0 && choice < 3:
		return g.object(depth - 1)
	case depth > 0 && choice < 5:
		items := []any{}
		for range g.IntN(4) {
			items = append(items, g.document(depth-1))
		}
		return items
	}
	scalars := []any{nil, true, false, "", "a", "ab", "7", 0.0, 1.0, 2.5}
	return scalars[g.IntN(len(scalars))]
}

func (g generator) object(depth int) map[string]any {
	fields := map[string]any{}
	for range g.IntN(5) {
		fields[g.pick("a", "b", "c")] = g.document(depth)
	}
	return fields
}

// query uses keys() only where their order does not show.
func (g generator) query(depth int) string {
	if depth == 0 {
		return g.pick("a", "b", "c", "a", "b", "a.b", "b.a", "@", "'a'", "`1`", "`[]`", "`null`", "`true`")
	}
	shape := g.pick("(X).a", "(X)[0]", "(X)[-1]", "(X)[]", "(X)[].a", "(X)[*].b", "(X)[?X]", "(X)[?a == X].b", "(X | X)", "(X || X)", "(X && X)", "!(X)",
		"(X == X)", "(X != X)", "(X < X)", "(X >= X)", "[X, X]", "[X, X][]", "{a: X, b: X}", "length(X)", "contains(X, 'a')", "contains(keys(X), 'a')",
		"length(keys(X))", "not_null(X, X)", "type(X)", "to_array(X)", "starts_with(X, 'a')", "join('-', X)", "X")
	return regexp.MustCompile("X").ReplaceAllStringFunc(shape, func(string) string { return g.query(g.IntN(depth)) })
}

func translate(text string) (*celast.Node, error) {
	q, err := Parse(text)
	if err != nil {
		return nil, err
	}
	return q.Search(sym.Of(sym.Described(celast.Ident("object"), nil, true).Without(^sym.Object))).Node(), nil
}

func TestTranslationAgreesWithTheLibrary(t *testing.T) {
	const queries, documents = 1500, 12
	g, env, translated := generator{rand.New(rand.NewPCG(16, 1))}, celenv.Runtime(), 0
	for range queries {
		text := g.query(3)
		tree, err := translate(text)
		if err != nil {
			t.Fatalf("%s: %v", text, err)
		}
		if marker, _ := sym.Refusal(tree); marker != nil || sym.Size(tree, 2000) >= 2000 {
			continue
		}
		translated++
		checked, issues := env.Compile(celast.Print(tree))
		if issues.Err() != nil {
			t.Errorf("%s: %.300v", text, issues.Err())
			continue
		}
		program, err := env.Program(checked)
		if err != nil {
			t.Fatalf("%s: %v", text, err)
		}
		for range documents {
			object := g.object(3)
			want, wantErr := gojmespath.Search(text, object)
			var got any
			value, _, gotErr := program.Eval(map[string]any{"object": object})
			if gotErr == nil {
				converted, err := value.ConvertToNative(reflect.TypeFor[*structpb.Value]())
				if err != nil {
					t.Fatalf("%s: %v", text, err)
				}
				got = converted.(*structpb.Value).AsInterface()
			}
			if (gotErr == nil) != (wantErr == nil) || gotErr == nil && !reflect.DeepEqual(got, want) {
				t.Errorf("%s on %v: CEL gives %#v (%v), and the library %#v (%v)", text, object, got, gotErr, want, wantErr)
				break
			}
		}
	}
	if translated < queries*8/10 {
		t.Errorf("only %d of %d queries were translated", translated, queries)
	}
}

func FuzzTranslate(f *testing.F) {
	for _, seed := range []string{"a.[b, c][].d || `[]`", "length(a[?b == 'x'])", "regex_match('^a', to_string(a))", "items(a, 'k', 'v')[0]", "a[::2]"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		tree, err := translate(text)
		if err != nil {
			return
		}
		if marker, _ := sym.Refusal(tree); marker == nil && sym.Size(tree, 200) < 200 {
			if _, err := celast.Parse(celast.Print(tree)); err != nil {
				t.Errorf("%q gives CEL that does not parse: %v", text, err)
			}
		}
	})
}
