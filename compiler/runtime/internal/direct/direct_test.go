package direct

import (
	"flag"
	"math/rand/v2"
	"regexp"
	"testing"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/runtime/celenv"
	"admitc.dev/admitc/compiler/runtime/internal/celjson"
)

var expressions = flag.Int("expressions", 3000, "how many random expressions to compare with cel-go")

// host has an object, and variables that hold what JSON cannot.
type host struct{ turnsLeft, reads int }

var names = map[string]any{
	"object": map[string]any{
		"s": "ab", "n": int64(1), "d": 1.0, "b": true, "z": nil, "e": []any{}, "l": []any{"ab", "s", "ab"},
		"m": map[string]any{"s": "m", "n": int64(0), "m": map[string]any{"b": false}, "l": []any{map[string]any{"s": "x"}, nil, int64(2)}},
	},
	"oldObject": types.NullValue,
	"variables": types.NewRefValMap(celjson.Adapter{}, map[ref.Val]ref.Val{
		types.String("s"): types.OptionalNone, types.String("n"): types.NewErr("failed"),
		types.String("m"): types.OptionalOf(celjson.Value(map[string]any{"s": "o"})),
	}),
}

func (h *host) ResolveName(name string) (any, bool) {
	h.reads++
	value, found := names[name]
	return value, found
}

func (h *host) Build(int) bool { return true }

func (h *host) Turn() bool {
	h.turnsLeft--
	return h.turnsLeft >= 0
}

// grammar has the forms of any value, a condition, a string, a list, a map and a field. Each starts with two that end the recursion.
var grammar = map[string][]string{
	"$V": {"object.$F", "object.m.$F", "$B", "$S", "$L", "$M", "$M.$F", "$M.$F.$F", "$M[$S]", "$M.?$F", "$M.?$F.$F", "$M[?$S]", "$L[0]", "$L[?1]", "$L[$V]",
		"variables.$F", "variables.$F.$F", "oldObject", "item", "1", "1.0", "1u", "null", "b'ab'", "size($L)", "($B ? $V : $V)", "($B ? $V : $V).$F", "($B ? has($M.?$F.$F) : $V)",
		"$M.?$F.orValue($V)", "$M.?$F.or($M.?$F)", "dyn($V).orValue($V)", "$M.?$F.optMap(v, $V)", "$M.?$F.optMap(v, [v + $L, v])", "optional.of($V)", "type($V)",
		"dyn($V + $V)", "int($V)", "quantity('1Gi')", "int('x')", "$L.map(v, 1.0).sum()", "$L.min()", "dyn($V).indexOf($V)", "$M.?$F.optFlatMap(v, $M.?$F)",
		"$L.map(list, type(list))", "[?optional.none()]", "-dyn($V)", "dyn($V).$F", "dyn($V)[$V]",
		"[dyn($V)].map(v, $V)[0]", "[dyn($V)].map(object, $V)[0]", "[dyn($V)].map(v, [v, $V])[0][0]",
		"$L.map(v, [dyn([v]), $L.map(w, [v]), [dyn($V)].map(v, [v])[0], [v]])"},
	"$B": {"object.b", "false", "!($B)", "($B && $B)", "($B || $B)", "(dyn($V) || $B)", "(dyn($V) == $V)", "(dyn($V) != $V)", "(dyn($V) < dyn($V))", "has($M.$F)", "has($M.$F.$F)",
		"has($M.?$F.$F)", "has(dyn($V).$F)", "(dyn($V) in $L)", "(dyn($V) in $M)", "(dyn($V) in ['ab', 's'])", "(dyn($V) in [1, 'ab'])", "(type($V) == map)", "(type($V) == string)",
		"(type($V) != list)", "(type($V) == optional_type)", "$L.all(v, $B)", "$M.exists(v, $B)", "$L.exists_one(v, v == $V)", "$L.all(i, v, $B)", "$S.matches('^a')", "$S.matches($S)",
		"dyn($V).startsWith($S)", "$M.?$F.hasValue()", "sets.contains($L, $L)"},
	"$S": {"object.s", "'m'", "'s'", "($S + $S)", "string(dyn($V))", "$S.find('b+')", "$S.replace('a', $S)", "'%s'.format([$V])", "$L.join()", "dyn($V)"},
	"$L": {"object.l", "object.m.l", "object.e", "[]", "[dyn($V)]", "[dyn($V), dyn($V)]", "[?dyn($M).?$F]", "dyn($L + $L)", "$L.map(v, $V)", "$L.map(v, v)", "$L.map(v, $L.map(w, [v, w]))",
		"$L.filter(v, v != $V)", "$M.map(v, $B, v)", "$L.map(v, $L.map(v, v) + [v])", "$L.map(object, object)", "$S.findAll('.')", "$S.findAll('.', 1)", "$L.sortBy(v, $S)", "dyn($V)"},
	"$M": {"object", "object.m", "{'s': dyn($V)}", "dyn({$S + '': $V})", "dyn({1: $V})", "{?'s': object.?$F}", "dyn({})", "($B ? dyn($M) : dyn($M))"},
	"$F": {"s", "m", "n", "d", "b", "z", "l", "absent"},
}

var placeholder = regexp.MustCompile(`\$[A-Z]`)

func expand(random *rand.Rand, text string, depth int) string {
	return placeholder.ReplaceAllStringFunc(text, func(name string) string {
		forms := grammar[name]
		if depth == 0 && name != "$F" {
			forms = forms[:2]
		}
		return expand(random, forms[random.IntN(len(forms))], max(depth-1, 0))
	})
}

func plan(source string) Program {
	tree, _ := celast.Parse(source)
	return Plan(tree)
}

func TestAnAnswerIsCelGos(t *testing.T) {
	random, answered, succeeding := rand.New(rand.NewPCG(1, 2)), 0, 0
	for range *expressions {
		source := expand(random, "$V", 2+random.IntN(3))
		checked, issues := celenv.Runtime().Compile(source)
		if issues.Err() != nil {
			continue
		}
		var want ref.Val
		program, err := celenv.Unmetered(checked)
		if err == nil {
			want, _, err = program.Eval(names)
		}
		if err == nil {
			succeeding++
		}
		got := plan(source).Eval(&host{turnsLeft: 1000})
		if got == nil {
			continue
		}
		if answered++; err != nil || got.Type() != want.Type() || types.Equal(got, want) != types.True {
			t.Errorf("%s gives %v, and in cel-go %v (%v)", source, got, want, err)
		}
	}
	if succeeding < *expressions/3 || answered < succeeding*3/4 {
		t.Errorf("cel-go has a value for %d expressions of %d, and this package for %d", succeeding, *expressions, answered)
	}
}

func TestEachTurnIsAskedFor(t *testing.T) {
	for source, turns := range map[string]int{
		"object.l.map(a, object.l.filter(b, a == b))": 3 + 3*3,
		"object.l.exists(a, a == 'ab')":               2, // cel-go's loop ends at the start of the next turn
		"object.m.all(key, true)":                     4,
		"[1].map(a, a)[0]":                            1,
		"object.l.map(a, a) + object.l.map(a, a)":     3 + 3,
	} {
		if program := plan(source); program.Eval(&host{turnsLeft: turns}) == nil || program.Eval(&host{turnsLeft: turns - 1}) != nil {
			t.Errorf("%s does not take %d turns", source, turns)
		}
	}
}

func TestARepeatedPartIsComputedOnceForEachValueOfItsLocals(t *testing.T) {
	for source, reads := range map[string]int{
		"object.s + object.s":                                               1,
		"object.l.map(a, [a + object.m.s, a + object.m.s])":                 1 + 3,
		"object.l.map(a, [a + object.s] + ['b'].map(a, a + object.s))":      1 + 3*2,
		"object.l.map(a, [a + object.s] + ['b', 'c'].map(b, a + object.s))": 1 + 3,
	} {
		h := &host{turnsLeft: 1000}
		if plan(source).Eval(h) == nil || h.reads != reads {
			t.Errorf("%s reads the object %d times, want %d", source, h.reads, reads)
		}
	}
}
