package webhook_test

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"admitc.dev/admitc/compiler"
	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/runtime/bundle"
	"admitc.dev/admitc/compiler/spec"
	"admitc.dev/admitc/lower/internal/webhook"
	"admitc.dev/admitc/lower/internal/workload"
)

type lowered struct {
	workload, configuration []runtime.Object
	bundle                  []byte
	found                   diag.List
}

// lower takes the fields of an Environment's webhook, and the spec of each Mutation.
func lower(t *testing.T, settings string, mutations ...string) (l lowered) {
	t.Helper()
	const document = "---\n{apiVersion: admitc.dev/v1, kind: %s, metadata: {name: %s}, spec: {%s}}\n"
	text := fmt.Sprintf(document, "Environment", "e", "excludeNamespaces: [kube-system], webhook: {"+settings+"}")
	for i, mutation := range mutations {
		text += fmt.Sprintf(document, "Mutation", fmt.Sprint("m", i), mutation)
	}
	program, found := compiler.Compile([]spec.Source{{Name: "specs.yaml", Content: []byte(text)}}, compiler.Options{})
	if program == nil {
		return lowered{found: found}
	}
	served, found := webhook.Lower(program, program.IR().Mutations, nil, workload.NewOwn("admitc-system"))
	l.workload, l.configuration, l.bundle, l.found = served.Workload, served.Configuration, served.Bundle, found
	return l
}

func annotating(match string) string {
	return "match: {" + match + "}, steps: [{set: metadata.annotations.a, value: b}]"
}

var pods = annotating("kinds: [Pod]")

func describe(hook admissionv1.MutatingWebhook) string {
	var parts []string
	for _, rule := range hook.Rules {
		parts = append(parts, fmt.Sprintf("%s/%s/%s%v", rule.APIGroups[0], rule.APIVersions[0], strings.Join(rule.Resources, ","), rule.Operations))
	}
	const always = "kubernetes.io/metadata.name notin (admitc-system,kube-system)"
	namespaces := strings.Trim(strings.Replace(metav1.FormatLabelSelector(hook.NamespaceSelector), always, "usual", 1), ",")
	parts = append(parts, "in "+namespaces, "labelled "+metav1.FormatLabelSelector(hook.ObjectSelector))
	for _, condition := range hook.MatchConditions {
		if condition.Name != "not-winding-down" && condition.Name != "not-needed-in-an-outage" {
			parts = append(parts, condition.Name)
		}
	}
	return strings.Join(parts, "; ")
}

func TestTheConfigurationIsAsNarrowAsTheMutations(t *testing.T) {
	const both = "[CREATE UPDATE]"
	for name, c := range map[string]struct{ mutations, want []string }{
		"only the operations that have steps": {
			[]string{"onUpdate: Never, " + pods}, []string{"/*/pods[CREATE]; in usual; labelled <none>"},
		},
		"kinds share a rule": {
			[]string{annotating("kinds: [Secret, ConfigMap]")}, []string{"/*/configmaps,secrets" + both + "; in usual; labelled <none>"},
		},
		"each kind has its own selectors": {
			[]string{annotating("kinds: [Pod], namespaceSelector: {matchLabels: {mesh: x}}"), annotating("kinds: [Secret], labelSelector: {matchLabels: {a: b}}")},
			[]string{"/*/pods" + both + "; in usual,mesh in (x); labelled <none>", "/*/secrets" + both + "; in usual; labelled a in (b)"},
		},
		"what selectors have in common": {
			[]string{annotating("kinds: [Pod], labelSelector: {matchLabels: {a: p, b: p}}"), annotating("kinds: [Pod], labelSelector: {matchLabels: {a: q}}")},
			[]string{"/*/pods" + both + "; in usual; labelled a in (p,q); some-mutation-matches"},
		},
		"one broad mutation widens its kind": {
			[]string{annotating("kinds: [Pod], names: [a], namespaces: [b]"), pods}, []string{"/*/pods" + both + "; in usual; labelled <none>"},
		},
		"patterns become conditions": {
			[]string{annotating(`kinds: [Pod], excludeNamespaces: ["istio-*"]`)},
			[]string{"/*/pods" + both + "; in usual; labelled <none>; namespace-not-excluded"},
		},
		"a wildcard leaves named kinds to their own webhook": {
			[]string{annotating(`kinds: ["*"], labelSelector: {matchLabels: {a: b}}`), annotating("kinds: [Secret]")},
			[]string{"/*/secrets" + both + "; in usual; labelled <none>", "*/*/*" + both + "; in usual; labelled a in (b); kind-has-mutations"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			l := lower(t, "url: 'https://127.0.0.1'", c.mutations...)
			if len(l.found) > 0 || len(l.workload) > 0 {
				t.Fatalf("got %v and %d objects for a runtime outside the cluster", l.found, len(l.workload))
			}
			var got []string
			for _, hook := range l.configuration[0].(*admissionv1.MutatingWebhookConfiguration).Webhooks {
				if *hook.FailurePolicy == admissionv1.Ignore {
					continue // the end-to-end tests show what passes in an outage
				}
				got = append(got, strings.ReplaceAll(describe(hook), "/v1/", "/*/"))
			}
			if diff := cmp.Diff(c.want, got); diff != "" {
				t.Errorf("-want +got:\n%s", diff)
			}
		})
	}
}

func kinds(objects []runtime.Object) string {
	var names []string
	for _, object := range objects {
		names = append(names, object.GetObjectKind().GroupVersionKind().Kind)
	}
	return strings.Join(names, " ")
}

func TestTheRuntimeHasOnlyWhatItNeeds(t *testing.T) {
	const certManager, core = "Issuer Certificate Issuer Certificate ", "ConfigMap Service Deployment PodDisruptionBudget"
	for _, c := range []struct{ settings, mutation, want string }{
		{"", pods, "Namespace ServiceAccount " + certManager + core},
		{"namespace: kube-system", annotating("kinds: [Pod], namespaceSelector: {matchLabels: {a: b}}"),
			"ServiceAccount ClusterRole ClusterRoleBinding " + certManager + core},
		{"createNamespace: false, autoscaling: {maxReplicas: 5}", pods, "ServiceAccount " + certManager + core + " HorizontalPodAutoscaler"},
	} {
		if l := lower(t, c.settings, c.mutation); kinds(l.workload) != c.want {
			t.Errorf("%s: got %s %v, want %s", c.settings, kinds(l.workload), l.found, c.want)
		}
	}
	const policy = "---\n{apiVersion: admitc.dev/v1, kind: Policy, metadata: {name: p}, spec: {severity: LOW, match: {kinds: [Pod]}, checks: [{require: 'true', message: m}]}}"
	program, _ := compiler.Compile([]spec.Source{{Name: "p.yaml", Content: []byte(policy)}}, compiler.Options{})
	if served, found := webhook.Lower(program, nil, nil, workload.NewOwn("admitc-system")); len(served.Workload)+len(served.Configuration)+len(found) > 0 {
		t.Errorf("without mutations there is %s %s %v", kinds(served.Workload), kinds(served.Configuration), found)
	}
}

func configMapOf(t *testing.T, l lowered) *corev1.ConfigMap {
	t.Helper()
	at := slices.IndexFunc(l.workload, func(object runtime.Object) bool { return kinds([]runtime.Object{object}) == "ConfigMap" })
	if at < 0 {
		t.Fatalf("there is no ConfigMap: %v", l.found)
	}
	return l.workload[at].(*corev1.ConfigMap)
}

// noisy returns mutations that hold so many KiB which do not compress.
func noisy(kib int) []string {
	random, noise := rand.NewChaCha8([32]byte{}), make([]byte, 50<<10)
	var mutations []string
	for i := range kib / 50 {
		_, _ = random.Read(noise)
		mutations = append(mutations, fmt.Sprintf("match: {kinds: [ConfigMap]}, onUpdate: Never, steps: [{set: data.k%d, value: %q}]",
			i, base64.StdEncoding.EncodeToString(noise)))
	}
	return mutations
}

func TestTheDeploymentMountsTheBundleByItsDigest(t *testing.T) {
	for file, mutations := range map[string][]string{"bundle.json": {pods}, "bundle.json.gz": noisy(200)} {
		l := lower(t, "image: example.org/webhook:1", mutations...)
		configMap := configMapOf(t, l)
		_, digest, err := bundle.Decode(append(configMap.BinaryData[file], configMap.Data[file]...))
		if err != nil || digest != bundle.Digest(l.bundle) || !*configMap.Immutable || !strings.Contains(configMap.Name, digest[7:23]) {
			t.Errorf("%s in %s has the digest %s: %v", file, configMap.Name, digest, err)
		}
		text, _ := json.Marshal(l.workload)
		for _, part := range []string{`"configMap":{"name":"` + configMap.Name + `"}`, `--bundle=/etc/admitc/bundle/` + file + `"`} {
			if !bytes.Contains(text, []byte(part)) {
				t.Errorf("the Deployment lacks %s", part)
			}
		}
	}
}

func TestWhatCouldNotRunIsReportedInPlace(t *testing.T) {
	const key = `"-----BEGIN PRIVATE KEY-----\nAAAA\n-----END PRIVATE KEY-----\n"`
	for _, c := range []struct {
		settings  string
		mutations []string
		want      string
	}{
		{"", nil, "warning[spec]: webhook.image is not set"},
		{"image: i", noisy(1100), "error[unsupported]: the bundle has"},
		{"image: i", []string{annotating("kinds: [example.org/v1/Thing]"), annotating("kinds: [example.org/v2/Thing]")}, "in one version"},
		{"url: 'http://a'", nil, "error[spec]: webhook.url must be a URL"},
		{"url: 'https://a/mutate'", nil, "leave that out"},
		{"url: 'https://a?b'", nil, "a query"},
		{"url: 'https://a', caBundle: LS0tLS1C", nil, "must be PEM"},
		{"url: 'https://a', caBundle: " + key, nil, "certificates only"},
		{"tlsSecret: s", nil, "needs webhook.caBundle"},
		{"namespace: Admitc", nil, "webhook.namespace"},
		{"replicas: 0", nil, "from 1 to"},
		{"replicas: 3, autoscaling: {maxReplicas: 2}", nil, "maxReplicas must be from 3"},
		{"timeoutSeconds: 31", nil, "from 1 to 30"},
		{"memory: 512m", nil, "at least 64Mi"},
	} {
		found := lower(t, c.settings, append(c.mutations, pods)...).found
		if !slices.ContainsFunc(found, func(d *diag.Diagnostic) bool { return d.Line > 0 && strings.Contains(d.String(), c.want) }) {
			t.Errorf("%s: got %v, want %q", c.settings, found, c.want)
		}
	}
}
