package compiler_test

import (
	"fmt"
	"strings"
	"testing"

	"admitc.dev/admitc/compiler"
	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/spec"
)

const (
	bothDialects = "{apiVersion: admitc.dev/v1, kind: Environment, metadata: {name: e}, spec: {kubernetes: v1.36, dialects: [Kyverno, AdmissionPolicy]}}\n---\n"
	kyvernoRule  = `apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: p}
spec:
  rules:
  - name: r
    match: {resources: {kinds: [Pod]}}
    %s
`
	mutatingPolicy = `apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicy
metadata: {name: p}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]
  mutations:
  - {patchType: JSONPatch, jsonPatch: {expression: '%s'}}
`
	// lastLine is where both of those end, after bothDialects.
	lastLine = 10
)

// inexact has rules without an exact translation, by a part of the reason.
var inexact = map[string]string{
	"reads the cluster":      fmt.Sprintf(kyvernoRule, `context: [{name: c, configMap: {name: a, namespace: b}}]`+"\n    validate: {deny: {}}"),
	"reads the clock":        fmt.Sprintf(kyvernoRule, `validate: {deny: {conditions: [{key: "{{ time_now() }}", operator: Equals, value: x}]}}`),
	"depends on the request": fmt.Sprintf(kyvernoRule, `validate: {pattern: {spec: {nodeName: "{{ request.namespace }}"}}}`),
	"asks a registry":        fmt.Sprintf(kyvernoRule, `verifyImages: [{image: "*"}]`),
	"changes stored objects": fmt.Sprintf(kyvernoRule, `mutate: {targets: [{kind: Secret}]}`),
	"first matching item":    fmt.Sprintf(kyvernoRule, `mutate: {patchStrategicMerge: {spec: {containers: [{(name): "*", +(workingDir): /}]}}}`),
	"by its position":        fmt.Sprintf(mutatingPolicy, `[JSONPatch{op: "add", path: "/spec/containers/0/workingDir", value: "/"}]`),
	"is absent":              fmt.Sprintf(mutatingPolicy, `[JSONPatch{op: "add", path: "/metadata/labels/a", value: "b"}]`),
	"as it was before": fmt.Sprintf(mutatingPolicy,
		`[JSONPatch{op: "add", path: "/spec/hostname", value: "a"}, JSONPatch{op: "add", path: "/spec/subdomain", value: object.spec.hostname}]`),
}

func compileDialects(text string) (*compiler.Program, diag.List) {
	return compiler.Compile([]spec.Source{{Name: "p.yaml", Content: []byte(bothDialects + text)}}, compiler.Options{})
}

func TestInexactRulesAreRefusedAtTheirLine(t *testing.T) {
	for reason, text := range inexact {
		program, problems := compileDialects(text)
		last := problems[max(len(problems)-1, 0):]
		if program != nil || last[0].Code != diag.Unsupported || last[0].Line != lastLine || !strings.Contains(last[0].Message, reason) {
			t.Errorf("want a refusal on line %d that says %q, got %v", lastLine, reason, problems)
		}
	}
}

func FuzzDialects(f *testing.F) {
	for _, text := range inexact {
		f.Add(text)
	}
	f.Add(fmt.Sprintf(kyvernoRule, `validate: {pattern: {spec: {=(volumes): [{X(hostPath): null, (name): "a* | 1-5"}]}}}`))
	f.Add(fmt.Sprintf(kyvernoRule, `mutate: {patchStrategicMerge: {spec: {containers: [{(name): "*", env: [{name: A, value: "{{ request.namespace }}"}]}]}}}`))
	f.Fuzz(func(t *testing.T, text string) {
		if program, problems := compileDialects(text); (program == nil) != problems.HasErrors() {
			t.Errorf("a program must come exactly without errors: %v", problems)
		}
	})
}
