package kube

import "testing"

func TestASubtreeIsAsImmutableAsItsStrictestPart(t *testing.T) {
	fixed, free := Mutability{Immutable: true}, Mutability{}
	for _, test := range []struct {
		kind, path string
		want       Mutability
	}{
		{"Pod", "spec.containers.*.image", free},
		{"Pod", "spec.containers.*", fixed},
		{"Pod", "spec.ephemeralContainers.*.image", fixed},
		{"Pod", "metadata.annotations", free},
		{"Pod", "metadata.annotations[container.apparmor.security.beta.kubernetes.io/app]", fixed},
		{"Pod", "metadata", fixed},
		{"Deployment", "spec", fixed},
		{"Deployment", "spec.template", free},
		{"StatefulSet", "spec.template.spec.containers", free},
		{"StatefulSet", "spec.volumeClaimTemplates.*.spec", fixed},
		{"Job", "spec.template.spec.nodeSelector.*", untilJobStarts},
		{"Job", "spec.template.spec.affinity", fixed},
		{"ConfigMap", "data.key", untilSealed},
		{"ConfigMap", "metadata.labels", free},
		{"Secret", "*", fixed},
	} {
		if got := NewCatalog(34).Named(test.kind)[0].Mutability(parsePath(test.path)); got != test.want {
			t.Errorf("%s %s: got %+v, want %+v", test.kind, test.path, got, test.want)
		}
	}
}

func TestOnlyANamedLabelIsServerAssigned(t *testing.T) {
	for path, want := range map[string]bool{
		"spec.template.metadata.labels[job-name]": true, "spec.template.metadata.labels": false, "spec.template.metadata.labels.app": false,
		"spec.selector.matchLabels": true, "metadata": true, "metadata.name": false,
	} {
		if got := NewCatalog(34).Named("Job")[0].ServerAssigned(parsePath(path)); got != want {
			t.Errorf("%s: got %v", path, got)
		}
	}
}

func TestAReplicaSetsTemplateIsItsDeployments(t *testing.T) {
	k := NewCatalog(34).Named("ReplicaSet")[0]
	if got := k.ControllerOwned(parsePath("spec.template.spec.schedulerName")); got != "Deployment" {
		t.Errorf("the template belongs to %q", got)
	}
	if got := k.ControllerOwned(parsePath("metadata.labels.team")); got != "" {
		t.Errorf("a label belongs to %q", got)
	}
}
