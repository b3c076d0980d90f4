package check_test

import (
	"fmt"
	"strings"
	"testing"

	"admitc.dev/admitc/compiler/internal/check"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// summary writes steps as "[needs] [gate] op path [if condition]", one after another.
func summary(steps []ir.Step) string {
	var lines []string
	for _, step := range steps {
		words := []string{string(step.Needs), string(step.Gate)}
		if step.Stored != nil {
			words = append(words, "in-one-state")
		}
		for i, path := range step.Writes() {
			words = append(words, string(step.Edits[i].Op), path.String())
		}
		for _, condition := range step.When {
			words = append(words, "if", condition.Source)
		}
		lines = append(lines, strings.Join(strings.Fields(strings.Join(words, " ")), " "))
	}
	return strings.Join(lines, "; ")
}

func TestEachStepDoesOnUpdateWhatItsTargetAndReadsCallFor(t *testing.T) {
	const user = "{$cel: request.userInfo.username}"
	for _, c := range []struct{ kind, step, want string }{
		{"Service", `set: metadata.labels.a, value: b`, "Set metadata.labels.a"},
		{"Pod", `set: metadata.labels.a, value: b`, "Set metadata.labels.a"},
		{"Pod", `set: spec.hostname, value: b`, "Restore spec.hostname"},
		{"Pod", `default: spec.hostname, value: b`, "RestoreOmitted spec.hostname"},
		{"Pod", `image: "spec.containers[*].image", tag: v2`, "TargetChanged Rewrite spec.containers[*].image"},
		{"Pod", `add: metadata.finalizers, values: [example.org/a]`, ""},
		{"Pod", `add: spec.schedulingGates, values: [{name: a}]`, ""},
		{"Pod", `set: metadata.annotations.a, value: {$cel: object.metadata.name}`, "Restore metadata.annotations.a"},
		{"Pod", `remove: "spec.tolerations[*]", when: item.key == "a"`, `RemoveNew spec.tolerations[*] if item.key == "a"`},
		{"Pod", `add: "spec.containers[*].args", values: [{$cel: request.namespace}]`, "Restore spec.containers[*].args"},
		{"Service", `set: metadata.annotations.a, value: {$cel: object.metadata.name}`, "Set metadata.annotations.a"},
		{"Deployment", `set: pod.spec.hostname, value: b`, "TemplateChanged Set spec.template.spec.hostname"},
		{"Deployment", `set: pod.spec.hostname, value: b, onUpdate: Always`, "Set spec.template.spec.hostname"},
		{"Deployment", `set: spec.selector.matchLabels.a, value: b`, "Restore spec.selector.matchLabels.a"},
		{
			"Job", `set: pod.spec.nodeSelector.a, value: b`,
			"in-one-state Restore spec.template.spec.nodeSelector.a; TemplateChanged in-one-state Set spec.template.spec.nodeSelector.a",
		},
		{"ConfigMap", `set: data.a, value: b`, "in-one-state Set data.a; in-one-state Restore data.a"},
		{"Pod", `set: spec.hostname, value: ` + user, "Either Restore spec.hostname"},
		{
			"Service", `set: metadata.annotations.a, when: has(object.spec.type), value: ` + user,
			"Stored Restore metadata.annotations.a; OnlyNew Set metadata.annotations.a if has(object.spec.type)",
		},
		{
			"Service", `set: metadata.labels.a, value: b, when: has(object.spec.type) && request.operation == "CREATE"`,
			"Restore metadata.labels.a if has(object.spec.type)",
		},
	} {
		checked, found := checkText(t, fmt.Sprintf(
			"{apiVersion: admitc.dev/v1, kind: Mutation, metadata: {name: m}, spec: {match: {kinds: [%s]}, steps: [{%s}]}}", c.kind, c.step),
			check.Options{})
		if found.HasErrors() {
			t.Errorf("%s {%s}: %v", c.kind, c.step, found)
		} else if got := summary(checked.Mutations[0].Rules[0].Update); got != c.want {
			t.Errorf("%s {%s}:\n got %s\nwant %s", c.kind, c.step, got, c.want)
		}
	}
}
