package kube

import (
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"

	"admitc.dev/admitc/compiler/runtime/ir"
)

// A Made is an object as a controller sends it to the API server.
type Made struct {
	Object map[string]any
	User   string
}

// sampleHash stands for the hashes and the times that controllers put in names and labels.
const sampleHash, sampleMinute = "5d4f8c7b9a", "29000000"

// Child returns the first object that a controller makes from a stored workload of this kind, if there is one.
func (k *Kind) Child(owner map[string]any) (Made, bool) {
	lineage, isWorkload := LineageOf(k.GroupKind())
	if !isWorkload || getMap(owner, k.PodPath...) == nil {
		return Made{}, false
	}
	name, _ := get(owner, "metadata", "name").(string)
	template := ir.Clone(getMap(owner, k.PodPath...))
	child := object{"apiVersion": "v1", "kind": "Pod", "spec": template["spec"], "metadata": object{"generateName": name + "-"}}
	metadata := getMap(template, "metadata")
	switch lineage.Owner {
	case deployment:
		put(template, sampleHash, "metadata", "labels", TemplateHashLabel)
		spec := object{"selector": ir.Clone(get(owner, "spec", "selector")), "template": template}
		put(spec, sampleHash, "selector", "matchLabels", TemplateHashLabel)
		child = object{"apiVersion": "apps/v1", "kind": "ReplicaSet", "spec": spec, "metadata": object{"name": name + "-" + sampleHash}}
		metadata = object{"labels": getMap(template, "metadata", "labels"), "annotations": getMap(owner, "metadata", "annotations")}
	case cronJob:
		spec := ir.Clone(getMap(owner, "spec", "jobTemplate", "spec"))
		child = object{"apiVersion": "batch/v1", "kind": "Job", "spec": spec, "metadata": object{"name": name + "-" + sampleMinute}}
		metadata = getMap(owner, "spec", "jobTemplate", "metadata")
	case statefulSet:
		child["metadata"] = object{"name": name + "-0", "labels": object{"statefulset.kubernetes.io/pod-name": name + "-0"}}
	case daemonSet:
		for _, condition := range []string{"disk-pressure", "memory-pressure", "pid-pressure", "unschedulable"} {
			appendAt(child, object{"key": "node.kubernetes.io/" + condition, "operator": "Exists", "effect": "NoSchedule"}, "spec", "tolerations")
		}
	case job:
		fillMap(child, object{"batch.kubernetes.io/job-name": name, "job-name": name}, "metadata", "labels")
	}
	if lineage.Child == pod {
		mountToken(getMap(child, "spec"))
	}
	fillMap(child, getMap(metadata, "labels"), "metadata", "labels")
	fillMap(child, getMap(metadata, "annotations"), "metadata", "annotations")
	put(child, []any{object{"apiVersion": k.APIVersion(), "kind": k.Kind, "name": name, "uid": sampleHash, "controller": true}}, "metadata", "ownerReferences")
	return Made{child, ControllerUser(lineage.Controller)}, true
}

// ChildGains are the parts of a child's spec that may differ from what its owner states, before any mutator runs.
var ChildGains = parsePaths("replicas", "backoffLimit", "completions", "parallelism",
	"tolerations", "priority", "preemptionPolicy", "enableServiceLinks", "serviceAccountName", "volumes",
	"containers.*.volumeMounts", "containers.*.resources.requests", "containers.*.ports.*.hostPort")

// mountToken does what ServiceAccount admission does, for an account that has not opted out.
func mountToken(spec object) {
	const name, folder = "kube-api-access-x2x4z", "/var/run/secrets/kubernetes.io/serviceaccount"
	if spec == nil {
		return
	}
	fillMap(spec, object{"serviceAccountName": "default"})
	if spec["automountServiceAccountToken"] == false {
		return
	}
	token := object{"serviceAccountToken": object{"path": "token", "expirationSeconds": int64(3607)}}
	appendAt(spec, object{"name": name, "projected": object{"sources": []any{token}}}, "volumes")
	for _, container := range containersOf(spec) {
		if !slices.ContainsFunc(itemsOf(container, "volumeMounts"), func(mount object) bool { return mount["mountPath"] == folder }) {
			appendAt(container, object{"name": name, "mountPath": folder, "readOnly": true}, "volumeMounts")
		}
	}
}

// Selects reports whether a workload of this kind takes the object, or pod template, for its own by its labels.
func (k *Kind) Selects(owner, child map[string]any) bool {
	return selects(getMap(owner, "spec", "selector"), child)
}

// selects takes a LabelSelector, or the plain map of a ReplicationController.
func selects(written, child object) bool {
	var selector metav1.LabelSelector
	if getMap(written, "matchLabels") == nil && len(itemsOf(written, "matchExpressions")) == 0 {
		written = object{"matchLabels": written}
	}
	if runtime.DefaultUnstructuredConverter.FromUnstructured(written, &selector) != nil {
		return true
	}
	set := labels.Set{}
	for key, value := range getMap(child, "metadata", "labels") {
		set[key], _ = value.(string)
	}
	parsed, err := metav1.LabelSelectorAsSelector(&selector)
	return err != nil || parsed.Matches(set)
}

// A Companion is an object that Kubernetes makes for each one of another kind, and cannot do without.
type Companion struct {
	For GroupKind
	Made
}

// Companions returns them as they are made for an object named example that has no labels.
func Companions() []Companion {
	made := func(apiVersion, kind, name, user string, rest object) Made {
		o := object{"apiVersion": apiVersion, "kind": kind}
		maps.Copy(o, rest)
		put(o, name, "metadata", "name")
		return Made{o, user}
	}
	namespace, node := GroupKind{"", "Namespace"}, GroupKind{"", "Node"}
	return []Companion{
		{namespace, made("v1", "ServiceAccount", "default", ControllerUser("service-account-controller"), nil)},
		{namespace, made("v1", "ConfigMap", "kube-root-ca.crt", ControllerUser("root-ca-cert-publisher"), object{"data": object{"ca.crt": "example"}})},
		{service, made("v1", "Endpoints", "example", ControllerUser("endpoint-controller"), nil)},
		{service, made("discovery.k8s.io/v1", "EndpointSlice", "example-x2x4z", ControllerUser("endpointslice-controller"),
			object{"addressType": "IPv4", "metadata": object{"labels": object{"kubernetes.io/service-name": "example"}}})},
		{service, made("networking.k8s.io/v1", "IPAddress", "192.0.2.1", APIServerUser,
			object{"spec": object{"parentRef": object{"resource": "services", "namespace": "default", "name": "example"}}})},
		{node, made("coordination.k8s.io/v1", "Lease", "example", "system:node:example", object{"metadata": object{"namespace": "kube-node-lease"}})},
		{node, made("storage.k8s.io/v1", "CSINode", "example", "system:node:example", object{"spec": object{}})},
	}
}
