package kube

import (
	"encoding/base64"
	"maps"
	"math"
	"strings"
)

// defaults holds the rules of each Go type, named as in builtin.txt.
var defaults = union(podDefaults, workloadDefaults, coreDefaults, storageDefaults, clusterDefaults)

type ruleTable map[string][]rule

func union(tables ...ruleTable) ruleTable {
	all := ruleTable{}
	for _, table := range tables {
		maps.Copy(all, table)
	}
	return all
}

var workloadDefaults = ruleTable{
	"apps/v1.DeploymentSpec": {fill("replicas", 1), fill("revisionHistoryLimit", 10), fill("progressDeadlineSeconds", 600)},
	"apps/v1.DeploymentStrategy": {
		fill("type", "RollingUpdate"),
		fill("rollingUpdate", object{}).when("type", "RollingUpdate"),
		rollingLimit("maxSurge", "25%"), rollingLimit("maxUnavailable", "25%"),
	},

	"apps/v1.DaemonSetSpec": {fill("revisionHistoryLimit", 10)},
	"apps/v1.DaemonSetUpdateStrategy": {
		fill("type", "RollingUpdate"),
		fill("rollingUpdate", object{}).when("type", "RollingUpdate"),
		rollingLimit("maxSurge", 0), rollingLimit("maxUnavailable", 1),
	},

	"apps/v1.StatefulSetSpec": {
		fill("replicas", 1), fill("revisionHistoryLimit", 10), fill("podManagementPolicy", "OrderedReady"),
		fill("persistentVolumeClaimRetentionPolicy", object{}),
		inEach("volumeClaimTemplates", "apiVersion", "v1"),
		inEach("volumeClaimTemplates", "kind", "PersistentVolumeClaim"),
	},
	"apps/v1.StatefulSetUpdateStrategy": {
		fill("rollingUpdate", object{}).when("type", nil),
		fill("type", "RollingUpdate"),
		fill("rollingUpdate.maxUnavailable", 1).provided(func(strategy object) bool {
			return strategy["type"] == "RollingUpdate" && strategy["rollingUpdate"] != nil
		}, "type", "rollingUpdate").startingIn(37),
	},
	"apps/v1.RollingUpdateStatefulSetStrategy":                {fill("partition", 0)},
	"apps/v1.StatefulSetPersistentVolumeClaimRetentionPolicy": {fill("whenDeleted", "Retain"), fill("whenScaled", "Retain")},

	"apps/v1.ReplicaSetSpec":            {fill("replicas", 1)},
	"core/v1.ReplicationControllerSpec": {fill("replicas", 1), copyOf("selector", "template.metadata.labels")},
	"core/v1.ReplicationController":     {copyOf("metadata.labels", "spec.template.metadata.labels")},

	// These are the Job's, not the JobSpec's: a CronJob's template gets none of them.
	"batch/v1.Job": {
		fill("spec.completions", 1).when("spec.parallelism", nil),
		fill("spec.parallelism", 1),
		derive("spec.backoffLimit", ifPresent("spec.backoffLimitPerIndex", int64(math.MaxInt32), int64(6)), "spec.backoffLimitPerIndex").total(),
		derive("spec.podReplacementPolicy", ifPresent("spec.podFailurePolicy", "Failed", "TerminatingOrFailed"), "spec.podFailurePolicy").total(),
		fill("spec.completionMode", "NonIndexed"), fill("spec.suspend", false), fill("spec.manualSelector", false),
		copyOf("metadata.labels", "spec.template.metadata.labels"),
	},
	"batch/v1.PodFailurePolicyOnPodConditionsPattern": {fill("status", "True")},
	"batch/v1.CronJobSpec": {
		fill("concurrencyPolicy", "Allow"), fill("suspend", false),
		fill("successfulJobsHistoryLimit", 3), fill("failedJobsHistoryLimit", 1),
	},

	"autoscaling/v1.HorizontalPodAutoscalerSpec": {fill("minReplicas", 1)},
	"autoscaling/v2.HorizontalPodAutoscalerSpec": {
		fill("minReplicas", 1),
		fill("metrics", []any{object{"type": "Resource", "resource": object{
			"name": "cpu", "target": object{"type": "Utilization", "averageUtilization": 80},
		}}}),
	},
	"autoscaling/v2.HorizontalPodAutoscalerBehavior": {
		fill("scaleUp", object{}), fill("scaleDown", object{}),
		fill("scaleUp.stabilizationWindowSeconds", 0),
		fill("scaleUp.policies", []any{scalingPolicy("Pods", 4), scalingPolicy("Percent", 100)}),
		fill("scaleDown.policies", []any{scalingPolicy("Percent", 100)}),
	},
	"autoscaling/v2.HPAScalingRules": {fill("selectPolicy", "Max")},
}

var coreDefaults = ruleTable{
	"core/v1.ServiceSpec": {
		fill("type", "ClusterIP"),
		fill("sessionAffinity", "None"),
		edit("sessionAffinityConfig", func(spec object) { delete(spec, "sessionAffinityConfig") }).when("sessionAffinity", "None").overwriting(),
		fill("sessionAffinityConfig.clientIP.timeoutSeconds", 10800).when("sessionAffinity", "ClientIP"),
		fill("externalTrafficPolicy", "Cluster").provided(externallyAccessible, "type", "externalIPs"),
		fill("internalTrafficPolicy", "Cluster").when("type", "ClusterIP", "NodePort", "LoadBalancer"),
		fill("allocateLoadBalancerNodePorts", true).when("type", "LoadBalancer"),
	},
	"core/v1.ServicePort":       {fill("protocol", "TCP"), copyOf("targetPort", "port").total()},
	"core/v1.EndpointPort":      {fill("protocol", "TCP")},
	"discovery/v1.EndpointPort": {fill("name", ""), fill("protocol", "TCP")},

	"core/v1.Namespace": {copyOf("metadata.labels[kubernetes.io/metadata.name]", "metadata.name").overwriting()},
	"core/v1.NodeSpec": {
		derive("podCIDRs", func(spec object) any {
			if cidr := spec["podCIDR"]; cidr != nil && cidr != first(spec["podCIDRs"]) {
				return []any{cidr}
			}
			return nil
		}, "podCIDR").overwriting(),
		derive("podCIDR", func(spec object) any { return first(spec["podCIDRs"]) }, "podCIDRs"),
	},
	"core/v1.NamespaceStatus": {fill("phase", "Active")},
	"core/v1.Secret": {
		fill("type", "Opaque"),
		// This moves the entries into data, but only a write to stringData can bring that about after a mutation.
		edit("stringData", func(secret object) {
			for key, text := range getMap(secret, "stringData") {
				put(secret, base64.StdEncoding.EncodeToString([]byte(text.(string))), "data", key)
			}
			delete(secret, "stringData")
		}).overwriting(),
	},
	"core/v1.LimitRangeItem": {
		entriesOf("default", "max").when("type", "Container"),
		entriesOf("defaultRequest", "default").when("type", "Container"),
		entriesOf("defaultRequest", "min").when("type", "Container"),
	},

	"networking/v1.NetworkPolicyPort": {fill("protocol", "TCP")},
	"networking/v1.NetworkPolicySpec": {
		derive("policyTypes", ifPresent("egress", []any{"Ingress", "Egress"}, []any{"Ingress"}), "egress").total(),
	},
	"networking/v1.IngressClassParametersReference": {fill("scope", "Cluster")},

	"rbac/v1.RoleRef": {fill("apiGroup", rbacGroup)},
	"rbac/v1.Subject": {fill("apiGroup", rbacGroup).when("kind", "User", "Group")},
}

const rbacGroup = "rbac.authorization.k8s.io"

var storageDefaults = ruleTable{
	"core/v1.PersistentVolumeClaimSpec":   {fill("volumeMode", "Filesystem")},
	"core/v1.PersistentVolumeClaimStatus": {fill("phase", "Pending")},
	"core/v1.PersistentVolume":            {fill("spec.volumeMode", "Filesystem"), fill("spec.persistentVolumeReclaimPolicy", "Retain")},
	"core/v1.PersistentVolumeStatus":      {fill("phase", "Pending")},

	"core/v1.HostPathVolumeSource":          {fill("type", "")},
	"core/v1.ISCSIVolumeSource":             {fill("iscsiInterface", "default")},
	"core/v1.ISCSIPersistentVolumeSource":   {fill("iscsiInterface", "default")},
	"core/v1.RBDVolumeSource":               rbdDefaults,
	"core/v1.RBDPersistentVolumeSource":     rbdDefaults,
	"core/v1.ScaleIOVolumeSource":           scaleIODefaults,
	"core/v1.ScaleIOPersistentVolumeSource": scaleIODefaults,
	"core/v1.AzureDiskVolumeSource": {
		fill("cachingMode", "ReadWrite"), fill("kind", "Shared"), fill("fsType", "ext4"), fill("readOnly", false),
	},

	"storage/v1.StorageClass": {fill("reclaimPolicy", "Delete"), fill("volumeBindingMode", "Immediate")},
	"storage/v1.CSIDriverSpec": {
		fill("attachRequired", true), fill("podInfoOnMount", false), fill("storageCapacity", false),
		fill("fsGroupPolicy", "ReadWriteOnceWithFSType"), fill("volumeLifecycleModes", []any{"Persistent"}),
		fill("requiresRepublish", false), fill("seLinuxMount", false), fill("preventPodSchedulingIfMissing", false).startingIn(37),
	},
}

var (
	rbdDefaults     = []rule{fill("pool", "rbd"), fill("user", "admin"), fill("keyring", "/etc/ceph/keyring")}
	scaleIODefaults = []rule{fill("storageMode", "ThinProvisioned"), fill("fsType", "xfs")}

	selectionDefaults = []rule{fill("matchPolicy", "Equivalent"), fill("namespaceSelector", object{}), fill("objectSelector", object{})}
	webhookDefaults   = append([]rule{fill("failurePolicy", "Fail"), fill("timeoutSeconds", 10)}, selectionDefaults...)
	requestDefaults   = []rule{fill("allocationMode", "ExactCount"), fill("count", 1).when("allocationMode", "ExactCount")}
)

var clusterDefaults = ruleTable{
	"scheduling/v1.PriorityClass": {fill("preemptionPolicy", "PreemptLowerPriority")},

	"certificates/v1.PodCertificateRequestSpec": {fill("maxExpirationSeconds", 86400)},

	"admissionregistration/v1.ValidatingWebhook":             webhookDefaults,
	"admissionregistration/v1.MutatingWebhook":               append([]rule{fill("reinvocationPolicy", "Never")}, webhookDefaults...),
	"admissionregistration/v1.MatchResources":                selectionDefaults,
	"admissionregistration/v1.RuleWithOperations":            {fill("scope", "*")},
	"admissionregistration/v1.NamedRuleWithOperations":       {fill("scope", "*")},
	"admissionregistration/v1.ServiceReference":              {fill("port", 443)},
	"admissionregistration/v1.ValidatingAdmissionPolicySpec": {fill("failurePolicy", "Fail")},

	"apiextensions/v1.CustomResourceDefinitionSpec": {fill("conversion", object{"strategy": "None"})},
	"apiextensions/v1.CustomResourceDefinitionNames": {
		derive("singular", fromKind(strings.ToLower), "kind"),
		derive("listKind", fromKind(func(kind string) string { return kind + "List" }), "kind"),
	},
	"apiextensions/v1.ServiceReference": {fill("port", 443)},

	"flowcontrol/v1.FlowSchemaSpec":                    {fill("matchingPrecedence", 1000)},
	"flowcontrol/v1.ExemptPriorityLevelConfiguration":  {fill("nominalConcurrencyShares", 0), fill("lendablePercent", 0)},
	"flowcontrol/v1.LimitedPriorityLevelConfiguration": {fill("nominalConcurrencyShares", 30), fill("lendablePercent", 0)},
	"flowcontrol/v1.QueuingConfiguration":              {fill("handSize", 8), fill("queues", 64), fill("queueLengthLimit", 50)},

	"resource/v1.DeviceToleration":   {fill("operator", "Equal")},
	"resource/v1.ExactDeviceRequest": requestDefaults,
	"resource/v1.DeviceSubRequest":   requestDefaults,
}

// rollingLimit is a default of a rolling update. Under another strategy the field is a plain zero.
func rollingLimit(field string, value any) rule {
	return derive("rollingUpdate."+field, func(strategy object) any {
		switch {
		case strategy["type"] == "RollingUpdate":
			return value
		case strategy["rollingUpdate"] != nil:
			return 0
		}
		return nil
	}, "type").total()
}

// inEach sets a field in every item of a list.
func inEach(list, field string, value any) rule {
	r := edit(list+".*."+field, func(o object) {
		for _, item := range itemsOf(o, list) {
			item[field] = value
		}
	})
	r.value = value
	return r.total().overwriting()
}

// entriesOf gives one map the entries of another that it lacks.
func entriesOf(field, source string) rule {
	return edit(field+".*", func(o object) { fillMap(o, getMap(o, source), field) }, source+".*")
}

func ifPresent(field string, then, otherwise any) func(object) any {
	path := parsePath(field)
	return func(o object) any {
		if get(o, path...) != nil {
			return then
		}
		return otherwise
	}
}

func fromKind(name func(kind string) string) func(object) any {
	return func(names object) any {
		if kind, _ := names["kind"].(string); kind != "" {
			return name(kind)
		}
		return nil
	}
}

func first(list any) any {
	if items, _ := list.([]any); len(items) > 0 && items[0] != "" {
		return items[0]
	}
	return nil
}

func scalingPolicy(unit string, value int) object {
	return object{"type": unit, "value": value, "periodSeconds": 15}
}

func externallyAccessible(spec object) bool {
	typ := spec["type"]
	return typ == "NodePort" || typ == "LoadBalancer" || typ == "ClusterIP" && spec["externalIPs"] != nil
}
