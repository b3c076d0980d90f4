// Package lower turns a proved program into the Kubernetes objects that run it.
package lower

import (
	"errors"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"

	"admitc.dev/admitc/compiler"
	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/runtime/ir"
	"admitc.dev/admitc/lower/internal/alerts"
	"admitc.dev/admitc/lower/internal/audit"
	"admitc.dev/admitc/lower/internal/celgen"
	"admitc.dev/admitc/lower/internal/render"
	"admitc.dev/admitc/lower/internal/validating"
	"admitc.dev/admitc/lower/internal/webhook"
	"admitc.dev/admitc/lower/internal/workload"
)

// Header is the first line of each of Output.Files.
const Header = render.Header

// Output is what to apply to a cluster. The same program gives the same bytes.
type Output struct {
	manifests *render.Manifests
	bundle    []byte
	effective ir.Program
	native    int
}

// Lower returns nil if there are errors.
func Lower(program *compiler.Program) (*Output, diag.List) {
	native, diagnostics := lowerNative(program)

	native.left = webhook.SparingVitalKinds(native.left)
	effective := *program.IR()
	effective.Policies = webhook.SparingRuntime(effective.Policies, program.Settings().WebhookNamespace)
	own := workload.NewOwn(program.Settings().WebhookNamespace)
	job, found := audit.New(program, own)
	diagnostics = append(diagnostics, found...)
	judged := slices.DeleteFunc(slices.Clone(effective.Policies), isNative)
	served, found := webhook.Lower(program, native.left, judged, own)
	diagnostics = append(diagnostics, found...)

	// The API server runs its own policies before it calls any webhook.
	effective.Mutations = slices.Concat(native.mutations, native.left)
	effective = own.Admit(effective)

	inServer := effective
	inServer.Policies = slices.DeleteFunc(slices.Clone(effective.Policies), webhook.Judges)
	policies, errs := validating.Lower(&inServer, program.Settings().Fused)
	for _, err := range errs {
		name := celgen.OwnerOf(err)
		refusal := diagnostics.Errorf(diag.Unsupported, program.PolicyPos(name, -1), "policy %s cannot run in the API server: %v", name, err)
		refusal.Names, refusal.Fix = []string{name}, "split it into several policies, or shorten its params"
	}

	scheduled, found := job.Lower(&effective)
	if diagnostics = append(diagnostics, found...); scheduled != nil && served.Workload == nil {
		scheduled = append(workload.Namespace(program.Settings()), scheduled...)
	}
	alertRules, found := alerts.Lower(program)
	if diagnostics = append(diagnostics, found...); diagnostics.HasErrors() {
		return nil, diagnostics
	}

	var mutationNames, policyNames []string
	for _, mutation := range native.left {
		mutationNames = append(mutationNames, mutation.Name)
	}
	for _, policy := range judged {
		policyNames = append(policyNames, policy.Name)
	}
	groups := slices.Concat(
		byKind(render.Runtime, served.Workload), native.groups, byKind(render.Mutation, served.Configuration, mutationNames...),
		policies, byKind(render.Validation, served.Validation, policyNames...), byKind(render.Alerts, alertRules), byKind(render.Audit, scheduled))
	var manifests *render.Manifests
	err := errors.Join(skipUnmutated(native.groups, effective.Unmutated), markInstance(groups, program.Settings()), annotate(groups, &effective))
	if err == nil {
		manifests, err = render.Render(groups)
	}
	if err != nil {
		diagnostics.Errorf(diag.Unsupported, program.Settings().Environment.Name.Pos, "cannot write %v", err)
		return nil, diagnostics
	}
	return &Output{manifests: manifests, bundle: served.Bundle, effective: effective, native: len(native.mutations)}, diagnostics
}

func isNative(policy ir.Policy) bool { return !webhook.Judges(policy) }

// byKind names files after kinds, so that an object named by its digest stays in one.
func byKind(component render.Component, objects []runtime.Object, rules ...string) []render.Group {
	groups := make([]render.Group, len(objects))
	for i, object := range objects {
		name := strings.ToLower(object.GetObjectKind().GroupVersionKind().Kind)
		groups[i] = render.Group{Name: name, Component: component, Objects: objects[i : i+1], Rules: rules}
	}
	return groups
}

// Objects returns the objects in apply order. They are shared, and must not be changed.
func (o *Output) Objects() []runtime.Object { return o.manifests.Objects() }

// Stream returns the objects as one YAML stream, in apply order.
func (o *Output) Stream() []byte { return o.manifests.Stream() }

// Files returns the objects as a folder for kustomize, by slash-separated path.
func (o *Output) Files() map[string][]byte { return o.manifests.Files() }

// Bundle returns the webhook's bundle, with the mutations and policies that it is to run.
func (o *Output) Bundle() []byte { return o.bundle }

// NativeMutations counts the mutations that the API server runs, and the bundle therefore lacks.
func (o *Output) NativeMutations() int { return o.native }

// Effective returns the program as the cluster runs it. It differs from the proved
// one in what the webhook brings: the runtime's own objects are admitted, and its
// mutations leave out its namespace and the kinds that it is never sent.
func (o *Output) Effective() *ir.Program { return &o.effective }
