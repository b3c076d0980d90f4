package eval_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"admitc.dev/admitc/compiler/runtime/eval"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// positive wants each item of object.a to be above zero.
func positive() ir.Policy {
	main := []string{ir.MainResource}
	return ir.Policy{
		Name: "p", Severity: ir.Medium, Kinds: []ir.Kind{pod}, On: main, Operations: []ir.Operation{ir.Create, ir.Update},
		Checks: []ir.Check{{On: main, Loops: []ir.Expr{*expr("object.a")}, Require: expr("item > 0"), Message: value("$string(item)")}},
	}
}

func verdict(t *testing.T, program *ir.Program, r *eval.Request) string {
	t.Helper()
	var lines []string
	for _, v := range must(eval.New(program)).Validate(t.Context(), r) {
		lines = append(lines, fmt.Sprintf("%s %d %v: %s", v.Action, v.Check, v.Failed, v.Message))
	}
	return strings.Join(lines, "\n")
}

func TestAPolicyIsJudgedAsTheIRSays(t *testing.T) {
	for name, c := range map[string]struct {
		change       func(*ir.Policy, *eval.Request)
		object, want string
	}{
		"every offender":    {func(*ir.Policy, *eval.Request) {}, `{a: [0, 1, -1]}`, `warn 0 false: 0; -1`},
		"no offender":       {func(*ir.Policy, *eval.Request) {}, `{a: [1]}`, ``},
		"a failing item":    {func(*ir.Policy, *eval.Request) {}, `{a: [x, 0]}`, `warn 0 true: expression 'item > 0' failed: .*; 0`},
		"a fixed action":    {func(p *ir.Policy, _ *eval.Request) { p.Action = ir.Audit }, `{a: [0]}`, `audit 0 false: 0`},
		"a failing message": {func(p *ir.Policy, _ *eval.Request) { p.Checks[0].Message = value("$item.x") }, `{a: [0]}`, `warn 0 false: check 1 of p is not met.*`},
		"a failing match":   {func(p *ir.Policy, _ *eval.Request) { p.Match.When = expr("object.x") }, `{a: [0]}`, `warn -1 true: .*no such key: x`},
		"another kind":      {func(_ *ir.Policy, r *eval.Request) { r.Kind.Group = "other" }, `{a: [0]}`, ``},
		"status":            {func(_ *ir.Policy, r *eval.Request) { r.Operation, r.Subresource = ir.Update, "status" }, `{a: [0]}`, ``},
		"nested loops": {func(p *ir.Policy, _ *eval.Request) {
			p.Checks[0].Loops, p.Checks[0].When = []ir.Expr{*expr("object.a"), *expr("item")}, expr("item != -1")
		}, `{a: [[0, -1], [-2]]}`, `warn 0 false: 0; -2`},
		"a list of violations": {func(p *ir.Policy, _ *eval.Request) {
			p.Checks[0] = ir.Check{On: p.On, Violations: expr("object.a")}
		}, `{a: [q, p]}`, `warn 0 false: p; q`},
		"an exception before a failing match": {func(p *ir.Policy, _ *eval.Request) {
			p.Match.When, p.Exceptions = expr("object.x"), []ir.Exception{{Kinds: []ir.Kind{pod}}}
		}, `{a: [0]}`, ``},
		"an exception for another operation": {func(p *ir.Policy, _ *eval.Request) {
			p.Exceptions = []ir.Exception{{Operations: []ir.Operation{ir.Update}}}
		}, `{a: [0]}`, `warn 0 false: 0`},
		"an excused item": {func(p *ir.Policy, _ *eval.Request) {
			p.Exceptions, p.Checks[0].Excuses = []ir.Exception{{ItemsOnly: true}}, []ir.Excuse{{Items: *expr("item == 0")}}
		}, `{a: [0, -1]}`, `warn 0 false: -1`},
		"an unchanged object": {func(p *ir.Policy, r *eval.Request) {
			p.Unchanged, r.Operation, r.OldObject = expr("object.a == oldObject.a"), ir.Update, object(`{a: [0]}`)
		}, `{a: [0]}`, ``},
		"lazy variables": {func(p *ir.Policy, _ *eval.Request) {
			p.Variables = []ir.Variable{{Name: "unused", Expr: *expr("object.x")}, {Name: "one", Expr: *expr("1")}, {Name: "two", Expr: *expr("variables.one + 1")}}
			p.Checks[0].Require = expr("variables.two < item")
		}, `{a: [2, 3]}`, `warn 0 false: 2`},
		"a variable that reads itself": {func(p *ir.Policy, _ *eval.Request) {
			p.Variables, p.Checks[0].Require = []ir.Variable{{Name: "v", Expr: *expr("!variables.v")}}, expr("variables.v")
		}, `{a: [1]}`, `warn 0 true: expression '!variables.v' failed: no such key: v`},
		"a deletion": {func(p *ir.Policy, r *eval.Request) {
			r.Operation, r.Object, r.OldObject = ir.Delete, nil, r.Object
			p.Operations, p.Match.LabelSelector = []ir.Operation{ir.Delete}, selector("keep")
			p.Checks[0] = ir.Check{On: p.On, Require: expr("object != null"), Message: value("kept")}
		}, `{metadata: {labels: {keep: x}}}`, `warn 0 false: kept`},
		"a scale": {func(p *ir.Policy, r *eval.Request) {
			p.Kinds, p.On, p.Checks[0].On = []ir.Kind{{Group: "apps", Kind: "Deployment", Resource: "deployments"}}, []string{ir.Scale}, []string{ir.Scale}
			r.Operation, r.Subresource = ir.Update, ir.Scale
			r.Kind, r.Resource = metav1.GroupVersionKind{Group: "autoscaling", Kind: "Scale"}, metav1.GroupVersionResource{Group: "apps", Resource: "deployments"}
		}, `{a: [0]}`, `warn 0 false: 0`},
	} {
		t.Run(name, func(t *testing.T) {
			policy, r := positive(), request(c.object, "")
			c.change(&policy, r)
			got := verdict(t, &ir.Program{Policies: []ir.Policy{policy}, Levels: ir.Levels{Default: ir.DenyLow}}, r)
			if !regexp.MustCompile("^" + c.want + "$").MatchString(got) {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestTheFirstOverrideGivesTheLevel(t *testing.T) {
	policy := positive()
	policy.Kinds = []ir.Kind{{Group: ir.Any, Kind: ir.Any}}
	program := &ir.Program{Policies: []ir.Policy{policy}, Levels: ir.Levels{Default: ir.DenyOff, Overrides: []ir.Override{
		{Namespaces: []ir.Glob{"dev-*"}, Level: ir.DenyLow}, {NamespaceSelector: selector("!sandbox"), Level: ir.DenyMedium},
	}}}
	for _, c := range []struct{ kind, namespace, metadata, want string }{
		{"Pod", "dev-1", "{}", "warn"},
		{"Pod", "shop", "{labels: {sandbox: x}}", "deny"},
		{"Node", "", "{}", "warn"},
		{"Namespace", "", "{name: shop}", "deny"},
		{"Namespace", "", "{name: shop, labels: {sandbox: x}}", "warn"},
	} {
		r := request("{a: [0], metadata: "+c.metadata+"}", "")
		r.Kind.Kind, r.Namespace = c.kind, c.namespace
		if got := verdict(t, program, r); !strings.HasPrefix(got, c.want) {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func TestAPolicyRunsOutOfCostWhereTheServerDoes(t *testing.T) {
	// The pattern costs 5 for each character, so the limit is at 200,000 of them.
	matches := fmt.Sprintf(`matches("^%s")`, strings.Repeat("-", 199))
	for name, c := range map[string]struct {
		items, length, checks int
		inVariable, runsOut   bool
	}{
		"one item within":                {1, 190_000, 1, false, false},
		"one item beyond":                {1, 210_000, 1, false, true},
		"all items within":               {100, 1900, 1, false, false},
		"all items beyond":               {100, 2100, 1, false, true},
		"a variable has its own limit":   {1, 190_000, 1, true, false},
		"all checks within":              {1, 190_000, 5, false, false},
		"all checks beyond, and doubled": {1, 190_000, 6, false, true},
	} {
		policy, r := positive(), request(`{}`, "")
		policy.Variables = []ir.Variable{{Name: "v", Expr: *expr("object.a[0]." + matches)}}
		policy.Checks[0].Require = expr(fmt.Sprintf("!item.%s && !(%t && variables.v)", matches, c.inVariable))
		policy.Checks = slices.Repeat(policy.Checks, c.checks)
		r.Object["a"] = slices.Repeat([]any{strings.Repeat("a", c.length)}, c.items)
		if got := verdict(t, &ir.Program{Policies: []ir.Policy{policy}}, r); strings.Contains(got, "cost limit") != c.runsOut || got != "" && !c.runsOut {
			t.Errorf("%s: got %.300q", name, got)
		}
	}
}
