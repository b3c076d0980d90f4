package kube

import (
	"slices"
	"strings"
)

var podDefaults = ruleTable{
	// These are the Pod's, not the PodSpec's: a template gets none of them.
	"core/v1.Pod": slices.Concat(
		[]rule{fill("spec.enableServiceLinks", true)},
		containerListDefaults("containers"),
		containerListDefaults("initContainers"),
		[]rule{podLevelRequests("cpu"), podLevelRequests("memory")},
	),
	"core/v1.PodSpec": {
		fill("dnsPolicy", "ClusterFirst"), fill("restartPolicy", "Always"), fill("schedulerName", "default-scheduler"),
		fill("securityContext", object{}), fill("terminationGracePeriodSeconds", 30),
		copyOf("serviceAccountName", "serviceAccount"),
		copyOf("serviceAccount", "serviceAccountName").overwriting(),
	},
	"core/v1.Container":          containerDefaults,
	"core/v1.EphemeralContainer": containerDefaults,
	"core/v1.ContainerPort":      {fill("protocol", "TCP")},
	"core/v1.Probe": {
		fill("timeoutSeconds", 1), fill("periodSeconds", 10), fill("successThreshold", 1), fill("failureThreshold", 3),
	},
	"core/v1.HTTPGetAction":       {fill("path", "/"), fill("scheme", "HTTP")},
	"core/v1.GRPCAction":          {fill("service", "")},
	"core/v1.ObjectFieldSelector": {fill("apiVersion", "v1")},
	"core/v1.FileKeySelector":     {fill("optional", false)},

	"core/v1.Volume":                        {fill("emptyDir", object{}).provided(func(v object) bool { return len(v) == 1 }, "*")},
	"core/v1.SecretVolumeSource":            {fill("defaultMode", 0o644)},
	"core/v1.ConfigMapVolumeSource":         {fill("defaultMode", 0o644)},
	"core/v1.DownwardAPIVolumeSource":       {fill("defaultMode", 0o644)},
	"core/v1.ProjectedVolumeSource":         {fill("defaultMode", 0o644)},
	"core/v1.ServiceAccountTokenProjection": {fill("expirationSeconds", 3600)},
	"core/v1.ImageVolumeSource":             {pullPolicy("pullPolicy", "reference").startingIn(35)},
}

var containerDefaults = []rule{
	pullPolicy("imagePullPolicy", "image"),
	fill("terminationMessagePath", "/dev/termination-log"),
	fill("terminationMessagePolicy", "File"),
}

func pullPolicy(field, imageField string) rule {
	return derive(field, func(o object) any {
		image, _ := o[imageField].(string)
		name, _, pinned := strings.Cut(image, "@")
		repository, tag, tagged := strings.Cut(name[strings.LastIndexByte(name, '/')+1:], ":")
		// An image that does not parse has no tag at all, not even the implied one.
		parses := repository != "" && repository == strings.ToLower(repository) && !strings.ContainsAny(image, " ${}")
		if parses && (tag == "latest" || !tagged && !pinned) {
			return "Always"
		}
		return "IfNotPresent"
	}, imageField).total()
}

func containerListDefaults(list string) []rule {
	each := "spec." + list + ".*."
	return []rule{
		edit(each+"resources.requests.*", func(pod object) {
			for _, container := range itemsOf(pod, "spec", list) {
				fillMap(container, getMap(container, "resources", "limits"), "resources", "requests")
			}
		}, each+"resources.limits.*"),
		edit(each+"ports.*.hostPort", func(pod object) {
			for _, container := range itemsOf(pod, "spec", list) {
				for _, port := range itemsOf(container, "ports") {
					if port["hostPort"] == nil && !isZero(port["containerPort"]) {
						port["hostPort"] = port["containerPort"]
					}
				}
			}
		}, each+"ports.*.containerPort").when("spec.hostNetwork", true),
	}
}
