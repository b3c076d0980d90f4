package spec_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"admitc.dev/admitc/compiler/spec"
)

func TestAnEnvironmentMergesMapsAndReplacesTheRest(t *testing.T) {
	set := mustLoad(t, own("Environment", "a-child", `  extends: base
  excludeNamespaces: []
  webhook: {decisionLog: false, replicas: 3}
  alerts: {labels: {b: child}}
  policies: {p: {params: {limits: {cpu: 2}, list: [c]}}, q: null}
  kubernetes: null
---`)+own("Environment", "base", `  denyLevel: HIGH
  kubernetes: v1.34
  excludeNamespaces: [x]
  webhook: {image: i, decisionLog: true, replicas: 1}
  alerts: {namespace: monitoring, labels: {a: base, b: base}}
  policies: {p: {severity: LOW, params: {limits: {cpu: 1, memory: 1}, list: [a, b]}}, q: {enabled: false}}`))
	describe := func(e spec.Environment) []any {
		params, _ := e.Policies["p"].Params.Plain()
		return []any{
			e.Name.Value, e.DenyLevel.Value, e.Kubernetes.Value, len(e.ExcludeNamespaces), e.Webhook.Image.Value, e.Webhook.DecisionLog, *e.Webhook.Replicas,
			e.Alerts.Namespace.Value, e.Alerts.Labels["a"].Value, e.Alerts.Labels["b"].Value, len(e.Policies), e.Policies["p"].Severity.Value, params,
		}
	}
	params := func(cpu int64, list ...any) map[string]any {
		return map[string]any{"limits": map[string]any{"cpu": cpu, "memory": int64(1)}, "list": list}
	}
	for i, want := range [][]any{
		{"a-child", "HIGH", "", 0, "i", false, 3, "monitoring", "base", "child", 1, "LOW", params(2, "c")},
		{"base", "HIGH", "v1.34", 1, "i", true, 1, "monitoring", "base", "base", 2, "LOW", params(1, "a", "b")},
	} {
		if diff := cmp.Diff(want, describe(set.Environments[i])); diff != "" {
			t.Error(diff)
		}
	}
	if inherited := set.Environments[0].DenyLevel.Pos; inherited != set.Environments[1].DenyLevel.Pos {
		t.Errorf("an inherited setting is at %v, not where it was written", inherited)
	}
}

func TestAnEnvironmentWithABadAncestorIsBroken(t *testing.T) {
	for parent, want := range map[string]string{
		"  extends: child": "extends forms a cycle: base → child → base",
		"  extends: base":  "extends forms a cycle: base → base",
		"  extends: chld":  `there is no Environment "chld"; did you mean "child"?`,
		"  denyLevel: 7":   "denyLevel must be one of",
	} {
		set, problems := load(own("Environment", "child", "  extends: base\n---") + own("Environment", "base", parent))
		if len(problems) == 0 || !strings.Contains(problems[0].Message, want) || len(set.Environments) > 0 || !set.IsBroken("Environment", "child") {
			t.Errorf("%s: got %v and %+v", parent, problems, set.Broken)
		}
	}
}
