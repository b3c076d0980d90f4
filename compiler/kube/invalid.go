package kube

import (
	"fmt"
	"maps"
	"slices"
)

// Invalid says why the server refuses a defaulted object of this kind, or returns "". It knows only
// the rules that relate two fields, which are those that a mutation of one of them can break.
func (k *Kind) Invalid(obj map[string]any) string {
	if _, hasSelector := LineageOf(k.GroupKind()); hasSelector && !k.Selects(obj, getMap(obj, k.PodPath...)) {
		return "the selector does not match the labels of the pod template"
	}
	if k.PodPath != nil {
		return invalidPod(getMap(getMap(obj, k.PodPath...), "spec"))
	}
	spec := getMap(obj, "spec")
	switch k.GroupKind() {
	case service:
		if spec["type"] == "ClusterIP" && slices.ContainsFunc(itemsOf(spec, "ports"), func(port object) bool { return port["nodePort"] != nil }) {
			return "a Service of type ClusterIP has a nodePort"
		}
	case GroupKind{"autoscaling", "HorizontalPodAutoscaler"}:
		least, _ := spec["minReplicas"].(int64)
		if most, isSet := spec["maxReplicas"].(int64); isSet && least > most {
			return "minReplicas is above maxReplicas"
		}
	}
	return ""
}

func invalidPod(spec object) string {
	names := map[any]bool{}
	for _, container := range slices.Concat(itemsOf(spec, "initContainers"), itemsOf(spec, "containers")) {
		if names[container["name"]] {
			return fmt.Sprintf("two containers are named %v", container["name"])
		}
		names[container["name"]] = true
		if reason := invalidContainer(container, spec); reason != "" {
			return fmt.Sprintf("container %v %s", container["name"], reason)
		}
	}
	return ""
}

func invalidContainer(container, pod object) string {
	requests := getMap(container, "resources", "requests")
	for _, name := range slices.Sorted(maps.Keys(requests)) {
		request, requestErr := parseQuantity(requests[name])
		if limit := get(container, "resources", "limits", name); limit != nil && requestErr == nil {
			if most, err := parseQuantity(limit); err == nil && request.Cmp(most) > 0 {
				return "requests more " + name + " than its limit"
			}
		}
	}
	for _, mount := range itemsOf(container, "volumeMounts") {
		if !slices.ContainsFunc(itemsOf(pod, "volumes"), func(volume object) bool { return volume["name"] == mount["name"] }) {
			return fmt.Sprintf("mounts %v, and there is no such volume", mount["name"])
		}
	}
	added, _ := get(container, "securityContext", "capabilities", "add").([]any)
	if security := getMap(container, "securityContext"); security["allowPrivilegeEscalation"] == false &&
		(security["privileged"] == true || slices.Contains(added, any("CAP_SYS_ADMIN"))) {
		return "is privileged, or adds CAP_SYS_ADMIN, and has allowPrivilegeEscalation: false"
	}
	return ""
}
