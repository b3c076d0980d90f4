package kube

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"
)

func TestVersionsAreReadAsPeopleAndServersWriteThem(t *testing.T) {
	for text, want := range map[string]Version{
		"v1.34": 34, "1.30": 30, "v1.34.3-gke.1": 34, "1.31+": 31, "v1.40.0+k3s1": 40,
		"1.3": 0, "v1.29": 0, "v2.30": 0, "34": 0, "": 0, "v1.34.x": 0,
	} {
		if got, err := ParseVersion(text); got != want || (err != nil) != (want == 0) {
			t.Errorf("ParseVersion(%q) = %d, %v; want %d", text, got, err, want)
		}
	}
}

func apiVersions(kinds []*Kind) []string {
	var names []string
	for _, k := range kinds {
		names = append(names, k.APIVersion())
	}
	return names
}

func TestThePreferredVersionAndTheCoreGroupComeFirst(t *testing.T) {
	c := NewCatalog(34)
	if diff := cmp.Diff([]string{"v1", "events.k8s.io/v1"}, apiVersions(c.Named("Event"))); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff([]string{"autoscaling/v2", "autoscaling/v1"}, apiVersions(c.Versions("autoscaling", "HorizontalPodAutoscaler"))); diff != "" {
		t.Error(diff)
	}
	if k := c.Lookup("batch", "v1beta1", "CronJob"); k != nil {
		t.Error("a removed version is still known")
	}
}

func TestATargetHasOnlyItsOwnFields(t *testing.T) {
	for target, want := range map[Version]bool{30: false, 31: false, 32: true, Newest + 5: true} {
		if got := NewCatalog(target).Lookup("", "", "Pod").Schema.At(Path{"spec", "resources"}) != nil; got != want {
			t.Errorf("%s has spec.resources: %v", target, got)
		}
	}
}

func TestEveryTableEntryNamesAField(t *testing.T) {
	r, c := releaseOf(Newest), NewCatalog(Newest)
	check := func(owner string, s *Schema, path Path) {
		t.Helper()
		if path[0] != "*" && s.At(path) == nil {
			t.Errorf("%s has no %v", owner, path)
		}
	}
	for name, rules := range defaults {
		for _, rule := range rules {
			for _, path := range append([]Path{rule.path}, rule.from...) {
				check(name, r.schema(name), path)
			}
		}
	}
	for list, keys := range evidentKeys {
		dot := strings.LastIndex(list, ".")
		check(list, r.schema(list[:dot]), parsePath(list[dot+1:]+".*."+keys[0]))
	}
	for name := range samples {
		if _, err := r.schema(name).Normalize(r.schema(name).Sample()); err != nil || len(r.schema(name).Fields) == 0 {
			t.Errorf("the sample of %s: %v", name, err)
		}
	}
	for gk, changes := range kindChanges {
		for _, change := range changes {
			check(gk.Kind, c.Lookup(gk.Group, "", gk.Kind).Schema, change.path)
		}
	}
	for gk, paths := range kindAssigned {
		for _, path := range paths {
			check(gk.Kind, c.Lookup(gk.Group, "", gk.Kind).Schema, path)
		}
	}
}

const widgets = `
spec:
  group: example.org
  scope: Cluster
  names: {kind: Widget, plural: widgets}
  versions:
  - {name: v2, served: true}
  - {name: v0, served: false}
  - name: v1
    served: true
    storage: true
    subresources: {scale: {specReplicasPath: .spec.size}}
    schema:
      openAPIV3Schema:
        properties:
          spec:
            type: object
            x-kubernetes-validations: [{rule: "self.size >= oldSelf.size"}, {rule: self.colour != ""}]
            properties:
              size: {type: integer}
              colour: {type: string, enum: [red, green]}
              ports:
                type: array
                x-kubernetes-list-map-keys: [name]
                items: {type: object, properties: {name: {type: string}}}`

func addCRD(t *testing.T, c *Catalog, text string) error {
	t.Helper()
	var crd apiextensionsv1.CustomResourceDefinition
	if err := yaml.UnmarshalStrict([]byte(text), &crd); err != nil {
		t.Fatal(err)
	}
	return c.AddCRD(&crd)
}

func TestACRDSuppliesItsKind(t *testing.T) {
	c := NewCatalog(Oldest)
	if err := addCRD(t, c, widgets); err != nil {
		t.Fatal(err)
	}
	k := c.Named("Widget")[0]
	got := []any{
		apiVersions(c.Versions("example.org", "Widget")), k.Resource, k.Scope, k.ReplicasPath,
		k.Schema.At(Path{"spec", "ports"}).Keys, k.Schema.At(Path{"spec", "colour"}).Enum, k.Schema.At(Path{"metadata", "labels", "a"}).Type,
		k.Mutability(Path{"spec", "size"}).Immutable, k.Mutability(Path{"spec", "colour"}).Immutable,
	}
	want := []any{
		[]string{"example.org/v1", "example.org/v2"}, "widgets", Cluster, Path{"spec", "size"},
		[]string{"name"}, []string{"red", "green"}, String,
		true, false,
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	if err := addCRD(t, c, widgets); err == nil {
		t.Error("a kind was defined twice")
	}
	if NewCatalog(Oldest).Named("Widget") != nil {
		t.Error("another catalog has the kind too")
	}
}

func TestABrokenCRDIsRefusedWithTheReason(t *testing.T) {
	for _, test := range []struct{ from, to, want string }{
		{"scope: Cluster", "scope: Global", `"Global"`},
		{", plural: widgets", "", "spec.names.plural"},
		{"type: integer", "type: int", `version v1: spec.size: unknown type "int"`},
		{"served: true", "served: false", "no version is served"},
	} {
		c := NewCatalog(Oldest)
		err := addCRD(t, c, strings.ReplaceAll(widgets, test.from, test.to))
		if err == nil || !strings.Contains(err.Error(), test.want) || c.Named("Widget") != nil {
			t.Errorf("%s: got %v, want %s", test.to, err, test.want)
		}
	}
}

func BenchmarkFirstPodLookup(b *testing.B) {
	for b.Loop() {
		(&Catalog{target: 34, builtin: newRelease(34)}).Named("Pod")
	}
}
