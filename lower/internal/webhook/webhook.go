// Package webhook lowers rules to the runtime: a bundle, the workload that
// serves it, and the configuration that sends requests there.
package webhook

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"admitc.dev/admitc/compiler"
	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/runtime/bundle"
	"admitc.dev/admitc/compiler/runtime/eval"
	"admitc.dev/admitc/compiler/runtime/ir"
	"admitc.dev/admitc/compiler/spec"
	"admitc.dev/admitc/lower/internal/workload"
)

// baseName is that of every object which there is just one of, without the instance.
const baseName = "admitc-webhook"

// deployment is what the objects are made from.
type deployment struct {
	spec.Webhook
	settings        compiler.Settings
	name, namespace string
	program         *ir.Program
	// pos is where to report what concerns the runtime as a whole.
	pos   diag.Pos
	posOf func(mutation string) diag.Pos
	found diag.List
}

// Runtime is all that the webhook back end emits.
type Runtime struct {
	Workload []runtime.Object
	// Configuration brings requests to the mutations, and Validation to the policies.
	Configuration, Validation []runtime.Object
	Bundle                    []byte
}

// Lower returns the runtime for some of a program's mutations and policies. Without
// any there is only an empty bundle. It adds the workload to own.
func Lower(program *compiler.Program, mutations []ir.Mutation, policies []ir.Policy, own *workload.Own) (Runtime, diag.List) {
	settings := program.Settings()
	d := &deployment{
		Webhook:   settings.Environment.Webhook,
		settings:  settings,
		name:      settings.Named(baseName),
		namespace: settings.WebhookNamespace,
		program:   &ir.Program{Mutations: mutations, Providers: usedProviders(program.IR().Providers, mutations)},
		posOf:     func(mutation string) diag.Pos { return program.MutationPos(mutation, eval.Whole) },
	}
	d.program.RecordMutations = program.IR().RecordMutations && len(mutations) > 0
	d.pos = cmp.Or(d.Pos, settings.Environment.Name.Pos)
	if len(mutations) > 0 {
		d.pos = cmp.Or(d.pos, d.posOf(mutations[0].Name))
	}
	if len(policies) > 0 {
		d.program.Policies, d.program.Levels = policies, program.IR().Levels
		d.pos = cmp.Or(d.pos, program.PolicyPos(policies[0].Name, eval.Whole))
	}
	if d.found = d.Check(); d.found.HasErrors() {
		return Runtime{}, d.found
	}
	encoded, err := bundle.Encode(d.program)
	if err != nil {
		d.found.Errorf(diag.Unsupported, d.pos, "%v", err)
	} else if len(encoded) > bundle.MaxSize {
		d.found.Errorf(diag.Unsupported, d.pos, "the bundle has %d MiB, and the runtime reads up to %d", len(encoded)>>20, bundle.MaxSize>>20)
	}
	result := Runtime{Bundle: encoded}
	d.requireOneVersion(program)
	if hooks := d.hooks(); len(hooks)+len(policies) > 0 && !d.found.HasErrors() {
		if err := d.complete(&result, own, hooks, program.IR().Unmutated); err != nil {
			d.found.Errorf(diag.Unsupported, d.pos, "%v", err)
		}
	}
	return result, d.found
}

// complete adds the objects that bring requests to the bundle.
func (d *deployment) complete(result *Runtime, own *workload.Own, hooks []*hook, unmutated []ir.Exception) error {
	if !d.URL.Given() {
		result.Workload = d.workload(result.Bundle)
	}
	if err := own.Add(result.Workload); err != nil {
		return err
	}
	if len(d.program.Policies) > 0 {
		validation, err := d.validation(own)
		if result.Validation = []runtime.Object{validation}; err != nil || len(hooks) == 0 {
			return err
		}
	}
	admitting := own.Admit(ir.Program{Mutations: d.program.Mutations, Unmutated: unmutated})
	configuration, err := d.configuration(hooks, admitting.Unmutated)
	result.Configuration = []runtime.Object{configuration}
	return err
}

func usedProviders(providers []ir.Provider, mutations []ir.Mutation) []ir.Provider {
	if len(providers) == 0 {
		return nil
	}
	used := map[string]bool{}
	for _, mutation := range mutations {
		for _, rule := range mutation.Rules {
			for _, step := range slices.Concat(rule.Create, rule.Update) {
				for _, edit := range step.Edits {
					edit.Value.Walk(func(part ir.Value) {
						if part.Lookup != nil {
							used[part.Lookup.Provider] = true
						}
					})
				}
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(providers), func(provider ir.Provider) bool { return !used[provider.Name] })
}

// workload returns all that runs in the cluster, in the order to apply it.
func (d *deployment) workload(encoded []byte) []runtime.Object {
	evaluator, err := eval.New(d.program)
	if err != nil {
		d.found.Errorf(diag.Unsupported, d.pos, "the runtime could not load the bundle: %v", err)
		return nil
	}
	rights := workload.Rights{}
	if evaluator.ReadsNamespaces() {
		rights.Add("", []string{"namespaces"}, "get", "list", "watch")
	}
	if d.program.Uses(ir.VarAuthorizer) {
		rights.Add("authorization.k8s.io", []string{"subjectaccessreviews"}, "create")
	}
	rights.AddInventory(d.program, "list", "watch")
	file, err := workload.NewFile(d.meta(d.settings.Named("admitc-bundle")), "bundle.json", encoded, bundle.Digest(encoded))
	if err != nil {
		d.found.Errorf(diag.Unsupported, d.pos, "the bundle %v", err).Fix = "shorten the largest values or params, or run the webhook elsewhere with webhook.url"
	}
	return slices.Concat(
		workload.Namespace(d.settings),
		rights.Identity(d.meta(d.name)),
		d.certificates(),
		[]runtime.Object{file.ConfigMap, d.service(), d.deployment(file, len(rights) > 0), d.disruptionBudget()},
		d.autoscaler(),
	)
}

func (d *deployment) meta(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Name: name, Namespace: d.namespace}
}

func typeMeta(apiVersion, kind string) metav1.TypeMeta {
	return metav1.TypeMeta{APIVersion: apiVersion, Kind: kind}
}
