package prove_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"admitc.dev/admitc/compiler/runtime/eval"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// An UPDATE that a policy lets through without judging it must have the verdict of the stored object.
func TestExistingAllowKeepsTheVerdict(t *testing.T) {
	defaultFlags(t, map[string]string{"rapid.seed": "1", "rapid.checks": "600", "rapid.nofailfile": "true"})
	spared := 0
	rapid.Check(t, func(t *rapid.T) {
		set := specSets.Draw(t, "themes")
		d := dice{t, rand.New(rand.NewPCG(set.seed, 4))}
		conditions := slices.Concat(set.themes[0].conditions, set.themes[1].conditions, labelTheme.conditions)
		if set.kind == "Pod" || set.kind == "Deployment" {
			conditions = append(conditions, `pod.spec.?initContainers.orValue([]) == []`, `size(pod.spec.containers) \x3e 1`,
				`containers.all(c, !has(c.securityContext.runAsUser))`, `!has(pod.spec.nodeSelector.p)`, `"p" in pod.spec.nodeSelector`)
		}
		condition := func() string { return d.choose(pick(d, conditions)) }
		set.text = fmt.Sprintf("{apiVersion: admitc.dev/v1, kind: Policy, metadata: {name: p}, spec: {severity: HIGH, untyped: %t, "+
			"match: {kinds: [%s]%s}, checks: [{require: '%s %s %s', message: m}]}}\n",
			d.below(4) == 0, set.kind, pick(d, []string{"", ", when: '" + condition() + "'"}), condition(), pick(d, []string{"&&", "||"}), condition())
		checked, problems := set.check()
		if problems.HasErrors() {
			t.Fatalf("%s%v", set.text, problems)
		}
		kind := set.facts(checked)
		evaluator, err := eval.New(&ir.Program{Policies: []ir.Policy{checked.Policies[0].Policy}, Levels: checked.Levels})
		if err != nil {
			t.Fatal(err)
		}
		violates := func(r request, o, old object) bool {
			r.Old = old
			return len(evaluator.Validate(context.Background(), r.admission(kind, o))) > 0
		}
		for _, r := range filter(set.requests(kind, 64), func(r request) bool { return r.Old != nil && r.Subresource == "" }) {
			// Winding down passes by a rule of its own.
			if violates(r, r.Object, nil) && !violates(r, r.Object, r.Old) && !strings.Contains(text(r.Old), "finalizers") {
				if spared++; !violates(r, r.Old, nil) {
					t.Fatalf("%slets a violation in: %s", set.text, text(r))
				}
			}
		}
	})
	if !t.Failed() && spared < 100 {
		t.Errorf("only %d violating UPDATEs were let through", spared)
	}
}
