package kube

import "strings"

// A Gate is a feature gate. While it is off, the server drops its fields between mutation and validation.
type Gate struct {
	Name string
	// Since is the first version in which it is on by default, or 0 if there is none up to Newest.
	Since Version
	// Kept, if not empty, is a value that stays all the same, and that replaces the others.
	Kept string

	// fields are named as in builtin.txt. One without a type has that of the one before it.
	fields string
}

var gates = []Gate{
	{Name: "CustomResourceFieldSelectors", Since: 31, fields: "apiextensions/v1.CustomResourceDefinitionVersion.selectableFields"},
	{Name: "JobSuccessPolicy", Since: 31, fields: "batch/v1.JobSpec.successPolicy"},
	{Name: "MatchLabelKeysInPodAffinity", Since: 31, fields: "core/v1.PodAffinityTerm.matchLabelKeys mismatchLabelKeys"},
	{Name: "RecursiveReadOnlyMounts", Since: 31, fields: "core/v1.VolumeMount.recursiveReadOnly"},
	{Name: "ServiceTrafficDistribution", Since: 31, fields: "core/v1.ServiceSpec.trafficDistribution"},

	{Name: "JobManagedBy", Since: 32, fields: "batch/v1.JobSpec.managedBy"},

	{Name: "InPlacePodVerticalScaling", Since: 33, fields: "core/v1.Container.resizePolicy"},
	{Name: "ProcMountType", Since: 33, fields: "core/v1.SecurityContext.procMount", Kept: "Default"},
	{Name: "SELinuxChangePolicy", Since: 33, fields: "core/v1.PodSecurityContext.seLinuxChangePolicy"},
	{Name: "SupplementalGroupsPolicy", Since: 33, fields: "core/v1.PodSecurityContext.supplementalGroupsPolicy"},
	{Name: "UserNamespacesSupport", Since: 33, fields: "core/v1.PodSpec.hostUsers"},

	{Name: "DynamicResourceAllocation", Since: 34, fields: "core/v1.PodSpec.resourceClaims core/v1.ResourceRequirements.claims"},
	{Name: "PodLevelResources", Since: 34, fields: "core/v1.PodSpec.resources"},
	{Name: "PreferSameTrafficDistribution", Since: 34, fields: "discovery/v1.EndpointHints.forNodes"},
	{Name: "VolumeAttributesClass", Since: 34,
		fields: "core/v1.PersistentVolumeClaimSpec.volumeAttributesClassName core/v1.PersistentVolumeSpec.volumeAttributesClassName"},

	{Name: "ContainerRestartRules", Since: 35, fields: "core/v1.Container.restartPolicyRules"},
	{Name: "EnvFiles", Since: 35, fields: "core/v1.EnvVarSource.fileKeyRef"},
	{Name: "HostnameOverride", Since: 35, fields: "core/v1.PodSpec.hostnameOverride"},
	{Name: "HPAConfigurableTolerance", Since: 35, fields: "autoscaling/v2.HPAScalingRules.tolerance"},
	{Name: "ImageVolume", Since: 35, fields: "core/v1.Volume.image"},
	{Name: "MutableCSINodeAllocatableCount", Since: 35, fields: "storage/v1.CSIDriverSpec.nodeAllocatableUpdatePeriodSeconds"},

	{Name: "DRAConsumableCapacity", Since: 36, fields: "resource/v1.Device.allowMultipleAllocations resource/v1.DeviceCapacity.requestPolicy " +
		"resource/v1.DeviceConstraint.distinctAttribute resource/v1.ExactDeviceRequest.capacity resource/v1.DeviceSubRequest.capacity"},
	{Name: "DRADeviceBindingConditions", Since: 36, fields: "resource/v1.Device.bindingConditions bindingFailureConditions bindsToNode"},
	{Name: "DRADeviceTaints", Since: 36,
		fields: "resource/v1.Device.taints resource/v1.ExactDeviceRequest.tolerations resource/v1.DeviceSubRequest.tolerations"},
	{Name: "DRAExtendedResource", Since: 36, fields: "resource/v1.DeviceClassSpec.extendedResourceName"},
	{Name: "DRAPartitionableDevices", Since: 36,
		fields: "resource/v1.ResourceSliceSpec.sharedCounters perDeviceNodeSelection resource/v1.Device.consumesCounters nodeName nodeSelector allNodes"},

	{Name: "ClusterTrustBundleProjection", Since: 37, fields: "core/v1.VolumeProjection.clusterTrustBundle"},
	{Name: "MaxUnavailableStatefulSet", Since: 37, fields: "apps/v1.RollingUpdateStatefulSetStrategy.maxUnavailable"},
	{Name: "PodCertificateRequest", Since: 37, fields: "core/v1.VolumeProjection.podCertificate"},
	{Name: "VolumeLimitScaling", Since: 37, fields: "storage/v1.CSIDriverSpec.preventPodSchedulingIfMissing"},

	{Name: "AtomicWriteVolumeUserFields", fields: "core/v1.SecretVolumeSource.defaultUser core/v1.ConfigMapVolumeSource.defaultUser " +
		"core/v1.DownwardAPIVolumeSource.defaultUser core/v1.ProjectedVolumeSource.defaultUser core/v1.KeyToPath.user core/v1.DownwardAPIVolumeFile.user " +
		"core/v1.ServiceAccountTokenProjection.user core/v1.ClusterTrustBundleProjection.user core/v1.PodCertificateProjection.user"},
	{Name: "ContainerStopSignals", fields: "core/v1.Lifecycle.stopSignal"},
	{Name: "CoordinatedLeaderElection", fields: "coordination/v1.LeaseSpec.strategy preferredHolder"},
	{Name: "CrossNamespaceVolumeDataSource", fields: "core/v1.TypedObjectReference.namespace"},
	{Name: "DRADerivedAttributes", fields: "resource/v1.ExactDeviceRequest.derivedAttributes resource/v1.DeviceSubRequest.derivedAttributes"},
	{Name: "DRADeviceCompatibilityGroups", fields: "resource/v1.DeviceCounterConsumption.compatibilityGroups"},
	{Name: "DRAListTypeAttributes", fields: "resource/v1.DeviceAttribute.bools ints strings versions"},
	{Name: "DRANodeAllocatableResources", fields: "resource/v1.Device.nodeAllocatableResources nodeAllocatableResourceMappings"},
	{Name: "DRAOptionalNodeOperations", fields: "resource/v1.ResourceSliceSpec.skipNodeOperations"},
	{Name: "DRAPartitionableDevicesType", fields: "resource/v1.ResourceSliceSpec.partitionTypeAttribute"},
	{Name: "EmptyDirVolumeMode", fields: "core/v1.EmptyDirVolumeSource.mode"},
	{Name: "EvictionRequestAPI", fields: "core/v1.PodSpec.evictionResponders"},
	{Name: "GenericWorkload", fields: "core/v1.PodSpec.workloadRef schedulingGroup"},
	{Name: "GRPCContainerProbeTLS", fields: "core/v1.GRPCAction.mode"},
	{Name: "H2CContainerProbe", fields: "core/v1.HTTPGetAction.protocol"},
	{Name: "InPlacePodVerticalScalingSchedulerPreemption", fields: "core/v1.NodeSpec.podPreemptionPolicy"},
	{Name: "VolumeBindMountOptions", fields: "core/v1.VolumeMount.bindMountOptions"},
	{Name: "WorkloadWithJob", fields: "batch/v1.JobSpec.scheduling"},
}

// gatesOff returns, by field, the gates that are off by default in a version.
func gatesOff(target Version) map[string]*Gate {
	off := map[string]*Gate{}
	for i, gate := range gates {
		if gate.Since != 0 && gate.Since <= target {
			continue
		}
		var owner string
		for field := range strings.FieldsSeq(gate.fields) {
			if end := strings.LastIndexByte(field, '.') + 1; end > 0 {
				owner, field = field[:end], field[end:]
			}
			off[owner+field] = &gates[i]
		}
	}
	return off
}

// Drops reports whether the gate, which may be nil, takes this value from its field.
func (g *Gate) Drops(value any) bool { return g != nil && (g.Kept == "" || value != g.Kept) }

// DropGated takes from a value, in place, what the server drops with its gates as they are by default.
func (s *Schema) DropGated(value any) {
	items, _ := value.([]any)
	for _, item := range items {
		if s.Elem != nil {
			s.Elem.DropGated(item)
		}
	}
	fields, _ := value.(object)
	for name, part := range fields {
		switch field := s.Field(name); {
		case field == nil:
		case !field.GateOff.Drops(part):
			field.DropGated(part)
		case field.GateOff.Kept != "":
			fields[name] = field.GateOff.Kept
		default:
			delete(fields, name)
		}
	}
}
