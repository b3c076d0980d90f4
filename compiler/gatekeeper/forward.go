// Package gatekeeper is what programs outside the compiler use of its Gatekeeper
// front end: translating, importing, and reading gator's suites.
package gatekeeper

import (
	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/internal/frontend"
	"admitc.dev/admitc/compiler/internal/frontend/gatekeeper"
	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/spec"
)

// Translate replaces Gatekeeper's documents in the set by the specs that they amount to.
func Translate(set *spec.Set, target kube.Version, environment *spec.Environment) diag.List {
	return frontend.Translate(set, target, environment, gatekeeper.Frontend{})
}

// TranslateForSuite is Translate for the template and constraint of a SuiteTest.
func TranslateForSuite(set *spec.Set, target kube.Version) diag.List {
	return frontend.Translate(set, target, nil, gatekeeper.Frontend{ForSuite: true})
}

// Import rewrites Gatekeeper's documents in the set as a YAML stream of admitc's own kinds.
func Import(set *spec.Set, target kube.Version) ([]byte, diag.List) {
	return gatekeeper.Import(set, target)
}
