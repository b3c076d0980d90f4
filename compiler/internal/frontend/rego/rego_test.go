package rego_test

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"admitc.dev/admitc/compiler/internal/frontend/rego"
)

// violating returns a policy whose one rule has the given body, on line 3. Declarations may follow.
func violating(body string, declarations ...string) rego.Module {
	source := fmt.Sprintf("package p\nviolation[{\"msg\": \"no\"}] { o := input.review.object\n%s\n}\n%s", body, strings.Join(declarations, "\n"))
	return rego.Module{Name: "policy", Source: source}
}

func translate(main rego.Module, libs []rego.Module, parameters any) (rego.Translation, error) {
	template, err := rego.Compile(main, libs)
	if err != nil {
		return rego.Translation{}, err
	}
	return template.Translate(parameters, rego.Target{Minor: 30})
}

func TestWhatHasNoExactFormIsRefusedWithItsLine(t *testing.T) {
	for body, culprit := range map[string]string{
		`data.inventory.cluster[_]`: "data.inventory",
		`data.other.rule`:           "data.other",
		`http.send({"method": "get", "url": "http://a.test"})`: "http.send",
		`external_data({"provider": "p", "keys": []})`:         "external_data",
		`time.now_ns() > 0`:                 "time.now_ns",
		`json.verify_schema({})`:            "json.verify_schema",
		`json.unmarshal(o.data)`:            "json.unmarshal",
		`walk(o, [_, "x"])`:                 "walk",
		`regex.match(o.pattern, "a")`:       "regular expression",
		`sprintf(o.format, [1]) == "1"`:     "format of sprintf",
		`sprintf("%v", [[o.a]]) == "[1]"`:   "only in a message",
		`sprintf("%5.1f", [o.a]) == "1.0"`:  "%5.1f",
		`glob.match("[*+]", [], o.a)`:       "[*+]",
		`regex.split("a*", o.a)`:            "empty string",
		`regex.replace(o.a, "(a)", "$1")`:   "submatches",
		`format_int(o.a, 16)`:               "base 10",
		`o.a with input as {}`:              "with",
		`input.review.uid`:                  "input.review.uid",
		`input.review.namespaceObject.spec`: "namespaceObject.spec",
		`count(input.review) > 3`:           "input.review",
		`[o.a] < [o.b]`:                     "arrays",
		`[{o.a}] == o.b`:                    "sets inside",
		`[{k: 1 | o[k]}] == o.b`:            "keys depend on the request",
		`numbers.range(1, 1e9)[_] == o.a`:   "numbers.range",
	} {
		_, err := translate(violating(body), nil, nil)
		var refusal *rego.Error
		if !errors.As(err, &refusal) || !refusal.Unsupported || refusal.Line != 3 || !strings.Contains(refusal.Reason, culprit) {
			t.Errorf("%s: got %#v, want it unsupported on line 3 for %s", body, err, culprit)
		}
	}
}

func TestAPackageNamedInventoryIsNotTheInventory(t *testing.T) {
	policy := violating("data.inventory.cluster[_]")
	policy.Source = strings.Replace(policy.Source, "package p", "package inventory", 1)
	if _, err := translate(policy, nil, nil); err == nil || !strings.Contains(err.Error(), "data.inventory") {
		t.Errorf("got %v", err)
	}
}

func TestBadRegoIsAnErrorWithItsPlace(t *testing.T) {
	lib := rego.Module{Name: "lib", Source: "package lib.a\n\nf(x) { g(x) }"}
	for _, test := range []struct {
		main rego.Module
		libs []rego.Module
		want string
	}{
		{violating("o.a =="), nil, "policy:4:1: unexpected }"},
		{violating("nope(o)"), nil, "policy:3:1: undefined function nope"},
		{violating("x > 1"), nil, "policy:3:1: var x is unsafe"},
		{violating("f(o)", "f(x) { f(x) }"), nil, "policy:5:1: rule data.template.f is recursive"},
		{violating("true"), []rego.Module{lib}, "lib:3:8: undefined function g"},
		{rego.Module{Name: "policy", Source: "package p\nviolation contains 1 if {\n1 +\n}"}, nil, "policy:4:1: unexpected }"},
		{rego.Module{Name: "policy", Source: "package p\ndeny[1] { true }"}, nil, "policy:1:1: the policy has no rule named violation"},
		{rego.Module{Name: "policy", Source: "package p\nviolation[{\"message\": \"\"}] { true }"}, nil, "policy:2:1: violation must be a set of objects with a msg"},
		{violating("true"), []rego.Module{{Name: "lib", Source: "package inventory"}}, "lib:1:1: the package of a lib must be under lib"},
		{rego.Module{Name: "policy"}, nil, "policy:1:1: empty module"},
	} {
		_, err := translate(test.main, test.libs, nil)
		var failure *rego.Error
		if !errors.As(err, &failure) || failure.Unsupported || !strings.HasPrefix(err.Error(), test.want) {
			t.Errorf("got %v, want %s", err, test.want)
		}
	}
}

func TestParametersDecideWhatIsTranslated(t *testing.T) {
	policy := violating("input.parameters.unique\ndata.inventory.cluster[_] == o")
	if got, err := translate(policy, nil, map[string]any{"unique": false}); err != nil || printed(got) != "[]\n" {
		t.Errorf("a rule that the parameters switch off gave %q, %v", printed(got), err)
	}
	if _, err := translate(policy, nil, map[string]any{"unique": true}); err == nil {
		t.Error("the inventory was not refused")
	}
}

func TestTheCELIsPlainAndAlwaysTheSame(t *testing.T) {
	policy := violating(`o.spec.type == input.parameters.types[_]; not o.spec.internal`)
	want := `spec = has(object.spec) && type(object.spec) == map ? object.spec : {}
has(variables.spec.type) && variables.spec.type in ["NodePort", "LoadBalancer"] && !(has(variables.spec.internal) && variables.spec.internal != false) ? ["no"] : []
`
	for range 3 {
		if got, err := translate(policy, nil, map[string]any{"types": []any{"NodePort", "LoadBalancer"}}); err != nil || printed(got) != want {
			t.Fatalf("got %s%v\nwant %s", printed(got), err, want)
		}
	}
}

func judge(t *testing.T, policy rego.Module, libs []rego.Module, parameters any, object map[string]any) outcome {
	t.Helper()
	p, err := newPair(policy, libs, parameters, 30)
	if err != nil {
		t.Fatal(err)
	}
	messages, err := p.policy.judge(request{Object: object})
	if err != nil {
		t.Fatal(err)
	}
	return messages
}

func TestCornersAgreeWithOPA(t *testing.T) {
	type object = map[string]any
	many := make([]any, 300)
	for i := range many {
		many[i] = int64(i)
	}
	for _, test := range []struct {
		body     string
		object   object
		violated bool
	}{
		{`lower(o.a) == "kill"`, object{"a": "\u212aİLL"}, true},
		{`lower(o.a) == lower(o.b)`, object{"a": "ÉTÉ", "b": "été"}, true},
		{`contains(upper(o.a), "É")`, object{"a": "été"}, true},
		{`count(o.a) == 3; substring(o.a, 1, 1) == "t"; indexof(o.a, "t") == 1`, object{"a": "été"}, true},
		{`o.a < 0`, object{"a": nil}, true},
		{`o.a > 1000`, object{"a": "1"}, true},
		{`o.a == 2`, object{"a": 2.0}, true},
		{`o.a * o.a > 0`, object{"a": int64(1) << 62}, true},
		{`to_number(o.a) * 1000 > 1100`, object{"a": "1.1"}, false},
		{`to_number(o.a)`, object{"a": "1e999"}, false},
		{`to_number(o.a)`, object{"a": "NaN"}, false},
		{`1 / o.a`, object{"a": int64(0)}, false},
		{`o.a.name`, object{"a": []any{"name"}}, false},
		{`o.a[i] == 299; i == 299`, object{"a": many}, true},
		{`o["in"]["a-b"].namespace`, object{"in": object{"a-b": object{"namespace": ""}}}, true},
	} {
		p, err := newPair(violating(test.body), nil, nil, 30)
		if err != nil {
			t.Fatal(err)
		}
		agreed, report, err := p.compare(request{Object: test.object})
		if want := map[bool]agreement{false: bothAllow, true: sameMessages}[test.violated]; err != nil || agreed != want {
			t.Errorf("%s: %v %s", test.body, err, report)
		}
	}
}

func TestWhatCELCannotDecideIsAViolationThatSaysSo(t *testing.T) {
	object := map[string]any{"a": []any{map[string]any{}, "a"}, "b": []any{int64(1)}}
	for body, reason := range map[string]string{
		`o.a < o.b`:                   "cannot apply < to two arrays",
		`max(o.a) == 1`:               "can apply max only to strings or to numbers",
		`sprintf("%v", [o.a]) == "x"`: "cannot print this value exactly",
		`s := {v | v := o.a[_]}; [v | s[v]][0] == 1`: "can put in order only strings or numbers",
		`object.get(o, o.b, 0) == 1`:                 "cannot follow a path",
	} {
		got := judge(t, violating(body), nil, nil, object)
		if len(got) != 1 || !strings.HasPrefix(got[0], failed+": line 3: admitc "+reason) {
			t.Errorf("%s: got %q, want %s", body, got, reason)
		}
	}
}

func TestSeparatorsInAnObjectForgeNoMessage(t *testing.T) {
	policy := rego.Module{Name: "policy", Source: `package p
violation[{"msg": m, "details": {"at": i}}] { m := input.review.object.a[i][_] }`}
	got := judge(t, policy, nil, nil, map[string]any{"a": []any{[]any{"a\x1eb", "c\x1fd", ""}}})
	if want := (outcome{"", "a b", "c\x1fd"}); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestThousandsOfParametersFit(t *testing.T) {
	var prefixes []any
	for i := range 2000 {
		prefixes = append(prefixes, fmt.Sprintf("r%d.example/", i))
	}
	policy := rego.Module{Name: "policy", Source: `package p
violation[{"msg": sprintf("%v is under %v", [image, prefix])}] {
  image := input.review.object.images[_]
  prefix := input.parameters.prefixes[_]
  startswith(image, prefix)
}`}
	got := judge(t, policy, nil, map[string]any{"prefixes": prefixes}, map[string]any{"images": []any{"r1999.example/a", "b"}})
	if want := (outcome{"r1999.example/a is under r1999.example/"}); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAnExplosionOfCallsIsRefused(t *testing.T) {
	functions := []string{"f0(x) { x.a }"}
	for i := 1; i <= 30; i++ {
		functions = append(functions, fmt.Sprintf("f%d(x) { f%d(x.a); not f%[2]d(x.b) }", i, i-1))
	}
	_, err := translate(violating("f30(o)", functions...), nil, nil)
	if refusal := (*rego.Error)(nil); !errors.As(err, &refusal) || !refusal.Unsupported || !strings.Contains(refusal.Reason, "limits") {
		t.Errorf("got %v", err)
	}
}

func TestAPodOf200ContainersIsWithinTheCostLimit(t *testing.T) {
	c, pod := readConstructs(t), sampleObjects(t)[0]
	spec := pod["spec"].(map[string]any)
	var containers []any
	for i := range 200 {
		container := maps.Clone(spec["containers"].([]any)[0].(map[string]any))
		container["name"] = fmt.Sprint("c", i)
		containers = append(containers, container)
	}
	spec["containers"] = containers
	for _, template := range c.templates {
		if template.Name == "indexes.rego" {
			continue // it compares every port with every other
		}
		t.Run(template.Name, func(t *testing.T) { judge(t, template, c.libs, c.parameters, pod) })
	}
}

// FuzzTranslate checks that any source is refused with a place, or gives CEL that agrees with OPA.
func FuzzTranslate(f *testing.F) {
	c, objects := readConstructs(f), sampleObjects(f)
	for i, template := range c.templates {
		f.Add(template.Source, uint64(i))
	}
	f.Fuzz(func(t *testing.T, source string, seed uint64) {
		p, err := newPair(rego.Module{Name: "fuzz", Source: source}, c.libs, c.parameters, 30)
		if refusal := (*rego.Error)(nil); errors.As(err, &refusal) && refusal.Line > 0 {
			return
		}
		if err != nil {
			t.Fatal(err)
		}
		for _, r := range requests(seed, objects, 5) {
			if _, _, err := p.compare(r); err != nil {
				t.Fatal(err)
			}
		}
	})
}
