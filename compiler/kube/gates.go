package kube

import (
	"slices"
)

// A Gate is a field of a pod's spec that the server drops unless a feature gate is on.
type Gate struct {
	Path Path
	Name string
	// Since is the first version in which it is on by default.
	Since Version
}

// Gates lists them. A path through containers stands for init containers too.
var Gates = []Gate{
	{parsePath("containers.*.volumeMounts.*.recursiveReadOnly"), "RecursiveReadOnlyMounts", 31},
	{parsePath("hostUsers"), "UserNamespacesSupport", 33},
	{parsePath("containers.*.resizePolicy"), "InPlacePodVerticalScaling", 33},
	{parsePath("securityContext.supplementalGroupsPolicy"), "SupplementalGroupsPolicy", 33},
	{parsePath("securityContext.seLinuxChangePolicy"), "SELinuxChangePolicy", 33},
	{parsePath("resources"), "PodLevelResources", 34},
	{parsePath("resourceClaims"), "DynamicResourceAllocation", 34},
	{parsePath("volumes.*.image"), "ImageVolume", 35},
	{parsePath("hostnameOverride"), "HostnameOverride", 35},
}

// GateOff returns the gate for want of which a server of that version drops what is at the path, or nil.
func (k *Kind) GateOff(path Path, version Version) *Gate {
	spec := append(slices.Clip(k.PodPath), "spec")
	if k.PodPath == nil || len(path) == len(spec) || !within(path, spec) {
		return nil
	}
	inSpec := slices.Clone(path[len(spec):])
	if inSpec[0] == "initContainers" {
		inSpec[0] = "containers"
	}
	if i := slices.IndexFunc(Gates, func(gate Gate) bool { return version < gate.Since && within(inSpec, gate.Path) }); i >= 0 {
		return &Gates[i]
	}
	return nil
}
