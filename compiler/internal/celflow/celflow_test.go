package celflow_test

import (
	"slices"
	"strings"
	"testing"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/internal/celflow"
	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/runtime/celenv"
	"admitc.dev/admitc/compiler/runtime/ir"
)

func podScope() celflow.Scope {
	pod := celflow.Place{Root: ir.VarObject, Schema: kube.NewCatalog(kube.Newest).Lookup("", "", "Pod").Schema}
	return celflow.Scope{
		Names:     map[string]celflow.Shape{ir.VarObject: celflow.At(pod)},
		Variables: map[string]*celast.Node{"all": celast.Snippet(`object.spec.containers + object.spec.?initContainers.orValue([])`)},
	}
}

func TestReadsAreAsNarrowAsIsSafe(t *testing.T) {
	// A ? marks a read of presence or length alone.
	for text, want := range map[string]string{
		`object.metadata.labels["a/b"] == "c"`:                            `metadata.labels["a/b"]`,
		`object.metadata.?labels.orValue({})[?"a"].hasValue()`:            `metadata.labels.a?`,
		`"a" in object.metadata.labels && has(object.spec.os)`:            `metadata.labels.a? spec.os?`,
		`object.metadata.labels[object.kind] == "c"`:                      `kind metadata.labels`,
		`["a", "b"].all(k, k in object.metadata.labels)`:                  `metadata.labels.a? metadata.labels.b?`,
		`["a"].all(k, object.metadata.labels[k] == "c")`:                  `metadata.labels.a`,
		`["a"].all(k, [object.kind].all(k, k in object.metadata.labels))`: `kind metadata.labels`,
		`has(object.metadata.labels) && "a" in object.metadata.labels`:    `metadata.labels.a?`,
		`!has(object.metadata.labels) || !has(object.metadata.labels.a)`:  `metadata.labels.a?`,
		`!has(object.metadata.labels) || "a" in object.metadata.labels`:   `metadata.labels.a? metadata.labels?`,
		`object.metadata.labels.all(k, k != "a")`:                         `metadata.labels`,
		`size(object.metadata.labels) > object.spec.volumes.size()`:       `metadata.labels spec.volumes[*]?`,
		`"a" in object.metadata.finalizers`:                               `metadata.finalizers`,
		`object.spec.containers[0].image`:                                 `spec.containers[*].image spec.containers[*]?`,
		`object.spec.containers.filter(c, c.tty).map(c, c.name)`:          `spec.containers[*].name spec.containers[*].tty spec.containers[*]?`,
		`object.spec.containers.filter(c, c.tty)`:                         `spec.containers[*] spec.containers[*].tty spec.containers[*]?`,
		`object.spec.volumes.all(object, object.name != "a")`:             `spec.volumes[*].name spec.volumes[*]?`,
		`object.spec.volumes.all(i, v, i < 1 || has(v.nfs))`:              `spec.volumes[*].nfs? spec.volumes[*]?`,
		`[object.spec].map(s, s.hostname)[0]`:                             `spec.hostname`,
		`object.spec.?os.optMap(os, os.name).orValue("linux")`:            `spec.os.name spec.os.name? spec.os?`,
		`object.spec.?os.orValue({"name": "a"}).name`:                     `spec.os.name spec.os?`,
		`{"a": object.spec}.a.hostname`:                                   `spec`,
		`(object.spec.hostPID ? object.spec.os : object.metadata).name`:   `metadata.name spec.hostPID spec.os.name`,
		`variables.all.exists(c, c.tty)`:                                  `spec.containers[*].tty spec.containers[*]? spec.initContainers[*].tty spec.initContainers[*]?`,
	} {
		var got []string
		for _, read := range celflow.Analyze(celast.Snippet(text), podScope()).Reads {
			got = append(got, read.Path.String()+map[bool]string{true: "?"}[read.Shallow])
		}
		if slices.Sort(got); strings.Join(got, " ") != want {
			t.Errorf("%s\n reads %s\n  want %s", text, strings.Join(got, " "), want)
		}
	}
}

func compiled(t *testing.T, node *celast.Node) func(object map[string]any) (isTrue bool, err error) {
	t.Helper()
	checked, issues := celenv.ForTarget(int(kube.Oldest)).Compile(node.String())
	if issues.Err() != nil {
		t.Fatalf("%s: %v", node, issues.Err())
	}
	program, err := celenv.Runtime().Program(checked)
	if err != nil {
		t.Fatal(err)
	}
	return func(object map[string]any) (bool, error) {
		result, _, err := program.Eval(map[string]any{ir.VarObject: object, ir.VarOldObject: nil})
		return err == nil && result.Value() == true, err
	}
}

func TestAGuardedConditionIsFalseExactlyWhereItWasNotTrue(t *testing.T) {
	values := []any{nil, true, false, "a", "aaaa", "2", int64(2), []any{}, []any{"a"}, []any{map[string]any{"b": "a"}, "c"}, map[string]any{"b": "a"}}
	objects := []map[string]any{{}}
	for _, x := range values {
		objects = append(objects, map[string]any{"x": x})
		for _, y := range values {
			objects = append(objects, map[string]any{"x": x, "y": y})
		}
	}
	for text, wantTotal := range map[string]bool{
		`object.x`: true, `!object.x`: true, `object.x.b == "a"`: true, `!(object.x.b != "a" && object.y)`: true,
		`object.x ? object.y > 1 : object.y.startsWith("a")`: true, `"a" in object.x || has(object.y.b)`: true,
		`object.x.exists(i, i.b == "a")`: true, `!object.x.all(i, i.b == "c")`: true, `size(object.x) < 2`: true,
		`object.?z.orValue(object.y).matches("^a")`: true, `oldObject.x == object.x`: true,
		`quantity(object.x).isLessThan(quantity("3"))`: true, `size(object.x) < object.y`: true, `object.x ? object.y.b == "a" : true`: true,
		`object.x.all(k, object.x[k].startsWith("a"))`: false, `object.x.all(k, object.y.all(k, object.x[k] == "a"))`: false,
		`object.x == object.y`: true, `int(object.x) > 1`: false, `object.x.matches(object.y)`: false, `object.x[object.y] == "a"`: false,
	} {
		original := celast.Snippet(text)
		guarded, total := celflow.Holds(original, celflow.Scope{Names: map[string]celflow.Shape{}})
		if total != wantTotal {
			t.Errorf("%s: total = %v", text, total)
		}
		surely := celflow.Surely(original, 3)
		isTrue, holds, surelyHolds := compiled(t, original), compiled(t, guarded), compiled(t, surely)
		for _, object := range objects {
			want, _ := isTrue(object)
			if got, err := surelyHolds(object); err != nil || got && !want {
				t.Errorf("%s on %v is %v, but\n%s is %v, %v", text, object, want, surely, got, err)
			}
			if got, err := holds(object); got != want || (total && err != nil) {
				t.Errorf("%s on %v is %v, but\n%s is %v, %v", text, object, want, guarded, got, err)
			}
		}
	}
}

func TestSurelyGivesUpOnlyOnWhatItCannotBound(t *testing.T) {
	object := map[string]any{"metadata": map[string]any{"name": "long", "labels": map[string]any{"a": "b"}}, "spec": map[string]any{"containers": nil}}
	for text, want := range map[string]bool{
		`object.metadata.labels.all(k, object.metadata.labels[k].startsWith("b"))`: true,
		`object.metadata.name == "long" || int(object.metadata.name) > 1`:          true,
		`object.metadata.name.startsWith("l")`:                                     false,
		`size(object.spec.containers) == 0`:                                        false,
	} {
		surely := celflow.Surely(celast.Snippet(text), 3, podScope())
		if got, err := compiled(t, surely)(object); got != want || err != nil {
			t.Errorf("%s becomes %s, which is %v, %v", text, surely, got, err)
		}
	}
}
