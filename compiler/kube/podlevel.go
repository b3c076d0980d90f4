package kube

import (
	"slices"

	"k8s.io/apimachinery/pkg/api/resource"

	"admitc.dev/admitc/compiler/runtime/ir"
)

// podLevelLate is the first version that fills a Pod's own resources after mutating admission, and not as a default.
const podLevelLate Version = 37

func (k *Kind) fillsPodLevelLate() bool { return k.IsPod && k.target >= podLevelLate }

// podLevelRequests is the default request of a Pod that has limits of its own.
func podLevelRequests(name string) rule {
	return derive("spec.resources.requests."+name, func(pod object) any {
		if get(pod, "spec", "resources", "limits") == nil {
			return nil
		}
		return podLevelRequest(pod, name)
	}, "spec.resources.limits", "spec.containers.*.resources.requests."+name,
		"spec.initContainers.*.resources.requests."+name, "spec.initContainers.*.restartPolicy").startingIn(34).endingIn(podLevelLate - 1)
}

// Prepared returns a defaulted obj with the CPU and memory that the server gives a Pod between mutation and
// validation. It does not change obj, which may be nil.
func (k *Kind) Prepared(obj map[string]any) map[string]any {
	own := getMap(obj, "spec", "resources")
	if !k.fillsPodLevelLate() || own["requests"] == nil && own["limits"] == nil {
		return obj
	}
	pod := ir.Clone(obj)
	containers := containersOf(getMap(pod, "spec"))
	for _, name := range []string{"cpu", "memory"} {
		if request := podLevelRequest(pod, name); request != nil {
			fillMap(pod, object{name: request}, "spec", "resources", "requests")
		}
		request, err := parseQuantity(get(pod, "spec", "resources", "requests", name))
		if err != nil || slices.ContainsFunc(containers, func(c object) bool { return get(c, "resources", "limits", name) == nil }) {
			continue
		}
		limit, _ := peakOf(pod, "limits", name)
		if request.Cmp(limit) > 0 {
			limit = request
		}
		fillMap(pod, object{name: limit.String()}, "spec", "resources", "limits")
	}
	return pod
}

// podLevelRequest is what a Pod's containers need, or else its own limit, or nil.
func podLevelRequest(pod object, name string) any {
	if peak, requested := peakOf(pod, "requests", name); requested {
		return peak.String()
	}
	return get(pod, "spec", "resources", "limits", name)
}

// peakOf is the largest sum of the requests or limits of containers that run at one time. Init containers run one by one,
// beside the sidecars before them.
func peakOf(pod object, side, name string) (peak resource.Quantity, stated bool) {
	var running resource.Quantity
	start := func(container object, keepsRunning bool) {
		need, err := parseQuantity(get(container, "resources", side, name))
		if err != nil {
			return
		}
		stated = true
		need.Add(running)
		if need.Cmp(peak) > 0 {
			peak = need
		}
		if keepsRunning {
			running = need
		}
	}
	for _, container := range itemsOf(pod, "spec", "initContainers") {
		start(container, container["restartPolicy"] == "Always")
	}
	for _, container := range itemsOf(pod, "spec", "containers") {
		start(container, true)
	}
	return peak, stated
}
