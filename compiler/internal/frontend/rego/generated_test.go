package rego_test

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"admitc.dev/admitc/compiler/internal/frontend/rego"
)

var (
	programs  = flag.Int("programs", 300, "random policies to hold to OPA")
	firstSeed = flag.Uint64("seed", 1, "the seed of the first random policy")
)

// grammar expands <name> to one of its forms. A policy's variables x and y, and the fields a, b and c, hold anything.
var grammar = map[string][]string{
	"policy": {`package p
import rego.v1
o := input.review.object
f(x) := <any> if { y := <field>; <test> }
<more>
g(x) if { some y in <items>; <test> }
g(y) if { x := <field>; <test> }
members contains <any> if { some x, y in <items>; <test> }
members contains y if { x := <field>; some y in <items> }
violation contains {"msg": sprintf("%v", [<result>])} if { x := <start>; y := <start>; <check> }
`},
	"more":     {"", "f(x) := <any> if { y := x; <test> }", "else := <constant>", "else := x if { y := x; <test> }", "default f(_) := <constant>"},
	"start":    {"<field>", "<field>[_]", "<constant>", "input.parameters.list[_]"},
	"check":    {"true", "<test>", "<test>; <test>", "g(<any>)", "not g(<any>)", "f(<any>)", "not f(x)", "members[<any>]", "<any> in members"},
	"result":   {"<any>", "<any>", "f(<any>)", "members", "count(members)", "[f(v) | some v in <items>]", `"found"`, "{v | some v in members; g(v)}"},
	"field":    {"o.a", "o.b", "o.c", "o.a.a", "o.b[0]", "o.c.b"},
	"leaf":     {"x", "y", "x", "y", "<field>", "<constant>"},
	"constant": {`"a"`, `"ab"`, `""`, "0", "1", "2", "-1", "0.5", "true", "false", "null", `["a", "b"]`, `{"a": 1}`, "[]", "input.parameters.list"},
	"any": {"<leaf>", "<leaf>", "<leaf>", "<text>", "<number>", "<array>", "<set>", "<object>", "<bool>", "x[<leaf>]", "<array>[<number>]", "<object>[<leaf>]",
		"object.get(<object>, <text>, <leaf>)", `object.get(x, ["a", 0], <leaf>)`},
	"items":      {"x", "<field>", "<field>", "input.parameters.list", `{"a", 1}`},
	"collection": {"<array>", "<set>", "<object>", "x", "y"},
	"text": {"x", "y", `"a"`, `"b"`, "<field>", "lower(<text>)", "upper(<text>)", "trim_space(<text>)", `trim(<text>, "a ")`, `trim_left(x, "a")`, `trim_right(y, "b")`,
		"trim_prefix(<text>, <text>)", "trim_suffix(<text>, <text>)", "replace(<text>, <text>, <text>)", "substring(<text>, <number>, <number>)",
		"concat(<text>, <array>)", `concat(",", <set>)`, `sprintf("%v-%s-%d", [x, y, <number>])`, "type_name(<any>)", `regex.replace(<text>, "^a|b+", "-")`, "format_int(<number>, 10)"},
	"number": {"x", "y", "0", "1", "2", "-1", "<field>", "count(<collection>)", "count(<text>)", "(<number> + <number>)", "(<number> - <number>)",
		"(<number> * <number>)", "(<number> / 4)", "(<number> % <number>)", "abs(<number>)", "round(<number>)", "floor(x)", "ceil(y)", "to_number(<leaf>)",
		"indexof(<text>, <text>)", "sum(<array>)", "max(<array>)", "min(<set>)", "strings.count(<text>, <text>)"},
	"array": {"x", "y", "<field>", "[<leaf>, <any>]", "[v | some v in <collection>]", "[<any> | some x in <items>; <test>]", "[k | some k, _ in <collection>]",
		"[w | some v in <items>; some w in v]", "split(<text>, <text>)", "array.concat(<array>, <array>)", "array.slice(<array>, <number>, 2)", "sort(<array>)", "sort(<set>)",
		`regex.find_n("[ab]", <text>, -1)`, `regex.split(" |a$", <text>)`},
	"set": {`{"a", "b"}`, "{<leaf>, <leaf>}", "{v | some v in <collection>}", "{k | <collection>[k]}", "{<any> | some v in <items>; v != <leaf>}",
		"{w | some v in <items>; some w in v}", "(<set> - <set>)", "(<set> & <set>)", "union({<set>, <set>})", "object.keys(<object>)"},
	"object": {"x", "y", "<field>", `{"a": <any>, "b": <leaf>}`, "{k: v | some k, v in <collection>}", "{v: k | some k, v in <items>}", "{<text>: <leaf>}",
		"object.remove(<object>, <collection>)", `object.filter(<object>, ["a"])`},
	"bool": {"(<any> == <any>)", "(<any> != <any>)", "(<any> <order> <leaf>)", "(<number> <order> <number>)", "(<any> in <collection>)", "is_string(<any>)", "is_number(<any>)",
		"is_array(<any>)", "is_object(<leaf>)", "is_null(<leaf>)", "is_set(<any>)", "startswith(<text>, <text>)", "endswith(<text>, <text>)", "contains(<text>, <text>)",
		`regex.match("^a", <text>)`, `glob.match("a*", [" "], <text>)`, "strings.any_prefix_match(<leaf>, <any>)", "(<set> == <set>)", "(count(<collection>) <order> 1)"},
	"order": {"<", "<=", ">", ">="},
	"test": {"<bool>", "<bool>", "not <bool>", "<any>", "not <leaf>", "not x.a", "<leaf> == <leaf>", "<leaf> != <leaf>", "not <leaf> == <leaf>", "x[_] == <leaf>",
		"every e in <collection> { e != <leaf> }", "every i, e in <items> { i != <leaf>; e }", "[_, <leaf>] = <array>", `{"a": _} = <leaf>`, "<leaf>, <leaf> in <collection>", "<collection>[<leaf>]"},
}

var nonterminal = regexp.MustCompile(`<[a-z]+>`)

// expand prefers, ever more with depth, the forms that have fewer parts.
func expand(random *rand.Rand, form string, depth int) string {
	return nonterminal.ReplaceAllStringFunc(form, func(name string) string {
		forms := grammar[strings.Trim(name, "<>")]
		chosen := forms[random.IntN(len(forms))]
		for range max(0, depth-3) * 2 {
			if other := forms[random.IntN(len(forms))]; strings.Count(other, "<") < strings.Count(chosen, "<") {
				chosen = other
			}
		}
		return expand(random, chosen, depth+1)
	})
}

func randomJSON(random *rand.Rand, depth int) any {
	switch random.IntN(3 + 2*min(depth, 1)) {
	case 0:
		return []any{nil, true, false, int64(0), int64(1), int64(2), int64(-1), 0.5, -2.5}[random.IntN(9)]
	case 1, 2:
		return []any{"a", "b", "ab", "", "a b", "A", "1", "2.5", " a", "Éa"}[random.IntN(10)]
	case 3:
		list := make([]any, random.IntN(4))
		for i := range list {
			list[i] = randomJSON(random, depth-1)
		}
		return list
	}
	return randomObject(random, depth-1, 2)
}

func randomObject(random *rand.Rand, depth, odds int) map[string]any {
	object := map[string]any{}
	for _, key := range []string{"a", "b", "c"} {
		if random.IntN(odds) > 0 {
			object[key] = randomJSON(random, depth)
		}
	}
	return object
}

var generatedParameters = map[string]any{"list": []any{"a", 1, "b"}}

func TestRandomPoliciesAgreeWithOPA(t *testing.T) {
	var counts [declined + 1]int
	translated, refused := 0, 0
	for seed := *firstSeed; translated < *programs; seed++ {
		random := rand.New(rand.NewPCG(seed, 0))
		source := expand(random, "<policy>", 0)
		p, err := newPair(rego.Module{Name: "random", Source: source}, nil, generatedParameters, []int{30, 30, 33, 35}[seed%4])
		if refusal := (*rego.Error)(nil); errors.As(err, &refusal) {
			if refusal.Unsupported {
				refused++
				t.Log(refusal.Reason)
			}
			continue
		}
		translated++
		for i := 0; i < 40 && err == nil; i++ {
			var agreed agreement
			var report string
			agreed, report, err = p.compare(request{Object: randomObject(random, 2, 10)})
			if counts[agreed]++; agreed > sameMessages && *showCEL {
				t.Logf("seed %d: %s", seed, report)
			}
		}
		if err != nil {
			t.Errorf("seed %d: %v\n%s", seed, err, source)
		}
	}
	summary := fmt.Sprintf("%d translated, %d refused; allowed, same messages, same count, declined: %v", translated, refused, counts)
	if t.Log(summary); refused > translated/5 || counts[sameMessages] < 3*translated || counts[declined]+counts[sameCount] > counts[sameMessages]/4 {
		t.Error("too little was compared exactly:", summary)
	}
}
