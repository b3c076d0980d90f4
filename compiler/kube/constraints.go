package kube

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"admitc.dev/admitc/compiler/runtime/ir"
)

// constraints holds, for each Go type, the rules of validation that relate two of its fields.
var constraints = map[string][]constraint{
	"core/v1.PodSpec": {
		validated(repeatedContainer, "containers.*.name", "initContainers.*.name"),
		validated(missingVolume, "volumes.*.name", "containers.*.volumeMounts.*.name", "initContainers.*.volumeMounts.*.name").approached(mountingAll),
		validated(probedInitContainer, "initContainers.*.livenessProbe", "initContainers.*.readinessProbe", "initContainers.*.startupProbe",
			"initContainers.*.lifecycle", "initContainers.*.restartPolicy"),
		forbid("dnsPolicy is None, and dnsConfig has no nameservers", "dnsPolicy=None", "!dnsConfig.nameservers").
			approached(having(`{"dnsPolicy":"None","dnsConfig":{"nameservers":["192.0.2.1"]}}`)),
		forbid("shareProcessNamespace and hostPID are both true", "shareProcessNamespace=true", "hostPID").
			approached(having(`{"hostPID":true}`), having(`{"shareProcessNamespace":true}`)),
		ownUsers("hostNetwork"), ownUsers("hostPID"), ownUsers("hostIPC"),
	},
	"core/v1.Container": {validated(missingImage)},
	"core/v1.EnvVar": {
		forbid("a variable has both value and valueFrom", "value", "valueFrom").
			approached(having(`{"value":null,"valueFrom":{"fieldRef":{"fieldPath":"metadata.name"}}}`), having(`{"value":"example","valueFrom":null}`)),
	},
	"core/v1.ResourceRequirements": {
		validated(requestBeyondLimit, "requests", "limits").approached(stating("limits", "1m"), stating("requests", "1Ti")),
	},
	"core/v1.SecurityContext": {
		validated(escalates, "allowPrivilegeEscalation", "privileged", "capabilities.add").
			approached(having(`{"privileged":true}`), having(`{"allowPrivilegeEscalation":false}`)),
	},
	"core/v1.SeccompProfile":   profileConstraints,
	"core/v1.AppArmorProfile":  profileConstraints,
	"core/v1.Probe":            {oneHandler("exec", "httpGet", "tcpSocket", "grpc")},
	"core/v1.LifecycleHandler": {oneHandler("exec", "httpGet", "tcpSocket", "sleep")},
	"core/v1.Volume": {
		validated(secondSource, "*").approached(having(`{"emptyDir":null,"configMap":{"name":"example"}}`)),
	},

	"apps/v1.DeploymentSpec":            serviceLike,
	"apps/v1.StatefulSetSpec":           serviceLike,
	"apps/v1.DaemonSetSpec":             serviceLike,
	"apps/v1.ReplicaSetSpec":            serviceLike,
	"core/v1.ReplicationControllerSpec": serviceLike,
	"batch/v1.JobSpec":                  {forbid("a Job's restartPolicy is Always", "template.spec.restartPolicy=Always")},
	"apps/v1.DeploymentStrategy": {
		forbid("the strategy Recreate has a rollingUpdate", "type=Recreate", "rollingUpdate").approached(having(`{"type":"Recreate","rollingUpdate":null}`)),
		forbid("maxSurge and maxUnavailable are both 0", "rollingUpdate.maxSurge=0", "rollingUpdate.maxUnavailable=0").
			approached(having(`{"rollingUpdate":{"maxSurge":0}}`), having(`{"rollingUpdate":{"maxUnavailable":0}}`)),
	},
	"apps/v1.StatefulSetUpdateStrategy": {
		forbid("the strategy OnDelete has a rollingUpdate", "type=OnDelete", "rollingUpdate").approached(having(`{"type":"OnDelete","rollingUpdate":null}`)),
	},

	"policy/v1.PodDisruptionBudgetSpec": {
		forbid("minAvailable and maxUnavailable are both set", "minAvailable", "maxUnavailable").
			approached(having(`{"minAvailable":1,"maxUnavailable":null}`), having(`{"maxUnavailable":1,"minAvailable":null}`)),
	},
	"autoscaling/v1.HorizontalPodAutoscalerSpec": replicaBounds,
	"autoscaling/v2.HorizontalPodAutoscalerSpec": replicaBounds,
	"core/v1.ServiceSpec": {
		validated(unnamedPort, "ports.*.name"),
		validated(internalNodePort, "type", "ports.*.nodePort").approached(having(`{"type":"NodePort","ports":[{"port":80,"nodePort":30080}]}`)),
		forbid("externalTrafficPolicy is set on a Service that is not external", "externalTrafficPolicy", "type=ClusterIP", "!externalIPs"),
		forbid("loadBalancerClass is set on a Service that is no LoadBalancer", "loadBalancerClass", "type!=LoadBalancer"),
		forbid("loadBalancerSourceRanges is set on a Service that is no LoadBalancer", "loadBalancerSourceRanges", "type!=LoadBalancer"),
	},
}

var (
	// serviceLike is for the workloads whose Pods never finish.
	serviceLike = []constraint{
		validated(unselectedTemplate, "selector", "template.metadata.labels").approached(selectingAll),
		forbid("the restartPolicy of the pod template is not Always", "template.spec.restartPolicy!=Always"),
		forbid("the pod template has activeDeadlineSeconds", "template.spec.activeDeadlineSeconds"),
	}
	profileConstraints = []constraint{
		forbid("a profile that is not of type Localhost has a localhostProfile", "type!=Localhost", "localhostProfile").
			approached(having(`{"type":"Localhost","localhostProfile":"example"}`)),
		forbid("a profile of type Localhost has no localhostProfile", "type=Localhost", "!localhostProfile"),
	}
	replicaBounds = []constraint{
		validated(crossedBounds, "minReplicas", "maxReplicas").approached(having(`{"maxReplicas":1}`), having(`{"minReplicas":1000,"maxReplicas":1000}`)),
	}
)

func ownUsers(hostNamespace string) constraint {
	return forbid("hostUsers is false, and "+hostNamespace+" is true", "hostUsers=false", hostNamespace).
		approached(having(`{"`+hostNamespace+`":true}`), having(`{"hostUsers":false}`))
}

func oneHandler(handlers ...string) constraint {
	return validated(func(o object) string {
		if len(slices.DeleteFunc(slices.Clone(handlers), func(name string) bool { return o[name] == nil })) != 1 {
			return "a probe or hook does not have exactly one of " + strings.Join(handlers, ", ")
		}
		return ""
	}, "*").approached(having(`{"tcpSocket":null,"exec":{"command":["true"]}}`))
}

func containersOf(podSpec object) []object {
	return slices.Concat(itemsOf(podSpec, "initContainers"), itemsOf(podSpec, "containers"))
}

func repeatedContainer(spec object) string {
	names := map[any]bool{}
	for _, container := range containersOf(spec) {
		if names[container["name"]] {
			return fmt.Sprintf("two containers are named %v", container["name"])
		}
		names[container["name"]] = true
	}
	return ""
}

func missingImage(container object) string {
	if container["image"] == nil {
		return fmt.Sprintf("container %v has no image", container["name"])
	}
	return ""
}

func missingVolume(spec object) string {
	for _, container := range containersOf(spec) {
		for _, mount := range itemsOf(container, "volumeMounts") {
			if !slices.ContainsFunc(itemsOf(spec, "volumes"), func(volume object) bool { return volume["name"] == mount["name"] }) {
				return fmt.Sprintf("container %v mounts %v, and there is no such volume", container["name"], mount["name"])
			}
		}
	}
	return ""
}

func mountingAll(spec object, _ Path) {
	var mounts []any
	for i, volume := range itemsOf(spec, "volumes") {
		mounts = append(mounts, object{"name": volume["name"], "mountPath": fmt.Sprint("/", i)})
	}
	if containers := itemsOf(spec, "containers"); len(containers) > 0 && mounts != nil {
		containers[0]["volumeMounts"] = mounts
	}
}

func probedInitContainer(spec object) string {
	for _, container := range itemsOf(spec, "initContainers") {
		for _, field := range []string{"livenessProbe", "readinessProbe", "startupProbe", "lifecycle"} {
			if container[field] != nil && container["restartPolicy"] != "Always" {
				return fmt.Sprintf("init container %v has a %s, and is no sidecar", container["name"], field)
			}
		}
	}
	return ""
}

func requestBeyondLimit(resources object) string {
	for _, name := range slices.Sorted(maps.Keys(getMap(resources, "requests"))) {
		request, _ := parseQuantity(get(resources, "requests", name)) // A defaulted object has only quantities here.
		limit, unlimited := parseQuantity(get(resources, "limits", name))
		exact := strings.HasPrefix(name, "hugepages-") || strings.Contains(name, "/") && !strings.Contains(name, "kubernetes.io/")
		switch {
		case exact && (unlimited != nil || request.Cmp(limit) != 0):
			return "the request for " + name + " has no limit that equals it"
		case unlimited == nil && request.Cmp(limit) > 0:
			return "the request for " + name + " is above its limit"
		}
	}
	return ""
}

// stating gives an amount to the resource that is written, or else to the usual ones.
func stating(side, amount string) Approach {
	return func(resources object, written Path) {
		names := []string{"cpu", "memory"}
		if len(written) == 2 && written[1] != "*" {
			names = written[1:]
		}
		for _, name := range names {
			put(resources, amount, side, name)
		}
	}
}

func escalates(security object) string {
	added, _ := get(security, "capabilities", "add").([]any)
	if security["allowPrivilegeEscalation"] == false && (security["privileged"] == true || slices.Contains(added, any("CAP_SYS_ADMIN"))) {
		return "a container is privileged, or adds CAP_SYS_ADMIN, and has allowPrivilegeEscalation: false"
	}
	return ""
}

func secondSource(volume object) string {
	if len(volume) > len([]string{"name", "source"}) {
		return fmt.Sprintf("volume %v has two sources", volume["name"])
	}
	return ""
}

func unselectedTemplate(spec object) string {
	if !selects(getMap(spec, "selector"), getMap(spec, "template")) {
		return "the selector does not match the labels of the pod template"
	}
	return ""
}

func selectingAll(spec object, _ Path) {
	if labels := getMap(spec, "template", "metadata", "labels"); labels != nil && get(spec, "selector", "matchLabels") != nil {
		put(spec, ir.Clone(labels), "selector", "matchLabels")
	}
}

func crossedBounds(spec object) string {
	least, _ := spec["minReplicas"].(int64)
	if most, isSet := spec["maxReplicas"].(int64); isSet && least > most {
		return "minReplicas is above maxReplicas"
	}
	return ""
}

func unnamedPort(spec object) string {
	if ports := itemsOf(spec, "ports"); len(ports) > 1 && slices.ContainsFunc(ports, func(port object) bool { return port["name"] == nil }) {
		return "a Service has several ports, and one has no name"
	}
	return ""
}

func internalNodePort(spec object) string {
	if spec["type"] == "ClusterIP" && slices.ContainsFunc(itemsOf(spec, "ports"), func(port object) bool { return port["nodePort"] != nil }) {
		return "a Service of type ClusterIP has a nodePort"
	}
	return ""
}
