package kube

import "sync"

// A GroupKind names a kind in all of its versions. The core group is "".
type GroupKind struct{ Group, Kind string }

// A Scope says whether objects of a kind live in a namespace.
type Scope uint8

// The scopes.
const (
	UnknownScope Scope = iota
	Namespaced
	Cluster
)

// A Kind is one version of an API kind.
type Kind struct {
	Group, Version, Kind string
	// Resource is the plural in URLs and admission rules, or "" if it is not known.
	Resource string
	Scope    Scope
	Builtin  bool
	Schema   *Schema

	IsPod bool
	// PodPath leads to the pod template. It is empty for a Pod, and nil for a kind that has no pod.
	PodPath Path
	// Scale says that the scale subresource is served. It writes ReplicasPath.
	Scale        bool
	ReplicasPath Path

	target  Version // of a built-in kind
	changes []change

	findWrites sync.Once
	writes     []ServerWrite
}

// APIVersion returns "v1" or "apps/v1".
func (k *Kind) APIVersion() string {
	if k.Group == "" {
		return k.Version
	}
	return k.Group + "/" + k.Version
}

// GroupKind returns the name of k without its version.
func (k *Kind) GroupKind() GroupKind { return GroupKind{k.Group, k.Kind} }

var (
	pod                   = GroupKind{"", "Pod"}
	podTemplate           = GroupKind{"", "PodTemplate"}
	replicationController = GroupKind{"", "ReplicationController"}
	service               = GroupKind{"", "Service"}
	deployment            = GroupKind{"apps", "Deployment"}
	statefulSet           = GroupKind{"apps", "StatefulSet"}
	daemonSet             = GroupKind{"apps", "DaemonSet"}
	replicaSet            = GroupKind{"apps", "ReplicaSet"}
	job                   = GroupKind{"batch", "Job"}
	cronJob               = GroupKind{"batch", "CronJob"}
	csiNode               = GroupKind{"storage.k8s.io", "CSINode"}
)

var podPaths = map[GroupKind]Path{
	pod:                   {},
	podTemplate:           {"template"},
	replicationController: {"spec", "template"},
	deployment:            {"spec", "template"},
	statefulSet:           {"spec", "template"},
	daemonSet:             {"spec", "template"},
	replicaSet:            {"spec", "template"},
	job:                   {"spec", "template"},
	cronJob:               {"spec", "jobTemplate", "spec", "template"},
}

// Workloads returns the kinds that the name Workload stands for. A mutation leaves ReplicaSets and
// ReplicationControllers alone: see ControllerOwned.
func Workloads(forPolicy bool) []GroupKind {
	kinds := []GroupKind{pod, deployment, statefulSet, daemonSet, job, cronJob}
	if forPolicy {
		kinds = append(kinds, replicaSet, replicationController)
	}
	return kinds
}

// Schemaless describes a kind of which nothing is known but its metadata.
func Schemaless(group, version, kind string) *Kind {
	schema := &Schema{Type: Object, Fields: map[string]*Schema{}, Open: true, custom: true}
	addObjectMeta(schema)
	return &Kind{Group: group, Version: version, Kind: kind, Schema: schema, changes: everyKindChanges}
}

func addObjectMeta(s *Schema) {
	s.Fields["apiVersion"] = &Schema{Type: String}
	s.Fields["kind"] = &Schema{Type: String}
	s.Fields["metadata"] = releaseOf(Newest).schema("meta/v1.ObjectMeta")
}
