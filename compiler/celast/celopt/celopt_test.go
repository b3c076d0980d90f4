package celopt_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/celast/celopt"
	"admitc.dev/admitc/compiler/runtime/celenv"
)

// generator writes expressions from so few parts that they repeat, and that many fail.
type generator struct {
	*rand.Rand
	bound []string
}

var grammar = map[byte][]string{
	'B': {
		"(B && B)", "(B || B)", "!(B)", "!(!(B))", "(B ? B : B)", "(B ? true : false)", "(B ? false : true)", "(V == V)", "(V != V)",
		`(V == "a")`, `(object.s == "a" || object.s == "b" || B)`, `(V in ["a", "b"])`, "L.exists(x, B)", "L.all(y, B)", "(V in M)",
		"(object.list.all(x, B) && B && object.list.all(x, B))", "((object.flag || B) && (object.flag || B))",
		`(object.s != "a" && object.s != 1 && B && object.s != "b" && object.s != 2)`, "has(object.m.a)", "object.flag", "true", "false",
	},
	'V': {
		"dyn(dyn(V))", `dyn("a" + "b")`, `dyn(V + "a" + "b")`, "(!(B) ? V : V)", "dyn(M[V])", "dyn(M[?V].orValue(V))", "dyn(size(L))", "X", "X",
		`object.?m.?a.orValue(object.?m.?b.orValue(object.?nothing.?here.orValue("c")))`, "object.s", "object.m.a", `dyn("a")`,
	},
	'L': {"L.map(x, V)", "L.filter(y, B)", "(L + L)", "[dyn(V), dyn(V)]", "object.list", "object.list.map(x, x)", `dyn(["a", "b", "c", "d", "e"])`},
	'M': {"object.m", `{"a": "b", "b": "c", "c": "a", "d": "d", "e": "a"}`},
}

const leaves = 3

func (g *generator) expand(symbol byte, depth int) string {
	if symbol == 'X' {
		return append(g.bound, "object.s")[g.IntN(len(g.bound)+1)]
	}
	rules := grammar[symbol]
	if depth == 0 && len(rules) > leaves {
		rules = rules[len(rules)-leaves:]
	}
	rule, outer := rules[g.IntN(len(rules))], len(g.bound)
	var text strings.Builder
	for i := range len(rule) {
		switch {
		case strings.HasPrefix(rule[i:], "(x,"), strings.HasPrefix(rule[i:], "(y,"):
			g.bound = append(g.bound, rule[i+1:i+2])
		case strings.IndexByte("BVLMX", rule[i]) >= 0 && !strings.HasPrefix(rule[i:], "Value"):
			text.WriteString(g.expand(rule[i], depth-1))
			continue
		}
		text.WriteByte(rule[i])
	}
	g.bound = g.bound[:outer]
	return text.String()
}

var objects = []map[string]any{
	{"s": "a", "flag": true, "list": []any{"a", "b"}, "m": map[string]any{"a": "b"}},
	{"s": "c", "flag": false, "list": []any{"c", int64(1), nil}, "m": map[string]any{"b": "a"}},
	{"s": int64(1), "flag": "no", "list": []any{}, "m": map[string]any{}},
	{},
}

type variable struct {
	name  string
	value *celast.Node
}

// outcomes gives the value for each of the objects, or nil where there is a failure.
func outcomes(t *testing.T, root *celast.Node, variables []variable) (results []ref.Val) {
	t.Helper()
	values := make([]map[string]any, len(objects))
	for _, v := range append(variables, variable{"", root}) {
		checked, issues := celenv.Runtime().Compile(v.value.String())
		if issues.Err() != nil {
			t.Fatal(issues.Err())
		}
		program, err := celenv.Unmetered(checked)
		if err != nil {
			t.Fatal(err)
		}
		results = nil
		for i, object := range objects {
			if values[i] == nil {
				values[i] = map[string]any{}
			}
			// A variable that failed is missing, and so fails what reads it.
			result, _, err := program.Eval(map[string]any{"object": object, "variables": values[i]})
			if results = append(results, nil); err == nil {
				results[i], values[i][v.name] = result, result
			}
		}
	}
	return results
}

type define = func(string, *celast.Node) *celast.Node

func TestAPassKeepsValuesAndFailures(t *testing.T) {
	for name, pass := range map[string]func(*celast.Node, define) *celast.Node{
		"Simplify": func(n *celast.Node, _ define) *celast.Node { return celopt.Simplify(n) },
		"Factor":   func(n *celast.Node, _ define) *celast.Node { return celopt.Factor(n) },
		"Share":    func(n *celast.Node, d define) *celast.Node { return celopt.Sharing{Define: d}.Share(n)[0] },
		"Split":    func(n *celast.Node, d define) *celast.Node { return celopt.Splitting{Length: 20, Define: d}.Split(n) },
	} {
		t.Run(name, func(t *testing.T) {
			var changed, failed, succeeded int
			for seed := range uint64(1000) {
				g := generator{Rand: rand.New(rand.NewPCG(seed, 0))}
				original := celast.Snippet(g.expand("BVL"[seed%3], 4))
				var variables []variable
				optimised := pass(original, func(_ string, value *celast.Node) *celast.Node {
					variables = append(variables, variable{fmt.Sprint("v", len(variables)), value})
					return celast.Ident("variables").Select(variables[len(variables)-1].name)
				})
				if optimised.Same(original) || changed == 100 {
					continue
				}
				changed++
				got := outcomes(t, optimised, variables)
				for i, want := range outcomes(t, original, nil) {
					if (want == nil) != (got[i] == nil) || want != nil && want.Equal(got[i]) != types.True {
						t.Fatalf("on %v\n%s gives %v\n%s gives %v, with %v", objects[i], original, want, optimised, got[i], variables)
					}
					if succeeded++; want == nil {
						failed, succeeded = failed+1, succeeded-1
					}
				}
			}
			if changed < 50 || failed < 50 || succeeded < 50 {
				t.Errorf("too little is exercised: %d changed, %d failures, %d values", changed, failed, succeeded)
			}
		})
	}
}

func TestShareNamesWhatIsInvariantInALoop(t *testing.T) {
	var defined []string
	shared := celopt.Sharing{Define: func(_ string, value *celast.Node) *celast.Node {
		defined = append(defined, value.String())
		return celast.Ident("v")
	}}.Share(celast.Snippet(`object.a.all(x, x in object.b.map(y, y.name) && object.b.exists(y, y == x) && object.b.map(y, quantity(y))[0] != x)`))
	want := `object.a.all(x, x in v && object.b.exists(y, y == x) && object.b.map(y, quantity(y))[0] != x)`
	if shared[0].String() != want || len(defined) != 1 || defined[0] != `object.b.map(y, y.name)` {
		t.Errorf("got %s, with %v", shared[0], defined)
	}
}

func TestCostTellsLinearWorkFromQuadratic(t *testing.T) {
	for text, quadratic := range map[string]bool{
		`object.spec.containers.all(c, c.?env.orValue([]).all(e, e.name != "A"))`:                 false,
		`object.spec.containers.all(c, c.name in object.metadata.labels)`:                         false,
		`object.metadata.?labels.orValue({}).all(a, object.metadata.labels.all(b, a != b + "x"))`: true,
	} {
		if cost := celopt.Sizes(celopt.Huge).Cost(celast.Snippet(text)); cost < 1000 || (cost == celopt.MaxCost) != quadratic {
			t.Errorf("%s costs %d", text, cost)
		}
	}
}
