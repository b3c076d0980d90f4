package kube

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"admitc.dev/admitc/compiler/runtime/ir"
)

// What the defaults are is tested against a real server, in fixtures/e2e.

func parse(t *testing.T, text string) object {
	t.Helper()
	var obj object
	if err := yaml.Unmarshal([]byte(text), &obj); err != nil {
		t.Fatal(err)
	}
	return obj
}

func TestDefaultingTwiceChangesNothing(t *testing.T) {
	for target := Oldest; target <= Newest; target++ {
		for _, k := range NewCatalog(target).Kinds() {
			once := k.Minimal()
			if err := k.Default(once); err != nil {
				t.Errorf("%s %s: %v", target, k.Kind, err)
			}
			twice := ir.Clone(once)
			if err := k.Default(twice); err != nil || !cmp.Equal(once, twice) {
				t.Errorf("%s %s: %v\n%s", target, k.Kind, err, cmp.Diff(once, twice))
			}
		}
	}
}

func TestDefaultedObjectsShareNothing(t *testing.T) {
	k := NewCatalog(34).Named("Job")[0]
	obj := k.Minimal()
	put(obj, object{"a": "b"}, "spec", "template", "metadata", "labels")
	if err := k.Default(obj); err != nil {
		t.Fatal(err)
	}
	put(obj, "changed", "metadata", "labels", "a")
	put(obj, true, "spec", "template", "spec", "securityContext", "runAsNonRoot")
	if got := get(obj, "spec", "template", "metadata", "labels", "a"); got != "b" {
		t.Errorf("the template's label became %v with the Job's", got)
	}
	if got := k.Schema.At(parsePath("spec.template.spec.securityContext")).Default; !isZero(got) {
		t.Errorf("the table's default became %v", got)
	}
}

func TestAWrongValueIsNamedWithItsPath(t *testing.T) {
	for text, want := range map[string]string{
		`spec: {containers: [{name: a}, {image: 1}]}`:              `spec.containers[1].image: expected string, found 1`,
		`spec: {containers: {name: a}}`:                            `spec.containers: expected list, found a map`,
		`spec: {hostNetwork: "true", priority: x}`:                 `spec.hostNetwork: expected boolean, found "true"`,
		`spec: {priority: 1.5}`:                                    `spec.priority: expected integer, found 1.5`,
		`spec: {priority: 3000000000}`:                             `spec.priority: 3000000000 does not fit in 32 bits`,
		`spec: {containers: [{resources: {limits: {cpu: lots}}}]}`: `spec.containers[0].resources.limits.cpu: "lots" is not a quantity such as 250m or 1Gi`,
		`metadata: {creationTimestamp: today}`:                     `metadata.creationTimestamp: "today" is not a time such as 2000-01-01T00:00:00Z`,
	} {
		if err := NewCatalog(34).Named("Pod")[0].Default(parse(t, text)); err == nil || err.Error() != want {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}

func TestOnlyTheMetadataOfAnUnknownKindIsTouched(t *testing.T) {
	obj := parse(t, `{metadata: {name: a, labels: {}, typo: 1}, spec: {a: null, b: false, c: []}}`)
	if err := Schemaless("example.org", "v1", "Widget").Default(obj); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(parse(t, `{metadata: {name: a}, spec: {a: null, b: false, c: []}}`), obj); diff != "" {
		t.Error(diff)
	}
}

func TestServerWritesDescribeTheDefaults(t *testing.T) {
	c := NewCatalog(34)
	find := func(kind, path string) *ServerWrite {
		writes := c.Named(kind)[0].ServerWrites()
		if i := slices.IndexFunc(writes, func(w ServerWrite) bool { return slices.Equal(w.Path, parsePath(path)) }); i >= 0 {
			return &writes[i]
		}
		return nil
	}
	for _, test := range []struct {
		kind, path string
		want       *ServerWrite
	}{
		{"Pod", "spec.containers.*.ports.*.protocol", &ServerWrite{Value: "TCP", Always: true}},
		{"Pod", "spec.containers.*.resources", &ServerWrite{Value: object{}, Always: true}},
		{"Pod", "spec.containers.*.imagePullPolicy", &ServerWrite{From: parsePaths("spec.containers.*.image"), Always: true}},
		{"Pod", "spec.containers.*.resources.requests.*", &ServerWrite{From: parsePaths("spec.containers.*.resources.limits.*")}},
		{"Pod", "spec.serviceAccount", &ServerWrite{From: parsePaths("spec.serviceAccountName"), Overwrites: true}},
		{"Deployment", "spec.template.spec.containers.*.resources.requests.*", nil},
		{"CronJob", "spec.jobTemplate.spec.backoffLimit", nil},
	} {
		if test.want != nil {
			test.want.Path = parsePath(test.path)
		}
		if diff := cmp.Diff(test.want, find(test.kind, test.path)); diff != "" {
			t.Errorf("%s %s:\n%s", test.kind, test.path, diff)
		}
	}
}

func BenchmarkDefaultDeployment(b *testing.B) {
	k := NewCatalog(34).Named("Deployment")[0]
	obj := k.Minimal()
	for b.Loop() {
		if err := k.Default(ir.Clone(obj)); err != nil {
			b.Fatal(err)
		}
	}
}
