// Package kyverno is what programs outside the compiler use of its Kyverno front end.
package kyverno

import (
	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/internal/frontend"
	"admitc.dev/admitc/compiler/internal/frontend/admissionpolicy"
	"admitc.dev/admitc/compiler/internal/frontend/kyverno"
	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/spec"
)

// Rule ties one of Kyverno's rules to its spec. Rule is empty for a policy that has no rules.
type Rule struct{ Policy, Rule, Name string }

// TranslateForTests replaces Kyverno's policies, and hand-written admission policies, by specs whose
// checks do not run where Kyverno reports a skip.
func TranslateForTests(set *spec.Set, target kube.Version) (rules []Rule, problems diag.List) {
	made := func(policy, rule, name string) { rules = append(rules, Rule{policy, rule, name}) }
	problems = frontend.Translate(set, target, nil, admissionpolicy.Frontend{Made: made}, kyverno.Frontend{Made: made, ForTests: true})
	return rules, problems
}
