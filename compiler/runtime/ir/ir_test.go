package ir_test

import (
	"encoding/json"
	"slices"
	"testing"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/runtime/ir"
)

func where(field string, value ir.Value) ir.Segment {
	return ir.Segment{Items: &ir.Items{Where: []ir.Key{{KeyField: ir.KeyField{Field: []string{field}}, Value: value}}}}
}

func computed(source string) ir.Value { return ir.Value{Expr: &ir.Expr{Source: source}} }

var (
	everyItem = ir.Segment{Items: &ir.Items{}}
	env       = ir.Fields("env")
)

func TestPathsOverlapUnlessTheyAreSureToDiffer(t *testing.T) {
	a, b := where("name", ir.Value{Const: "a"}), where("name", ir.Value{Const: "b"})
	storedAsA := where("name", ir.Value{Const: "b"})
	storedAsA.Items.Where[0].Stored = &ir.Value{Const: "a"}
	for _, test := range []struct {
		p, q    ir.Path
		overlap bool
	}{
		{ir.Fields("a"), ir.Fields("a", "b"), true},
		{ir.Fields("a", "b"), ir.Fields("a", "c"), false},
		{env.Join(a), env.Join(b), false},
		{env.Join(a), env.Join(everyItem), true},
		{env.Join(a), env.Join(storedAsA), true},
		{env.Join(a), env.Join(where("name", computed("request.name"))), true},
		{env.Join(a), env.Join(where("value", ir.Value{Const: "b"})), true},
		{env.Join(a), ir.Fields("env", "a"), true},
		{env.Join(where("port", ir.Value{Const: int64(1)})), env.Join(where("port", ir.Value{Const: 1.0})), true},
	} {
		if test.p.Overlaps(test.q) != test.overlap || test.q.Overlaps(test.p) != test.overlap {
			t.Errorf("%s and %s: want %t", test.p, test.q, test.overlap)
		}
	}
}

func TestAPathIsWrittenAsInASpec(t *testing.T) {
	for want, path := range map[string]ir.Path{
		`metadata.labels["a.io/b"]`: ir.Fields("metadata", "labels", "a.io/b"),
		`env[*].name`:               env.Join(everyItem, ir.Segment{Field: "name"}),
		`env[name=A]`:               env.Join(where("name", ir.Value{Const: "A"})),
		`env[name="a b"]`:           env.Join(where("name", ir.Value{Const: "a b"})),
		`env[port=80]`:              env.Join(where("port", ir.Value{Const: int64(80)})),
		`env[name=…]`:               env.Join(where("name", computed("request.name"))),
	} {
		if got := path.String(); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestAStepListsEveryExpressionThatItEvaluates(t *testing.T) {
	step := ir.Step{
		Stored: &ir.Expr{Source: "stored"}, When: []ir.Expr{{Source: "when"}}, Excuses: []ir.Excuse{{Items: ir.Expr{Source: "excuse"}}},
		Edits: []ir.Edit{{Path: env.Join(where("name", computed("key"))), Value: ir.Value{Map: map[string]ir.Value{
			"list": {List: []ir.Value{computed("part"), {Const: "constant"}}}, "asked": {Lookup: &ir.Lookup{Key: ir.Expr{Source: "lookup"}}},
		}}}},
	}
	var got []string
	for _, expr := range step.Exprs() {
		got = append(got, expr.Source)
	}
	if slices.Sort(got); !slices.Equal(got, []string{"excuse", "key", "lookup", "part", "stored", "when"}) {
		t.Errorf("got %v", got)
	}
}

func TestEqualIgnoresTheTypeOfANumberAndCloneSharesNothing(t *testing.T) {
	original := map[string]any{"list": []any{map[string]any{"n": int64(1)}}}
	cloned := ir.Clone(original)
	item := cloned["list"].([]any)[0].(map[string]any)
	if item["n"] = 1.0; !ir.Equal(original, cloned) {
		t.Error("1 and 1.0 differ")
	}
	if item["n"] = "1"; ir.Equal(original, cloned) {
		t.Error("a change of the clone reached the original, or 1 equals its text")
	}
}

func TestGlobsHaveAStarAtEitherEnd(t *testing.T) {
	for glob, want := range map[ir.Glob][]string{
		"ab": {"ab"}, "ab*": {"ab", "abc"}, "*ab": {"ab", "cab"}, "*ab*": {"ab", "abc", "cab", "cabc"}, "a*b": {},
	} {
		got := slices.DeleteFunc([]string{"ab", "abc", "cab", "cabc", "acb"}, func(name string) bool { return !glob.Matches(name) })
		if !slices.Equal(got, want) {
			t.Errorf("%s matches %v, want %v", glob, got, want)
		}
	}
}

func TestALevelDeniesTheGraverSeverities(t *testing.T) {
	for level, want := range map[ir.DenyLevel][]ir.Action{
		ir.DenyOff: {ir.Warn, ir.Warn, ir.Warn}, ir.DenyLow: {ir.Warn, ir.Warn, ir.Deny},
		ir.DenyMedium: {ir.Warn, ir.Deny, ir.Deny}, ir.DenyHigh: {ir.Deny, ir.Deny, ir.Deny},
	} {
		if got := []ir.Action{level.Action(ir.Low), level.Action(ir.Medium), level.Action(ir.High)}; !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", level, got, want)
		}
	}
}

func TestAnExprKeepsItsTreeAndABundleOnlyItsText(t *testing.T) {
	tree := celast.Snippet(`object.a  ==  'b'`)
	made, read := ir.NewExpr(tree), new(ir.Expr)
	stored, err := json.Marshal(made)
	if err != nil || string(stored) != `{"cel":"object.a == \"b\""}` || made.Tree() != tree {
		t.Fatalf("got %s, %v", stored, err)
	}
	if err := json.Unmarshal(stored, read); err != nil || read.Tree().String() != made.Source {
		t.Errorf("got %v, %v", read.Tree(), err)
	}
	if broken := (&ir.Expr{Source: "1 +"}).Tree(); broken != nil {
		t.Errorf("got %v", broken)
	}
}
