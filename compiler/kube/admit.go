package kube

import "slices"

// Admit adds to a defaulted obj what the server adds on CREATE before any mutator runs, as far as that
// does not depend on other objects in the cluster. A Pod gets its part on UPDATE too.
func (k *Kind) Admit(obj map[string]any) {
	switch k.GroupKind() {
	case pod:
		tolerate(obj, notReady)
		tolerate(obj, "node.kubernetes.io/unreachable")
		if get(obj, "spec", "priorityClassName") == nil {
			fillMap(obj, object{"priority": int64(0), "preemptionPolicy": "PreemptLowerPriority"}, "spec")
		}
	case daemonSet:
		fillMap(obj, object{templateGeneration: "0"}, "metadata", "annotations")
	case GroupKind{"", "Node"}:
		if !slices.ContainsFunc(itemsOf(obj, "spec", "taints"), func(t object) bool { return t["key"] == notReady && t["effect"] == "NoSchedule" }) {
			appendAt(obj, object{"key": notReady, "effect": "NoSchedule"}, "spec", "taints")
		}
	case GroupKind{"", "PersistentVolume"}:
		protect(obj, "kubernetes.io/pv-protection")
	case GroupKind{"", "PersistentVolumeClaim"}:
		protect(obj, "kubernetes.io/pvc-protection")
	case GroupKind{"storage.k8s.io", "VolumeAttributesClass"}:
		protect(obj, "kubernetes.io/vac-protection")
	}
}

const (
	notReady           = "node.kubernetes.io/not-ready"
	templateGeneration = "deprecated.daemonset.template.generation"
)

func tolerate(pod object, taint string) {
	for _, t := range itemsOf(pod, "spec", "tolerations") {
		if (t["key"] == nil || t["key"] == taint) && (t["effect"] == nil || t["effect"] == "NoExecute") {
			return
		}
	}
	appendAt(pod, object{"key": taint, "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": int64(300)}, "spec", "tolerations")
}

func protect(obj object, finalizer any) {
	if finalizers, _ := get(obj, "metadata", "finalizers").([]any); !slices.Contains(finalizers, finalizer) {
		appendAt(obj, finalizer, "metadata", "finalizers")
	}
}

func appendAt(obj object, item any, path ...string) {
	list, _ := get(obj, path...).([]any)
	put(obj, append(list, item), path...)
}
