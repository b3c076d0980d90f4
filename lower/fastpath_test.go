package lower_test

import (
	"slices"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admissionregistration/v1"

	"admitc.dev/admitc/compiler/runtime/celenv"
)

func TestTheFastPathSparesOnlyWhatSurelyPassesAndNeverFails(t *testing.T) {
	type object = map[string]any
	pod := func(containers ...any) object {
		return object{"metadata": object{"name": "a"}, "spec": object{"containers": containers}}
	}
	good, bad := object{"image": "a:1", "args": []any{"-v"}}, object{"image": "a:latest"}
	output := build(t, "validationLayout: Fused",
		policy("pinned", "HIGH", "Pod", `forEach: "containers[*]", require: '!item.image.matches(":latest$")', message: m`),
		policy("quiet", "HIGH", "Pod", `forEach: "containers[*].args[*]", require: 'item != "--debug"', message: m`),
		policy("sized", "LOW", "Pod", `require: 'int(object.metadata.name) > 1', message: m`))
	policies := all[*admissionv1.ValidatingAdmissionPolicy](output)
	expect(t, "conditions, with and without an unknown failure", []int{len(policies[0].Spec.MatchConditions), len(policies[1].Spec.MatchConditions)}, []int{1, 0})
	source := policies[0].Spec.MatchConditions[0].Expression
	expect(t, "loops over the containers", strings.Count(source, "containers.all("), 1)
	checked, issues := celenv.ForTarget(30).Compile(source)
	if issues.Err() != nil {
		t.Fatal(issues.Err())
	}
	program, err := celenv.Runtime().Program(checked)
	if err != nil {
		t.Fatal(err)
	}
	for name, test := range map[string]struct {
		object, old any
		subresource string
		spared      bool
	}{
		"a compliant Pod":               {object: pod(good, good), spared: true},
		"an offender":                   {object: pod(good, bad)},
		"a check that would fail":       {object: pod(object{})},
		"an offender that is as it was": {object: pod(bad), old: pod(bad), spared: true},
		"an offender that changes":      {object: pod(bad, good), old: pod(bad)},
		"a subresource":                 {object: pod(good), old: pod(good), subresource: "ephemeralcontainers"},
		"a string beyond the budget":    {object: pod(object{"image": strings.Repeat("a", 6<<20)})},
		"a list beyond the budget":      {object: pod(object{"image": "a:1", "args": slices.Repeat([]any{"-v"}, 300_000)})},
	} {
		request := object{"operation": "CREATE", "subResource": test.subresource}
		if test.old != nil {
			request["operation"] = "UPDATE"
		}
		matches, _, err := program.Eval(object{"object": test.object, "oldObject": test.old, "request": request})
		if err != nil || matches.Value() == test.spared {
			t.Errorf("%s: the condition gives %v, %v", name, matches, err)
		}
	}
}
