package kube

import "slices"

var everyKindAssigned = parsePaths("status", "metadata.uid", "metadata.resourceVersion", "metadata.generation", "metadata.selfLink",
	"metadata.creationTimestamp", "metadata.deletionTimestamp", "metadata.deletionGracePeriodSeconds", "metadata.managedFields")

var kindAssigned = map[GroupKind][]Path{
	pod: parsePaths("metadata.name", "spec.nodeName", "spec.resources.requests",
		"spec.containers.*.securityContext.appArmorProfile", "spec.initContainers.*.securityContext.appArmorProfile",
		// These gain the labels that matchLabelKeys names.
		"spec.affinity.podAffinity", "spec.affinity.podAntiAffinity", "spec.topologySpreadConstraints.*.labelSelector"),
	service: parsePaths("spec.clusterIP", "spec.clusterIPs", "spec.ipFamilies", "spec.ipFamilyPolicy",
		"spec.ports.*.nodePort", "spec.healthCheckNodePort"),
	job:                           parsePaths("spec.selector"),
	{"", "Namespace"}:             parsePaths("spec.finalizers"),
	{"", "PersistentVolumeClaim"}: parsePaths("spec.volumeName", "spec.dataSource", "spec.dataSourceRef"),
	{"certificates.k8s.io", "CertificateSigningRequest"}: parsePaths("spec.username", "spec.uid", "spec.groups", "spec.extra"),
	{"resource.k8s.io", "DeviceTaintRule"}:               parsePaths("spec.taint.timeAdded"),
}

// assignedEntries are labels and annotations. They count only when named, or no map of labels could be read.
var assignedEntries = map[GroupKind][]Path{
	job:       slices.Concat(jobLabels("metadata.labels"), jobLabels("spec.template.metadata.labels")),
	daemonSet: {{"metadata", "annotations", templateGeneration}},
}

func jobLabels(at string) []Path {
	return parsePaths(at+"[controller-uid]", at+"[job-name]", at+"[batch.kubernetes.io/controller-uid]", at+"[batch.kubernetes.io/job-name]")
}

// ServerAssigned reports whether path overlaps a field that gets its value after mutating admission,
// so that a later request for the same object shows another value.
func (k *Kind) ServerAssigned(path Path) bool {
	overlaps := func(assigned Path) bool { return overlap(path, assigned) }
	return slices.ContainsFunc(everyKindAssigned, overlaps) ||
		slices.ContainsFunc(kindAssigned[k.GroupKind()], overlaps) ||
		k.fillsPodLevelLate() && overlaps(Path{"spec", "resources", "limits"}) ||
		slices.ContainsFunc(assignedEntries[k.GroupKind()], func(entry Path) bool { return within(path, entry) })
}

// A note says something about all that lies at and below a path.
type note struct{ path, text string }

const (
	priorityResolved = "the Priority admission plugin has already set spec.priority, and refuses the Pod if the new class has another"
	tokenMounted     = "the ServiceAccount admission plugin has already mounted the token and copied the account's pull secrets"
)

var tooLate = map[GroupKind][]note{
	pod: {
		{"spec.priorityClassName", priorityResolved},
		{"spec.automountServiceAccountToken", tokenMounted},
		{"spec.runtimeClassName", "the RuntimeClass admission plugin has already applied the class's overhead and scheduling rules"},
	},
}

// TooLate says why writing at path no longer has its usual effect once mutators run, or returns "".
func (k *Kind) TooLate(path Path) (reason string) {
	for _, n := range tooLate[k.GroupKind()] {
		if within(path, parsePath(n.path)) {
			return n.text
		}
	}
	return ""
}

var controllerOwned = map[GroupKind][]note{
	replicaSet:                            {{"spec", "Deployment"}},
	{"apps", "ControllerRevision"}:        {{"data", "StatefulSet or DaemonSet"}},
	{"", "Endpoints"}:                     {{"subsets", "Endpoints"}},
	{"discovery.k8s.io", "EndpointSlice"}: {{"endpoints", "EndpointSlice"}, {"ports", "EndpointSlice"}},
}

// ControllerOwned names the controller that compares what is at path with what it wrote, and so never
// settles if admission changes it. It returns "" if there is none.
func (k *Kind) ControllerOwned(path Path) (controller string) {
	for _, n := range controllerOwned[k.GroupKind()] {
		if overlap(path, parsePath(n.path)) {
			return n.text
		}
	}
	return ""
}
