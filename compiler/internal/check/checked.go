// Package check turns specs into IR: it resolves kinds and paths against the
// schemas, compiles CEL, and works out what each step does on UPDATE.
package check

import (
	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/runtime/ir"
	"admitc.dev/admitc/compiler/spec"
)

// Checked is a set of specs that are each sound alone. Nothing is known yet of
// how they act together.
type Checked struct {
	// Mutations are sorted by name, and Policies too.
	Mutations []Mutation
	Policies  []Policy
	Unmutated []ir.Exception
	Levels    ir.Levels
	Providers []ir.Provider
	Settings  Settings
	Catalog   *kube.Catalog
	// SkipLint is that of the Options.
	SkipLint bool
}

// Mutation is IR with what only the compiler needs.
type Mutation struct {
	ir.Mutation
	Origin
	// After names enabled mutations only. It may have a cycle.
	After []spec.Text
	// Kinds has the facts for each of Rules.
	Kinds []*kube.Kind
}

// Policy is IR with its position.
type Policy struct {
	ir.Policy
	Origin
}

// Origin is where a spec was written.
type Origin struct {
	Pos diag.Pos
	// Parts has the position of each step or check, by its Index.
	Parts []diag.Pos
}

// Backend is what runs the mutations.
type Backend string

// The back ends. Auto is Native, but for the mutations that need the webhook.
const (
	Auto    Backend = "Auto"
	Webhook Backend = "Webhook"
	Native  Backend = "Native"
)

// Settings is the chosen Environment, with its defaults.
type Settings struct {
	Environment spec.Environment
	Kubernetes  kube.Version
	// Instance is empty, or leads every emitted name.
	Instance string
	// Backend is Auto only where the target serves MutatingAdmissionPolicies.
	// Under Webhook, every rule's match excludes WebhookNamespace.
	Backend Backend
	// MutatingPolicyVersion is the version of that API to emit.
	MutatingPolicyVersion string
	WebhookNamespace      string
	// ExcludeNamespaces are part of every match already.
	ExcludeNamespaces []ir.Glob
	Fused             bool
}

// PartPos returns the position of a step or check, or of the spec's name if it has none of that index.
func (o Origin) PartPos(index int) diag.Pos {
	if index < 0 || index >= len(o.Parts) {
		return o.Pos
	}
	return o.Parts[index]
}
