package lower_test

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"admitc.dev/admitc/compiler"
	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/spec"
	"admitc.dev/admitc/lower"
)

const native = "kubernetes: v1.36"

func document(kind, name, body string) string {
	return fmt.Sprintf("---\n{apiVersion: admitc.dev/v1, kind: %s, metadata: {name: %s}, spec: {%s}}\n", kind, name, body)
}

func mutation(name, kind string, steps ...string) string {
	return document("Mutation", name, "match: {kinds: ["+kind+"]}, steps: [{"+strings.Join(steps, "}, {")+"}]")
}

func policy(name, severity, kind, check string) string {
	return document("Policy", name, "severity: "+severity+", match: {kinds: ["+kind+"]}, checks: [{"+check+"}]")
}

const hasLabels = "require: has(object.metadata.labels), message: no labels"

func compile(t testing.TB, environment string, specs ...string) *compiler.Program {
	t.Helper()
	text := document("Environment", "test", environment) + strings.Join(specs, "")
	program, diagnostics := compiler.Compile([]spec.Source{{Name: "specs.yaml", Content: []byte(text)}}, compiler.Options{})
	if program == nil {
		t.Fatalf("refused: %v", diagnostics)
	}
	return program
}

func build(t testing.TB, environment string, specs ...string) *lower.Output {
	t.Helper()
	output, diagnostics := lower.Lower(compile(t, environment, specs...))
	if output == nil {
		t.Fatalf("not lowered: %v", diagnostics)
	}
	return output
}

func all[T runtime.Object](output *lower.Output) []T {
	var found []T
	for _, object := range output.Objects() {
		if typed, ok := object.(T); ok {
			found = append(found, typed)
		}
	}
	return found
}

func names[T runtime.Object](t *testing.T, objects []T) []string {
	t.Helper()
	var found []string
	for _, object := range objects {
		metadata, err := meta.Accessor(object)
		if err != nil {
			t.Fatal(err)
		}
		found = append(found, metadata.GetName())
	}
	return found
}

func expect[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func TestTheStreamIsInApplyOrder(t *testing.T) {
	output := build(t, native+", webhook: {image: example.org/w:1}",
		mutation("label", "Pod", "set: metadata.labels.a, value: b"),
		mutation("huge", "Job", "set: spec.activeDeadlineSeconds, value: 9007199254740993"),
		policy("labelled", "HIGH", "Pod", hasLabels))
	var waves []string
	for text := range strings.SplitSeq(string(output.Stream()), "\n---\n") {
		var object admissionv1.ValidatingAdmissionPolicyBinding // any kind has these fields
		if err := yaml.Unmarshal([]byte(text), &object); err != nil {
			t.Fatal(err)
		}
		if object.Kind != "Namespace" { // which is never pruned
			expect(t, object.Name, object.Annotations["argocd.argoproj.io/sync-options"], "PruneLast=true")
		}
		if object.Labels["app.kubernetes.io/component"] == "runtime" {
			object.Kind = "runtime"
		}
		waves = append(waves, object.Annotations["argocd.argoproj.io/sync-wave"]+" "+object.Kind)
		expect(t, object.Name, object.Annotations["kustomize.toolkit.fluxcd.io/substitute"], "disabled")
	}
	expect(t, "waves", slices.Compact(waves), []string{
		"-6 runtime", "-5 runtime", "-4 MutatingAdmissionPolicy", "-4 MutatingWebhookConfiguration", "-3 MutatingAdmissionPolicyBinding",
		"-2 ValidatingAdmissionPolicy", "-1 ValidatingAdmissionPolicyBinding",
	})
}

// In Argo CD a Degraded resource fails its wave, and one that is never pruned keeps the Application OutOfSync.
func TestNoWaveWaitsForWhatOnlyALaterOneBrings(t *testing.T) {
	output := build(t, "webhook: {image: example.org/w:1, autoscaling: {maxReplicas: 3}}, audit: {schedule: '@daily', image: example.org/a:1}",
		mutation("label", "Pod", "set: metadata.labels.a, value: b"), policy("labelled", "HIGH", "Pod", hasLabels))
	waves := map[string]int{}
	for _, object := range output.Objects() {
		metadata, _ := meta.Accessor(object)
		kind, annotations := object.GetObjectKind().GroupVersionKind().Kind, metadata.GetAnnotations()
		waves[kind+" "+metadata.GetName()], _ = strconv.Atoi(annotations["argocd.argoproj.io/sync-wave"])
		if kind == "Namespace" {
			expect(t, "the Namespace", annotations["argocd.argoproj.io/compare-options"], "IgnoreExtraneous")
		}
	}
	const binding = "ValidatingAdmissionPolicyBinding admitc-deny.high.labelled"
	for _, pair := range [][2]string{
		{"Certificate admitc-webhook-ca", "Issuer admitc-webhook-ca"}, {binding, "HorizontalPodAutoscaler admitc-webhook"}, {binding, "CronJob admitc-audit"},
	} {
		if first, then := waves[pair[0]], waves[pair[1]]; first == 0 || then == 0 || first >= then {
			t.Errorf("%s must come before %s: %v", pair[0], pair[1], waves)
		}
	}
}

func TestTheFolderListsEachOfItsFilesOnce(t *testing.T) {
	files := build(t, native, mutation("label", "Pod", "set: metadata.labels.a, value: b"),
		policy("few", "HIGH", "Deployment", "require: object.spec.replicas < 9, message: too many")).Files()
	expect(t, "files", slices.Sorted(maps.Keys(files)), []string{
		"kustomization.yaml", "policies/kustomization.yaml", "policies/kustomizeconfig.yaml",
		"policies/mutation/pod.yaml", "policies/validation/few.yaml",
	})
	listed := []string{"kustomization.yaml"}
	for name, text := range files {
		if !strings.HasPrefix(string(text), lower.Header) {
			t.Errorf("%s lacks the header", name)
		}
		var kustomization struct{ Resources, Configurations []string }
		if path.Base(name) == "kustomization.yaml" && yaml.Unmarshal(text, &kustomization) == nil {
			for _, entry := range slices.Concat(kustomization.Resources, kustomization.Configurations) {
				if path.Ext(entry) == "" {
					entry += "/kustomization.yaml"
				}
				listed = append(listed, path.Join(path.Dir(name), entry))
			}
		}
	}
	expect(t, "listed", slices.Sorted(slices.Values(listed)), slices.Sorted(maps.Keys(files)))
}

func TestEachNamespaceMeetsOneBindingOrIsAskedInCEL(t *testing.T) {
	for _, test := range []struct {
		name, kind, overrides string
		policies, bindings    []string
	}{
		{"no override matters", "Pod", "{namespaces: [a*], denyLevel: HIGH}", []string{"admitc.high.p"}, []string{"admitc-deny.high.p"}},
		{"names", "Pod", "{namespaces: [a], denyLevel: OFF}", []string{"admitc.high.p"}, []string{"admitc-warn.high.p", "admitc-deny.high.p"}},
		{
			"two labels", "Namespace", "{namespaceSelector: {matchLabels: {a: b, c: d}}, denyLevel: OFF}",
			[]string{"admitc.high.p"}, []string{"admitc-warn.high.p", "admitc-deny.high.p", "admitc-deny-2.high.p"},
		},
		{"a glob", "Pod", "{namespaces: [a*], denyLevel: OFF}", []string{"admitc-deny.high.p", "admitc-warn.high.p"}, []string{"admitc-deny.high.p", "admitc-warn.high.p"}},
		{"a cluster-scoped kind", "Pod, Node", "{namespaces: [a], denyLevel: OFF}", []string{"admitc-deny.high.p", "admitc-warn.high.p"}, []string{"admitc-deny.high.p", "admitc-warn.high.p"}},
	} {
		output := build(t, "overrides: ["+test.overrides+"]", policy("p", "HIGH", test.kind, hasLabels))
		expect(t, test.name, names(t, all[*admissionv1.ValidatingAdmissionPolicy](output)), test.policies)
		expect(t, test.name, names(t, all[*admissionv1.ValidatingAdmissionPolicyBinding](output)), test.bindings)
	}
}

func TestFusedPoliciesShareAnObjectUntilTheyCouldExhaustItsBudget(t *testing.T) {
	sizes := func(check string) (counts []int) {
		var specs []string
		for i := range 12 {
			specs = append(specs, policy(fmt.Sprint("p", i), "HIGH", "Pod", check))
		}
		output := build(t, "validationLayout: Fused", append(specs, policy("z", "LOW", "Pod", check))...)
		for _, policy := range all[*admissionv1.ValidatingAdmissionPolicy](output) {
			counts = append(counts, len(policy.Spec.Validations))
		}
		return counts
	}
	// An object of several policies has one more validation, for the denial.
	const quadratic = `require: 'object.metadata.labels.all(a, object.metadata.labels.all(b, a != b + "x"))'`
	for check, want := range map[string][]int{
		hasLabels: {13, 1},
		`forEach: "containers[*]", require: has(item.image), message: m`:                                  {13, 1},
		`forEach: "containers[*].env[*]", require: has(item.value), message: m`:                           {7, 7, 1},
		`require: 'object.metadata.annotations["a"].matches("^(thirty bytes of|a pattern)")', message: m`: {7, 7, 1},
		quadratic + `, message: {$cel: object.kind}`:                                                      {5, 5, 5, 1},
		quadratic + `, message: m`: slices.Repeat([]int{1}, 13),
	} {
		expect(t, check, sizes(check), want)
	}
}

func stagesOf(t *testing.T, specs ...string) int {
	t.Helper()
	created := all[*admissionv1.MutatingAdmissionPolicy](build(t, native, specs...))[0]
	expect(t, "mutations", len(created.Spec.Mutations), 1)
	assembled := map[string]bool{}
	for _, variable := range created.Spec.Variables {
		if words := strings.Split(variable.Name, "_"); words[0] == "stage" {
			assembled[words[1]] = true
		}
	}
	return 1 + len(assembled)
}

func TestStagesFollowTheDepthOfDependenciesNotTheNumberOfRules(t *testing.T) {
	independent := mutators(100)
	expect(t, "independent rules", stagesOf(t, independent...), 1)
	expect(t, "with a chain of three", stagesOf(t, append(independent,
		mutation("a", "Pod", `set: metadata.labels.c, value: {$cel: 'object.metadata.labels.b'}`),
		mutation("b", "Pod", `set: metadata.labels.b, value: {$cel: 'object.metadata.labels.a'}`),
		mutation("c", "Pod", `default: metadata.labels.a, value: x`))...), 3)
}

func TestKindsWithTheSamePassShareAPolicy(t *testing.T) {
	output := build(t, native, mutation("pool", "Workload", "set: pod.spec.nodeSelector.pool, value: web"),
		mutation("owner", `"*"`, "default: metadata.labels.owner, value: none"))
	got := names(t, all[*admissionv1.MutatingAdmissionPolicy](output))
	for _, want := range []string{"admitc-mutate.daemonset-deployment-job-statefulset.create", "admitc-mutate.pod.create", "admitc-mutate.any"} {
		if !slices.Contains(got, want) {
			t.Errorf("no %s among %v", want, got)
		}
	}
}

var beyondCEL = []string{
	mutation("a-early", "Pod", "set: metadata.labels.early, value: x"),
	mutation("deadline", "Pod", "set: spec.activeDeadlineSeconds, value: 9007199254740993", "default: metadata.labels.late, value: x",
		`default: "containers[*].resources.requests.memory", value: 1Mi`),
	mutation("limit", "Pod", `default: "containers[*].resources.limits.memory", value: 1Gi`),
	mutation("reader", "Pod", `set: metadata.annotations.late, value: {$cel: object.metadata.labels.late}`),
	mutation("z-other", "Pod", "set: metadata.labels.other, value: x"),
}

func TestNativeRefusesWhatItCannotDoFaithfully(t *testing.T) {
	output, diagnostics := lower.Lower(compile(t, native+", mutationBackend: Native", beyondCEL...))
	if output != nil || len(diagnostics) != 1 {
		t.Fatalf("got %v", diagnostics)
	}
	if got := diagnostics[0]; got.Code != diag.Unsupported || got.Line != 6 || !strings.Contains(got.Message, "deadline") || !strings.Contains(got.Message, "2^53") {
		t.Errorf("got %v", got)
	}
}

func TestNativeRefusesAKindThatTheServerCannotConvertForIt(t *testing.T) {
	output, diagnostics := lower.Lower(compile(t, native+", mutationBackend: Native", mutation("floor", "HorizontalPodAutoscaler", "set: spec.minReplicas, value: 2")))
	if output != nil || !strings.Contains(diagnostics[0].Message, "several versions") {
		t.Errorf("got %v", diagnostics)
	}
}

func TestAutoSendsItToTheWebhookWithAllThatDependsOnIt(t *testing.T) {
	output, diagnostics := lower.Lower(compile(t, native+", webhook: {image: example.org/w:1}", beyondCEL...))
	if output == nil || len(diagnostics) != 1 || diagnostics[0].Severity != diag.Warning {
		t.Fatalf("got %v", diagnostics)
	}
	// Run natively, limit would have the server fill in the request before deadline sees it.
	expect(t, "moved", slices.Sorted(slices.Values(diagnostics[0].Names)), []string{"deadline", "limit", "reader"})
	var order []string
	for _, mutation := range output.Effective().Mutations {
		order = append(order, fmt.Sprint(mutation.Name, mutation.Rules[0].Match.ExcludeNamespaces))
	}
	expect(t, "order", order, []string{
		"a-early[kube-system]", "z-other[kube-system]",
		"deadline[kube-system admitc-system]", "limit[kube-system admitc-system]", "reader[kube-system admitc-system]",
	})
	if bundle := string(output.Bundle()); strings.Contains(bundle, "z-other") || !strings.Contains(bundle, "reader") {
		t.Errorf("the bundle is %s", bundle)
	}
}

func TestWhatIsTooLongForTheServerIsRefusedByName(t *testing.T) {
	long := strings.Repeat("x", 100_001)
	for name, specs := range map[string]string{
		"wordy":  mutation("wordy", "ConfigMap", "set: data.a, value: "+long),
		"chatty": policy("chatty", "LOW", "ConfigMap", `require: 'object.metadata.name != "`+long[:60_000]+`"', when: 'request.name != "`+long[:60_000]+`"', message: m`),
	} {
		output, diagnostics := lower.Lower(compile(t, native+", mutationBackend: Native", specs))
		if output != nil || !slices.Equal(diagnostics[0].Names, []string{name}) || !strings.Contains(diagnostics[0].Message, "100000") {
			t.Errorf("%s: got %.300v", name, diagnostics)
		}
	}
}

func TestALargeObjectAsksForServerSideApply(t *testing.T) {
	var specs []string
	for _, name := range []string{"a", "b", "c", "d"} {
		specs = append(specs, mutation(name, "ConfigMap", "default: data."+name+", value: "+strings.Repeat("x", 70_000)))
	}
	created := all[*admissionv1.MutatingAdmissionPolicy](build(t, native, specs...))[0]
	expect(t, "sync options", created.Annotations["argocd.argoproj.io/sync-options"], "PruneLast=true,ServerSideApply=true")
}

func mutators(count int) []string {
	shapes := []string{
		"set: metadata.labels.label-%d, value: x", "set: metadata.annotations.note-%d, value: x", "default: spec.nodeSelector.key-%d, value: x",
		`set: "spec.containers[*].env[name=VAR_%d]", value: {value: x}`, `add: "spec.containers[*].args", values: [--flag-%d]`,
	}
	specs := make([]string, count)
	for i := range specs {
		specs[i] = mutation(fmt.Sprint("m-", i), "Pod", fmt.Sprintf(shapes[i%len(shapes)], i))
	}
	return specs
}

func BenchmarkLowerAndRender(b *testing.B) {
	for _, backend := range []string{"Webhook", "Native"} {
		for _, count := range []int{100, 1000} {
			b.Run(fmt.Sprint(backend, "/", count), func(b *testing.B) {
				program := compile(b, native+", mutationBackend: "+backend, mutators(count)...)
				for b.Loop() {
					output, diagnostics := lower.Lower(program)
					if output == nil {
						b.Fatal(diagnostics)
					}
					output.Stream()
				}
			})
		}
	}
}
