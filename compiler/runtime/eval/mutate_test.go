package eval_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"admitc.dev/admitc/compiler/runtime/eval"
	"admitc.dev/admitc/compiler/runtime/ir"
)

func TestAMatchSelectsByScopeNameAndLabels(t *testing.T) {
	// Each object is called web and labelled app=web; the namespace shop is labelled env=prod.
	for _, c := range []struct {
		match ir.Match
		want  string
	}{
		{ir.Match{}, "Pod Namespace Node"},
		{ir.Match{Scope: ir.Cluster}, "Namespace Node"},
		{ir.Match{Names: []ir.Glob{"*e*"}, Scope: ir.Namespaced}, "Pod"},
		{ir.Match{Names: []ir.Glob{"we"}}, ""},
		{ir.Match{Namespaces: []ir.Glob{"shop"}}, "Pod"},
		{ir.Match{Namespaces: []ir.Glob{"web"}}, "Namespace"},
		{ir.Match{Namespaces: []ir.Glob{"*"}}, "Pod Namespace"},
		{ir.Match{Namespaces: []ir.Glob{"other"}, ClusterScopedToo: true}, "Node"},
		{ir.Match{ExcludeNamespaces: []ir.Glob{"*"}}, "Node"},
		{ir.Match{NamespaceSelector: selector("env=prod")}, "Pod"},
		{ir.Match{NamespaceSelector: selector("!env")}, "Namespace"},
		{ir.Match{LabelSelector: selector("app in (web),tier notin (db)")}, "Pod Namespace Node"},
		{ir.Match{LabelSelector: selector("tier"), When: expr("object.missing")}, ""},
		{ir.Match{When: expr("namespaceObject == null")}, "Namespace Node"},
	} {
		m := mutation("m", c.match, step(ir.Set, "seen", "true"))
		m.Rules[0].Kind = ir.Kind{Group: ir.Any, Kind: ir.Any}
		var got []string
		for _, where := range [][2]string{{"Pod", "shop"}, {"Namespace", "web"}, {"Node", ""}} {
			r := request(`{metadata: {generateName: web, labels: {app: web}}}`, "")
			r.Kind.Kind, r.Namespace = where[0], where[1]
			r.NamespaceObject = func(context.Context) (map[string]any, error) {
				return object(`{metadata: {labels: {env: prod}}}`), nil
			}
			if len(must(mutate(t, r, m)).Changed) > 0 {
				got = append(got, where[0])
			}
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%+v selects %v, want %s", c.match, got, c.want)
		}
	}
}

func TestAMatchIsJudgedOnceOnWhatEarlierMutationsLeft(t *testing.T) {
	expect(t, request(`{}`, ""), `{metadata: {labels: {}}, a: 1}`,
		mutation("first", ir.Match{Namespaces: []ir.Glob{"shop"}}, step(ir.Set, "metadata.labels.x", "z")),
		mutation("second", ir.Match{LabelSelector: selector("x=z")}, step(ir.Remove, "metadata.labels.x", ""), step(ir.Set, "a", "1")))
	expect(t, request(`{}`, ""), `{metadata: {labels: {x: z}}, a: 1}`,
		mutation("first", ir.Match{}, step(ir.Merge, "metadata.labels", "{x: z}")),
		mutation("second", ir.Match{LabelSelector: selector("x=z")}, step(ir.Set, "a", "1")))
}

func TestTheStoredLabelsAloneCanBringARuleIn(t *testing.T) {
	expect(t, request(`{}`, `{metadata: {labels: {x: z}}}`), `{a: 1}`,
		mutation("m", ir.Match{LabelSelector: selector("x=z")}, step(ir.Set, "a", "1", needs(ir.StoredMatches))))
}

func TestAStepRunsForTheMatchesItNeeds(t *testing.T) {
	m := mutation("m", ir.Match{When: expr("object.m"), WhenStored: expr("oldObject.m")},
		step(ir.Default, "ran[=new]", "new"), step(ir.Default, "ran[=stored]", "stored", needs(ir.StoredMatches)),
		step(ir.Default, "ran[=either]", "either", needs(ir.EitherMatches)), step(ir.Default, "ran[=only]", "only", needs(ir.OnlyNewMatch)))
	expect(t, request(`{m: true}`, `{m: true}`), `{m: true, ran: [new, stored, either]}`, m)
	expect(t, request(`{m: true}`, `{m: false}`), `{m: true, ran: [new, either, only]}`, m)
	expect(t, request(`{m: false}`, `{m: true}`), `{m: false, ran: [stored, either]}`, m)
	expect(t, request(`{m: false}`, `{m: false}`), `{m: false}`, m)
	expect(t, request(`{m: true}`, `{}`), `!mutation m: expression 'oldObject.m' failed`, m)

	steps := m.Rules[0].Update
	m.Rules[0].Update = steps[:1]
	expect(t, request(`{m: true}`, `{}`), `{m: true, ran: [new]}`, m)
	m.Rules[0].Update = steps[1:3]
	expect(t, request(`{}`, `{m: true}`), `{ran: [stored, either]}`, m)
}

func TestGatesLookAtTheBaseline(t *testing.T) {
	target := mutation("m", ir.Match{}, step(ir.Set, "named[*]|v", "set", gated(ir.TargetChanged)))
	expect(t, request(`{named: [{name: q, v: 3}, {name: p, v: 1}]}`, `{named: [{name: p, v: 1}, {name: q, v: 2}]}`),
		`{named: [{name: q, v: set}, {name: p, v: 1}]}`, target)

	// The first step brings back the stored value, which must not close the second one's gate.
	expect(t, request(`{a: edited}`, `{a: old}`), `{a: old, b: ran}`,
		mutation("first", ir.Match{}, step(ir.Set, "a", "old", gated(ir.TargetChanged))),
		mutation("second", ir.Match{}, step(ir.Set, "b", "ran", gated(ir.TargetChanged), func(s *ir.Step) { s.Target = at("a") })))

	template := mutation("m", ir.Match{LabelSelector: selector("!off")}, step(ir.Set, "template.v", "1", gated(ir.TemplateChanged)))
	expect(t, request(`{template: {}, other: 1}`, `{template: {}}`), `{template: {}, other: 1}`, template)
	expect(t, request(`{template: {w: 1}}`, `{template: {}}`), `{template: {w: 1, v: 1}}`, template)
	expect(t, request(`{template: {}}`, `{template: {}, metadata: {labels: {"off": x}}}`), `{template: {v: 1}}`, template)
	// What a later mutation restores is no change, and what it writes is one.
	expect(t, request(`{template: {}}`, `{template: {w: 1}}`), `{template: {w: 1}}`,
		template, mutation("later", ir.Match{}, step(ir.Restore, "template.w", "")))
	expect(t, request(`{template: {}}`, `{template: {}}`), `{template: {v: 1, w: 1}}`,
		template, mutation("later", ir.Match{}, step(ir.Set, "template.w", "1")))
}

func TestExceptionsExcuseObjectsAndItemsButNotByFailing(t *testing.T) {
	m := mutation("m", ir.Match{When: expr("object.a != null")}, step(ir.Set, "a[*]|v", "1", func(s *ir.Step) {
		s.Excuses = []ir.Excuse{{Exception: 1, Items: *expr("item.skip")}}
	}))
	m.Rules[0].Exceptions = []ir.Exception{
		{Match: ir.Match{When: expr("object.whole")}}, {Match: ir.Match{When: expr("object.items")}, ItemsOnly: true},
	}
	expect(t, request(`{whole: true}`, ""), `{whole: true}`, m)
	expect(t, request(`{a: [{skip: true}]}`, ""), `{a: [{skip: true, v: 1}]}`, m)
	expect(t, request(`{items: true, a: [{skip: true}, {}]}`, ""), `{items: true, a: [{skip: true}, {v: 1}]}`, m)
}

func TestAnUnreadableNamespaceIsNeverAbsorbed(t *testing.T) {
	r := request(`{}`, "")
	r.NamespaceObject = func(context.Context) (map[string]any, error) { return nil, errors.New("no answer") }
	m := mutation("m", ir.Match{}, step(ir.Set, "a", "1"))
	m.Rules[0].Exceptions = []ir.Exception{{Match: ir.Match{NamespaceSelector: selector("exempt")}}}
	expect(t, r, "!mutation m: reading namespace shop: no answer", m)
}

func TestRequestIsWhatAnAdmissionPolicySees(t *testing.T) {
	r := request(`{}`, "")
	r.User.Username, r.User.Groups = "ann", []string{"dev"}
	expect(t, r, `{a: [ann, dev, CREATE, Pod, shop, false, false, false, true]}`, mutation("m", ir.Match{}, step(ir.Set, "a",
		`$[request.userInfo.username, request.userInfo.groups[0], request.operation, request.requestKind.kind, request.namespace,
		  request.dryRun, dyn(has(request.name)), dyn(has(request.userInfo.extra)), dyn(oldObject == null)]`)))
}

func TestCostlyExpressionsAreStopped(t *testing.T) {
	list := func(n int) string { return "{a: [" + strings.Repeat("1,", n) + "]}" }
	const cubic = "$object.a.all(x, object.a.all(y, object.a.all(z, x + y + z > 0)))"
	expect(t, request(list(100), ""), "!cost limit exceeded", mutation("m", ir.Match{}, step(ir.Set, "b", cubic)))

	long := request(list(100), "")
	long.Object["text"] = strings.Repeat("x", 2_000_000)
	expect(t, long, "!together exceed the cost limit", mutation("m", ir.Match{}, step(ir.Set, "a[*]|", `$object.text.contains("y")`)))
}

func TestACancelledRequestStops(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	e := must(eval.New(&ir.Program{Mutations: []ir.Mutation{mutation("m", ir.Match{}, step(ir.Set, "a", "1"))}}))
	if _, err := e.Mutate(ctx, request(`{}`, "")); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func lookup(where, provider, key string, onFailure ir.LookupFailure) ir.Mutation {
	return mutation(provider, ir.Match{}, step(ir.Set, where, "", func(s *ir.Step) {
		s.Edits[0].Value.Lookup = &ir.Lookup{Provider: provider, Key: *expr(key), OnFailure: onFailure, Default: "fallback"}
	}))
}

func TestLookupsAreBatchedAndFetchedSideBySide(t *testing.T) {
	var bothAsked sync.WaitGroup
	bothAsked.Add(2)
	calls := make(chan string, 8)
	r := request(`{a: [q, p, q], b: r}`, "")
	r.Resolve = func(_ context.Context, provider string, keys []string) (map[string]eval.Answer, error) {
		if provider != "chained" {
			bothAsked.Done()
			bothAsked.Wait()
		}
		calls <- fmt.Sprint(provider, keys)
		answers := map[string]eval.Answer{}
		for _, key := range keys {
			answers[key] = eval.Answer{Value: key + "!"}
		}
		return answers, nil
	}
	expect(t, r, `{a: [q!, p!, q!], b: r, c: r!, d: r!!}`, lookup("a[*]|", "one", "item", ir.LookupFail),
		lookup("c", "two", "object.b", ir.LookupFail), lookup("d", "chained", "object.c", ir.LookupFail))
	got := []string{<-calls, <-calls, <-calls}
	if slices.Sort(got); len(calls) > 0 || !slices.Equal(got, []string{"chained[r!]", "one[p q]", "two[r]"}) {
		t.Errorf("the calls were %v and %d more", got, len(calls))
	}
}

func TestAFailedLookupFollowsItsPolicy(t *testing.T) {
	for policy, want := range map[ir.LookupFailure]string{
		ir.LookupFail: `!provider p gave no value for "bad"`, ir.LookupIgnore: `{a: [bad, found]}`, ir.LookupUseDefault: `{a: [fallback, found]}`,
	} {
		r := request(`{a: [bad, good]}`, "")
		r.Resolve = func(context.Context, string, []string) (map[string]eval.Answer, error) {
			return map[string]eval.Answer{"good": {Value: "found"}}, nil
		}
		expect(t, r, want, lookup("a[*]|", "p", "item", policy))
	}
}

func TestAStepAsksAtOnceForAllItWouldWriteAndWritesAllOrNothing(t *testing.T) {
	m := mutation("m", ir.Match{}, step(ir.Set, "constant", "1", func(s *ir.Step) {
		for _, name := range []string{"good", "bad", "present"} {
			edit := lookup(name, "p", `"`+name+`"`, ir.LookupIgnore).Rules[0].Create[0].Edits[0]
			edit.Op = ir.Default
			s.Edits = append(s.Edits, edit)
		}
	}))
	var calls [][]string
	r := request(`{present: x}`, "")
	r.Resolve = func(_ context.Context, _ string, keys []string) (map[string]eval.Answer, error) {
		calls = append(calls, keys)
		return map[string]eval.Answer{"good": {Value: "found"}}, nil
	}
	if expect(t, r, `{present: x}`, m); fmt.Sprint(calls) != "[[bad good]]" {
		t.Errorf("the calls were %v", calls)
	}
}

func TestTheTraceTellsWhatRanAndWhatChanged(t *testing.T) {
	var events []eval.Event
	r := request(`{a: 1}`, "")
	r.Trace = func(event eval.Event) { events = append(events, event) }
	must(mutate(t, r, mutation("not", ir.Match{When: expr("false")}, step(ir.Set, "a", "2")),
		mutation("m", ir.Match{}, step(ir.Set, "a", "1"), step(ir.Set, "b", "1", when("false")), step(ir.Set, "c", "1"))))
	if diff := cmp.Diff([]eval.Event{
		{Kind: eval.MutationSelected, Name: "not", Index: eval.Whole}, {Kind: eval.MutationSelected, Name: "m", Index: eval.Whole}, {Kind: eval.MutationMatched, Name: "m", Index: eval.Whole},
		{Kind: eval.StepRan, Name: "m", Index: 0}, {Kind: eval.StepRan, Name: "m", Index: 2}, {Kind: eval.StepChanged, Name: "m", Index: 2},
	}, events); diff != "" {
		t.Error(diff)
	}
}

func TestNamespacesAreReadOnlyIfARuleNeedsThem(t *testing.T) {
	for _, c := range []struct {
		match ir.Match
		want  bool
	}{
		{ir.Match{Namespaces: []ir.Glob{"a"}, When: expr(`request.name == "namespaceObject"`)}, false},
		{ir.Match{NamespaceSelector: selector("a")}, true},
		{ir.Match{When: expr("has(namespaceObject.metadata.labels)")}, true},
	} {
		e := must(eval.New(&ir.Program{Mutations: []ir.Mutation{mutation("m", c.match, step(ir.Set, "a", "1"))}}))
		if got := e.MutationsReadNamespaces(); got != c.want {
			t.Errorf("%+v: got %v", c.match, got)
		}
	}
}

// The same expression runs on the estimate for a small object, and metered for a large one.
func TestExpressionsMeanTheSameMeteredOrNot(t *testing.T) {
	const source = `$[
		dyn(object.m.map(k, k)), dyn(object.m.transformList(k, v, v)), dyn(object.m == {"c": 3, "b": 2, "a": 1}), dyn({"c": 3, "b": 2, "a": 1} == object.m),
		dyn(object.?x.or(object.m.?a).orValue(0)), dyn(optional.ofNonZeroValue(object.empty).hasValue()), dyn(type(object.m) == map),
		dyn("a1b22".findAll("[0-9]+")), dyn(quantity("1Gi").isGreaterThan(quantity("1G"))), dyn(1 < 1.5), dyn(object.m.a in [1.0]),
		dyn(timestamp("2020-01-01T23:00:00-05:00").getHours()), dyn("%s".format([object.m])), dyn([3, 1].sum()), dyn(sets.contains([1], [object.m.a]))]`
	for _, padding := range []int{0, 20 << 20} {
		r := request(`{m: {c: 3, a: 1, b: 2}, empty: {}}`, "")
		r.OldObject = map[string]any{"padding": strings.Repeat("x", padding)}
		e := must(eval.New(&ir.Program{Mutations: []ir.Mutation{mutation("m", ir.Match{}, step(ir.Set, "got", source))}}))
		want := parse(`[[a, b, c], [1, 2, 3], true, true, 1, false, true, ["1", "22"], true, true, true, 4, '{"a":1, "b":2, "c":3}', 4, true]`)
		if diff := cmp.Diff(want, must(e.Mutate(t.Context(), r)).Object["got"]); diff != "" {
			t.Errorf("with %d bytes more (-want +got):\n%s", padding, diff)
		}
	}
}
