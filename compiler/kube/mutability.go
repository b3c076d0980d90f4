package kube

import "slices"

// Mutability says whether an UPDATE of the main resource may change a part of an object.
// The conditions are CEL over oldObject, and never fail.
type Mutability struct {
	// Immutable says that some of it may not change, or only one way, always or usually.
	Immutable bool
	// ThawedWhen, if not empty, is the stored state in which an Immutable part may change after all.
	ThawedWhen string
	// FrozenWhen, if not empty, is the stored state in which a mutable part may not change.
	FrozenWhen string
}

// A change is the mutability at and below a path, as far as no deeper change says otherwise.
type change struct {
	path Path
	Mutability
}

// Mutability returns the mutability of all that lies at and below path.
func (k *Kind) Mutability(path Path) Mutability {
	var nearest change
	for _, c := range k.changes {
		if within(path, c.path) && len(c.path) >= len(nearest.path) {
			nearest = c
		}
	}
	m := nearest.Mutability
	for _, c := range k.changes {
		if overlap(path, c.path) && !within(path, c.path) && !c.oneOfMany() {
			m = m.and(c.Mutability)
		}
	}
	return m
}

// oneOfMany reports whether c is about a few special annotations, which do not make them all immutable.
func (c change) oneOfMany() bool {
	return len(c.path) == 3 && c.path[0] == "metadata" && c.path[1] == "annotations"
}

func (m Mutability) and(other Mutability) Mutability {
	switch {
	case m.Immutable && other.Immutable && m.ThawedWhen != other.ThawedWhen:
		return Mutability{Immutable: true}
	case m.Immutable, !other.Immutable && other.FrozenWhen == "":
		return m
	}
	return other
}

func changes(m Mutability, paths ...string) []change {
	var all []change
	for _, path := range parsePaths(paths...) {
		all = append(all, change{path, m})
	}
	return all
}

func immutable(paths ...string) []change { return changes(Mutability{Immutable: true}, paths...) }
func mutable(paths ...string) []change   { return changes(Mutability{}, paths...) }

var everyKindChanges = immutable("apiVersion", "kind", "metadata.name", "metadata.namespace", "metadata.uid",
	"metadata.creationTimestamp", "metadata.deletionTimestamp", "metadata.deletionGracePeriodSeconds")

var (
	untilJobStarts = Mutability{
		Immutable:  true,
		ThawedWhen: "oldObject.?spec.?suspend.orValue(false) == true && !oldObject.?status.?startTime.hasValue()",
	}
	whileJobRests = Mutability{
		Immutable: true,
		ThawedWhen: `oldObject.?spec.?suspend.orValue(false) == true && oldObject.?status.?active.orValue(0) == 0 && (!oldObject.?status.?startTime.hasValue() ||
			oldObject.?status.?conditions.orValue([]).exists(c, c.?type.orValue("") == "Suspended" && c.?status.orValue("") == "True"))`,
	}
	onceBalanced = Mutability{Immutable: true, ThawedWhen: `oldObject.?spec.?type.orValue("") != "LoadBalancer"`}
	untilSealed  = Mutability{FrozenWhen: "oldObject.?immutable.orValue(false) == true"}
)

var kindChanges = map[GroupKind][]change{
	pod: slices.Concat(
		immutable("spec", "metadata.annotations[container.apparmor.security.beta.kubernetes.io/*]",
			"metadata.annotations[kubernetes.io/config.mirror]"),
		mutable("spec.containers.*.image", "spec.initContainers.*.image"),
	),
	deployment: immutable("spec.selector"),
	daemonSet:  immutable("spec.selector"),
	replicaSet: immutable("spec.selector"),
	statefulSet: slices.Concat(
		immutable("spec"),
		mutable("spec.replicas", "spec.ordinals", "spec.template", "spec.updateStrategy", "spec.minReadySeconds",
			"spec.persistentVolumeClaimRetentionPolicy"),
	),
	job: immutable("spec.template", "spec.selector", "spec.completions", "spec.completionMode", "spec.podFailurePolicy",
		"spec.successPolicy", "spec.backoffLimitPerIndex", "spec.managedBy"),
	{"apps", "ControllerRevision"}: immutable("data"),

	service: slices.Concat(
		immutable("spec.clusterIP", "spec.clusterIPs", "spec.ipFamilies", "spec.healthCheckNodePort"),
		changes(onceBalanced, "spec.loadBalancerClass"),
	),
	{"", "ConfigMap"}:     changes(untilSealed, "data", "binaryData", "immutable"),
	{"", "Secret"}:        slices.Concat(immutable("type"), changes(untilSealed, "data", "stringData", "immutable")),
	{"", "ResourceQuota"}: immutable("spec.scopes"),
	{"", "Node"}:          immutable("spec.podCIDR", "spec.podCIDRs", "spec.providerID", "spec.externalID"),

	{"", "PersistentVolumeClaim"}: immutable("spec", "metadata.annotations[volume.beta.kubernetes.io/storage-class]"),
	{"", "PersistentVolume"}: slices.Concat(
		immutable("spec"),
		mutable("spec.capacity", "spec.accessModes", "spec.claimRef", "spec.persistentVolumeReclaimPolicy",
			"spec.storageClassName", "spec.mountOptions"),
	),
	{"storage.k8s.io", "StorageClass"}:          immutable("provisioner", "parameters", "reclaimPolicy", "volumeBindingMode"),
	{"storage.k8s.io", "CSIDriver"}:             immutable("spec.attachRequired", "spec.volumeLifecycleModes"),
	csiNode:                                     immutable("spec.drivers"),
	{"storage.k8s.io", "CSIStorageCapacity"}:    immutable("nodeTopology", "storageClassName"),
	{"storage.k8s.io", "VolumeAttachment"}:      immutable("spec"),
	{"storage.k8s.io", "VolumeAttributesClass"}: immutable("driverName", "parameters"),

	{rbacGroup, "RoleBinding"}:        immutable("roleRef"),
	{rbacGroup, "ClusterRoleBinding"}: immutable("roleRef"),

	{"apiextensions.k8s.io", "CustomResourceDefinition"}:   immutable("spec.group", "spec.scope", "spec.names.plural", "spec.names.kind"),
	{"certificates.k8s.io", "CertificateSigningRequest"}:   immutable("spec"),
	{"certificates.k8s.io", "ClusterTrustBundle"}:          immutable("spec.signerName"),
	{"certificates.k8s.io", "PodCertificateRequest"}:       immutable("spec"),
	{"discovery.k8s.io", "EndpointSlice"}:                  immutable("addressType"),
	{"networking.k8s.io", "IngressClass"}:                  immutable("spec.controller"),
	{"networking.k8s.io", "IPAddress"}:                     immutable("spec"),
	{"networking.k8s.io", "ServiceCIDR"}:                   immutable("spec"),
	{"node.k8s.io", "RuntimeClass"}:                        immutable("handler"),
	{"resource.k8s.io", "ResourceClaim"}:                   immutable("spec"),
	{"resource.k8s.io", "ResourceClaimTemplate"}:           immutable("spec"),
	{"resource.k8s.io", "ResourceSlice"}:                   immutable("spec.driver", "spec.nodeName", "spec.pool.name"),
	{"scheduling.k8s.io", "PriorityClass"}:                 immutable("value", "preemptionPolicy"),
	{"storagemigration.k8s.io", "StorageVersionMigration"}: immutable("spec"),
}

var schedulingDirectives = []string{
	"spec.template.metadata.labels", "spec.template.metadata.annotations", "spec.template.spec.nodeSelector",
	"spec.template.spec.tolerations", "spec.template.spec.schedulingGates", "spec.template.spec.affinity.nodeAffinity",
}

func changesOf(gk GroupKind, target Version) []change {
	all := slices.Concat(everyKindChanges, kindChanges[gk])
	switch {
	case gk == statefulSet && target >= 34:
		all = append(all, mutable("spec.revisionHistoryLimit")...)
	case gk == csiNode && target >= 35:
		all = append(all, mutable("spec.drivers.*.allocatable")...)
	case gk == job && target >= 36:
		all = slices.Concat(all, changes(whileJobRests, schedulingDirectives...),
			changes(whileJobRests, "spec.template.spec.containers.*.resources", "spec.template.spec.initContainers.*.resources"))
	case gk == job:
		all = append(all, changes(untilJobStarts, schedulingDirectives...)...)
	}
	return all
}

// ImmutableKeys returns the keys of the map at path that may not change, although its others may. One may end in a *.
func (k *Kind) ImmutableKeys(path Path) (keys []string) {
	for _, c := range k.changes {
		if c.oneOfMany() && slices.Equal(c.path[:len(c.path)-1], path) {
			keys = append(keys, c.path[len(c.path)-1])
		}
	}
	return keys
}

// Frozen reports whether no UPDATE may add or remove what is at path, nor with parts change anything in it.
// With inState, the stored object is known to be in the state in which a conditional field is frozen.
func (k *Kind) Frozen(path Path, inState, parts bool) bool {
	isFrozen := func(m Mutability) bool {
		return m.Immutable && (inState || m.ThawedWhen == "") || inState && m.FrozenWhen != ""
	}
	var nearest change
	for _, c := range k.changes {
		switch {
		case within(path, c.path) && len(c.path) >= len(nearest.path):
			nearest = c
		case parts && !within(path, c.path) && overlap(path, c.path) && !isFrozen(c.Mutability):
			return false
		}
	}
	return isFrozen(nearest.Mutability)
}
