package spec_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/spec"
)

func load(text string) (*spec.Set, diag.List) {
	return spec.Load([]spec.Source{{Name: "p.yaml", Content: []byte(text)}})
}

func mustLoad(t *testing.T, text string) *spec.Set {
	t.Helper()
	set, problems := load(text)
	if problems.HasErrors() {
		t.Fatal(problems)
	}
	return set
}

// own puts the spec's first line on line 5.
func own(kind, name, body string) string {
	return "apiVersion: admitc.dev/v1\nkind: " + kind + "\nmetadata: {name: " + name + "}\nspec:\n" + body + "\n"
}

// mutation puts the steps' first line on line 7.
func mutation(steps string) string {
	return own("Mutation", "m", "  match: {kinds: [Pod]}\n  steps:\n"+steps)
}

func selecting(selector string) string {
	return own("Exception", "e", "  reason: x\n  match:\n    labelSelector: "+selector)
}

func TestBadInputGetsOneLocatedError(t *testing.T) {
	for name, test := range map[string]struct{ text, want string }{
		"misspelt field":          {mutation("  - set: a\n    valeu: b"), `8:5: error[spec]: unknown field "valeu"; did you mean "value"?`},
		"misspelt required field": {own("Mutation", "m", "  match: {kinds: [Pod]}\n  step: [{set: a}]"), `6:3: error[spec]: unknown field "step"; did you mean "steps"?`},
		"missing field":           {own("Mutation", "m", "  match: {kinds: [Pod]}"), `5:3: error[spec]: spec needs "steps"`},
		"empty list":              {own("Mutation", "m", "  match: {kinds: [Pod]}\n  steps: []"), `6:3: error[spec]: steps must not be empty`},
		"missing spec":            {own("Policy", "p", ""), `1:1: error[spec]: this Policy needs "spec", with match and checks`},
		"field beside spec":       {own("Environment", "e", "denyLevel: LOW"), `5:1: error[spec]: unknown field "denyLevel"`},
		"text for a list":         {own("Environment", "e", "  excludeNamespaces: a"), `5:22: error[spec]: excludeNamespaces must be a list, not "a"`},
		"null item":               {own("Environment", "e", "  excludeNamespaces: [~]"), `5:23: error[spec]: an item of excludeNamespaces must be text, not null`},
		"enum":                    {own("Environment", "e", "  denyLevel: HIGGH"), `5:14: error[spec]: denyLevel must be one of OFF, LOW, MED, HIGH, not "HIGGH"; did you mean "HIGH"?`},
		"fraction":                {own("Environment", "e", "  webhook: {replicas: 1.5}"), `5:23: error[spec]: replicas must be a whole number, not "1.5"`},
		"quoted boolean":          {own("Environment", "e", `  policies: {p: {enabled: "false"}}`), `5:27: error[spec]: enabled must be true or false, not the text "false"`},
		"params":                  {own("Environment", "e", "  policies: {p: {params: [a]}}"), `5:26: error[spec]: params must be a map, not a list`},
		"negation as a tag":       {mutation("  - when: !has(object.a)"), `7:11: error[spec]: YAML reads a leading ! as a tag`},
		"negation as a bare tag":  {mutation("  - when: ! has(object.a)"), `7:11: error[spec]: YAML reads a leading ! as a tag`},
		"$cel with company":       {mutation("  - value: {a: b, $cel: c}"), `7:19: error[spec]: $cel must be the only key of its map`},
		"misspelt $cel":           {mutation("  - value: {$CEL: c}"), `7:13: error[spec]: unknown key "$CEL"; did you mean "$cel"?`},
		"incomplete $lookup":      {mutation("  - value: {$lookup: {key: self}}"), `7:22: error[spec]: $lookup needs "provider"`},
		"label key":               {selecting(`{matchLabels: {"a b": c}}`), `7:42: error[spec]: "a b" is no label key`},
		"label value":             {selecting(`{matchLabels: {a: "b*"}}`), `7:38: error[spec]: "b*" is no label value`},
		"In without values":       {selecting("{matchExpressions: [{key: a, operator: In}]}"), `7:59: error[spec]: the operator In needs values`},
		"bare labels":             {selecting("{app: web}"), `7:21: error[spec]: unknown field "app"`},
		"name":                    {own("Environment", "Prod", ""), `3:18: error[spec]: the name "Prod" must be`},
		"duplicate name":          {own("Environment", "e", "---") + own("Environment", "e", ""), `8:18: error[spec]: duplicate name: Environment "e" is declared twice`},
		"kind":                    {own("Mutaton", "m", ""), `2:7: error[spec]: unknown kind "Mutaton" in admitc.dev/v1; did you mean "Mutation"?`},
		"version":                 {"apiVersion: admitc.dev/v2\nkind: Policy", `1:13: error[spec]: unknown apiVersion "admitc.dev/v2"`},
		"group":                   {"apiVersion: admitc.io/v1\nkind: Policy", `1:13: error[spec]: unknown apiVersion "admitc.io/v1"`},
		"no apiVersion":           {"kind: Policy", `1:1: error[spec]: this Policy needs apiVersion: admitc.dev/v1`},
		"no spec":                 {"apiVersion: v1\nkind: Pod", `1:1: error[spec]: found no spec`},
		"empty CRD":               {"apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\n---\n" + own("Environment", "e", ""), `1:1: error[spec]: a CustomResourceDefinition needs spec.group`},
	} {
		t.Run(name, func(t *testing.T) {
			_, problems := load(test.text)
			if len(problems) != 1 || !strings.HasPrefix(problems[0].String(), "p.yaml:"+test.want) {
				t.Errorf("got %v\nwant p.yaml:%s", problems, test.want)
			}
		})
	}
}

func TestOneRunReportsEveryErrorAndKeepsTheSoundSpecs(t *testing.T) {
	set, problems := load("a: \"open\n---\n" + own("Environment", "bad", "  x: 1\n  z: 2\n---") + own("Environment", "good", ""))
	if len(problems) != 3 {
		t.Errorf("want three errors, got %v", problems)
	}
	if len(set.Environments) != 1 || set.Environments[0].Name.Value != "good" || !set.IsBroken("Environment", "bad") {
		t.Errorf("got %+v", set)
	}
}

func TestASpecWithAMisspeltKeyIsStillHandedOn(t *testing.T) {
	set, problems := load(mutation("  - {sett: a.b, value: c}"))
	if len(problems) != 1 || !set.IsBroken("Mutation", "m") || set.Mutations[0].Steps[0].Set.Value != "a.b" {
		t.Errorf("got %+v and %v", set, problems)
	}
	if set, problems = load(mutation("  - {sett: [a], value: c}")); len(problems) != 1 || len(set.Mutations) > 0 {
		t.Errorf("after a wrong guess, got %+v and %v", set, problems)
	}
}

func TestScalarsMeanWhatTheirAuthorMeant(t *testing.T) {
	set := mustLoad(t, own("Environment", "e", "  kubernetes: 1.30\n  denyLevel: OFF\n  mutationBackend: nATIVE\n"+
		"  excludeNamespaces: [no, 007]\n  overrides: [{denyLevel: medium}, {denyLevel: false}]\n---")+
		own("Exception", "x", "  match: {labelSelector: {matchLabels: {a: on}}}\n  reason: 42\n  expires: 2027-03-01"))
	e, x := set.Environments[0], set.Exceptions[0]
	got := []string{e.Kubernetes.Value, e.DenyLevel.Value, e.MutationBackend.Value, e.ExcludeNamespaces[0].Value, e.ExcludeNamespaces[1].Value,
		e.Overrides[0].DenyLevel.Value, e.Overrides[1].DenyLevel.Value, x.Match.LabelSelector.MatchLabels["a"], x.Reason.Value, x.Expires.Value}
	want := []string{"1.30", "OFF", "Native", "no", "007", "MED", "OFF", "on", "42", "2027-03-01"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestValuesAreTypedAsKubectlTypesThem(t *testing.T) {
	set, problems := load(mutation(`  - value: {mode: 0755, on: no, ratio: 2.0, day: 2027-03-01, text: "1", none: ~, list: [], $ref: "${X}"}`))
	if len(problems) != 1 || !strings.Contains(problems[0].String(), "warning[spec]: unquoted no is the boolean false") {
		t.Fatalf("want a warning about no, got %v", problems)
	}
	want := map[string]any{"mode": int64(493), "on": false, "ratio": 2.0, "day": "2027-03-01", "text": "1", "none": nil, "list": []any{}, "$ref": "${X}"}
	got, _ := set.Mutations[0].Steps[0].Value.Plain()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	if back, _ := spec.ValueOf(want, diag.Pos{}).Plain(); !cmp.Equal(any(want), back) {
		t.Errorf("ValueOf loses something: %v", back)
	}
}

func TestComputedPartsAreFoundAtAnyDepth(t *testing.T) {
	value := mustLoad(t, mutation("  - value: {a: [{$cel: x}, {$lookup: {provider: p, key: self, failurePolicy: ignore}}]}")).Mutations[0].Steps[0].Value
	items := value.Map[0].Value.List
	if _, constant := value.Plain(); constant || items[0].CEL.Value != "x" || items[1].Lookup.FailurePolicy.Value != "Ignore" {
		t.Errorf("got %+v", items)
	}
}

func TestOtherToolsDocumentsArePassedOver(t *testing.T) {
	set, problems := spec.Load([]spec.Source{
		{Name: "base/kustomization.yaml", Content: []byte("resources: [a.yaml]")},
		{Name: "a.yaml", Content: []byte("{apiVersion: kyverno.io/v1, kind: Policy}\n---\n{apiVersion: admitc.dev/v1, kind: Compile}\n---\n" +
			"{apiVersion: constraints.gatekeeper.sh/v1beta1, kind: K8sRequiredLabels}")},
	})
	if len(problems) > 0 || len(set.Policies) > 0 || len(set.Gatekeeper) != 1 {
		t.Errorf("got %+v and %v", set, problems)
	}
}

func TestAnOffsetMapsBackToItsCharacter(t *testing.T) {
	for name, written := range map[string]string{
		"plain":             "é && §",
		"plain, continued":  "a &&\n      b &&\n\n        §",
		"anchored":          "&anchor !!str a && §",
		"single quotes":     "'a == ''b'' &&\n      §'",
		"double quotes":     `"a == \"\u00e9\\\" \n\t&& §"`,
		"escaped line feed": "\"a && \\\n      b\\\n      \\ §\"",
		"folded":            ">- # comment\n      a &&\n      b\n\n        && §\n      c",
		"literal":           "|\n\n      a\n        b\n\n      §",
		"first in a block":  "|2\n       § a",
	} {
		t.Run(name, func(t *testing.T) {
			text := mutation("  - when: " + written)
			before, _, _ := strings.Cut(text, "§")
			want := diag.Pos{File: "p.yaml", Line: 1 + strings.Count(before, "\n"), Column: len([]rune(before[strings.LastIndex(before, "\n"):]))}
			want.EndLine, want.EndColumn = want.Line, want.Column+1
			when := mustLoad(t, strings.ReplaceAll(text, "\n", "\r\n")).Mutations[0].Steps[0].When
			if got := when.At(slices.Index([]rune(when.Value), '§')); got != want {
				t.Errorf("got %v, want %v", got, want)
			}
		})
	}
}

func TestANodeSpansAllThatWasWrittenForIt(t *testing.T) {
	for _, written := range []string{
		"é && b", "a &&\n  b", `'a == ''b'' '`, `"\u00e9 \"}"`, `""`, ">-\n  a\n  b", "[]", "{b: [1, '2' ],\n}", "{b: {}}",
	} {
		documents, _ := spec.Documents(spec.Source{Content: []byte("a: " + written + "\nz: [0] # ]\n")})
		got := documents[0].At(documents[0].Node.Content[1])
		lines := strings.Split("a: "+written, "\n")
		if want := (diag.Pos{Line: 1, Column: 4, EndLine: len(lines), EndColumn: len([]rune(lines[len(lines)-1])) + 1}); got != want {
			t.Errorf("%s: got %#v, want %#v", written, got, want)
		}
	}
}
