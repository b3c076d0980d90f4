package celgen_test

import (
	"strings"
	"testing"

	"github.com/google/cel-go/common/types"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/runtime/celenv"
	"admitc.dev/admitc/compiler/runtime/ir"
	"admitc.dev/admitc/lower/internal/celgen"
)

type object = map[string]any

// evaluate compiles for the oldest supported server.
func evaluate(t *testing.T, n *celast.Node, names object) any {
	t.Helper()
	checked, issues := celenv.ForTarget(30).Compile(n.String())
	if issues.Err() != nil {
		t.Fatal(issues.Err())
	}
	program, err := celenv.Runtime().Program(checked)
	if err != nil {
		t.Fatal(err)
	}
	value, _, err := program.Eval(names)
	if err != nil {
		t.Fatalf("%s: %v", n, err)
	}
	return value.Value()
}

func TestLabelValueIsSpeltOutWithTheSameResult(t *testing.T) {
	spelt := celgen.Names{}.Expr(&ir.Expr{Source: "labelValue(object.text)"})
	if strings.Contains(spelt.String(), ir.FuncLabelValue) {
		t.Fatalf("got %s", spelt)
	}
	for _, text := range []string{"", "ann@example.org", "-é\n_a_", "...", strings.Repeat("a", 62) + "-b"} {
		if got := evaluate(t, spelt, object{"object": object{"text": text}}); got != celenv.LabelValue(text) {
			t.Errorf("%q: got %q, want %q", text, got, celenv.LabelValue(text))
		}
	}
}

func TestNamesAreReplacedWithoutCapture(t *testing.T) {
	names := celgen.Names{Item: celast.Ident("c"), Variables: map[string]*celast.Node{"a": celast.Snippet("variables.p_a")}}
	got := names.Expr(&ir.Expr{Source: "variables.a.exists(c, c == item.name)"}).String()
	if want := "variables.p_a.exists(c2, c2 == c.name)"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestLetEvaluatesAValueOnceAtMost(t *testing.T) {
	for body, want := range map[string]string{
		"1":                     "1",
		"_0 + 1":                "dyn(size(object)) + 1",
		"_0 + _0":               "[dyn(size(object))].map(n, dyn(n + n))[0]",
		"[1, 2].map(n, _0 + n)": "[dyn(size(object))].map(n, dyn([1, 2].map(n2, n + n2)))[0]",
	} {
		got := celgen.Let("n", celast.Snippet("size(object)"), func(n *celast.Node) *celast.Node { return celast.Snippet(body, n) })
		if got.String() != want {
			t.Errorf("%s: got %s, want %s", body, got, want)
		}
	}
}

func TestAMatchJudgesANamespaceByItselfAndOthersByTheirNamespace(t *testing.T) {
	team := object{"metadata": object{"name": "team-a", "labels": object{"tier": "web"}}}
	request := func(kind, namespace string, subject, around any) object {
		return object{"request": object{"kind": object{"group": "", "kind": kind}, "namespace": namespace}, "object": subject, "namespaceObject": around}
	}
	subjects := []object{
		request("Pod", "team-a", object{"metadata": object{"generateName": "web-"}}, team),
		request("Namespace", "", team, types.NullValue),
		request("Node", "", team, types.NullValue),
	}
	web := &metav1.LabelSelector{MatchLabels: map[string]string{"tier": "web"}}
	for _, test := range []struct {
		match ir.Match
		want  [3]bool // for the Pod, the Namespace and the Node
	}{
		{ir.Match{Namespaces: []ir.Glob{"team-*"}}, [3]bool{true, true, false}},
		{ir.Match{Namespaces: []ir.Glob{"other"}, ClusterScopedToo: true}, [3]bool{false, false, true}},
		{ir.Match{ExcludeNamespaces: []ir.Glob{"*-a"}}, [3]bool{false, false, true}},
		{ir.Match{NamespaceSelector: web}, [3]bool{true, true, false}},
		{ir.Match{LabelSelector: web}, [3]bool{false, true, true}},
		{ir.Match{Names: []ir.Glob{"web-*"}}, [3]bool{true, false, false}},
		{ir.Match{Scope: ir.Cluster}, [3]bool{false, true, true}},
	} {
		selects := celgen.AnySubject.Selects(test.match)
		for i, names := range subjects {
			if got := evaluate(t, selects, names); got != test.want[i] {
				t.Errorf("%s is %v for %v", selects, got, names["request"])
			}
		}
	}
}

func TestOnlyTheVariablesInUseAreEmittedUnderValidNames(t *testing.T) {
	var variables celgen.Variables
	first := variables.Define("a", "my-rule 1", celast.Snippet("object.a"))
	variables.Define("a", "unused", celast.Snippet("object.b"))
	second := variables.Define("b", "my.rule.1", first.Select("c"))
	emitted, err := variables.Emit(variables.Define("b", "namespace", second.Select("d")))
	var got []string
	for _, variable := range emitted {
		got = append(got, variable.Name+" = "+variable.Expression)
	}
	const want = "my_rule_1 = object.a; my_rule_1_2 = variables.my_rule_1.c; v_namespace = variables.my_rule_1_2.d"
	if strings.Join(got, "; ") != want || err != nil {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestTextRefusesWhatTheServerWouldAndNamesItsOwner(t *testing.T) {
	terms := make([]*celast.Node, 1000)
	for i := range terms {
		terms[i] = celast.Literal("a")
	}
	if _, err := celgen.Text("sum", celast.Sum(terms...)); err != nil {
		t.Errorf("Sum is too deep: %v", err)
	}
	for owner, n := range map[string]*celast.Node{"deep": celast.Add(terms...), "long": celast.Literal(strings.Repeat("a", 100_000))} {
		if _, err := celgen.Text(owner, n); celgen.OwnerOf(err) != owner {
			t.Errorf("%s: got %v", owner, err)
		}
	}
}
