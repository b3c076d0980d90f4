package kube

import (
	"maps"
	"time"

	"k8s.io/apimachinery/pkg/util/json"

	"admitc.dev/admitc/compiler/runtime/ir"
)

const (
	sampleContainer = `{"name":"app","image":"example.org/app:1"}`
	sampleLabels    = `{"app":"example"}`
	sampleTemplate  = `{"metadata":{"labels":` + sampleLabels + `},"spec":{"containers":[` + sampleContainer + `]}}`
	sampleSelected  = `{"selector":{"matchLabels":` + sampleLabels + `},"template":` + sampleTemplate + `}`
	sampleJob       = `{"template":{"spec":{"restartPolicy":"Never","containers":[` + sampleContainer + `]}}}`
	sampleClaim     = `{"accessModes":["ReadWriteOnce"],"resources":{"requests":{"storage":"1Gi"}}}`
	sampleRoleRef   = `{"roleRef":{"apiGroup":"` + rbacGroup + `","kind":"ClusterRole","name":"view"}}`
	sampleAutoscale = `{"spec":{"maxReplicas":2,"scaleTargetRef":{"apiVersion":"apps/v1","kind":"Deployment","name":"example"}}}`
)

// samples are for the Go types whose required fields alone do not make a valid value.
var samples = map[string]string{
	"core/v1.Container":                sampleContainer,
	"core/v1.EphemeralContainer":       `{"name":"debug","image":"example.org/debug:1"}`,
	"core/v1.ContainerPort":            `{"containerPort":8080}`,
	"core/v1.EnvVar":                   `{"name":"EXAMPLE"}`,
	"core/v1.EnvFromSource":            `{"configMapRef":{"name":"example"}}`,
	"core/v1.LimitRangeItem":           `{"type":"Container"}`,
	"core/v1.LocalObjectReference":     `{"name":"example"}`,
	"core/v1.Probe":                    `{"tcpSocket":{"port":8080}}`,
	"core/v1.ServicePort":              `{"port":80}`,
	"core/v1.Toleration":               `{"key":"example","operator":"Exists"}`,
	"core/v1.Volume":                   `{"name":"example","emptyDir":{}}`,
	"core/v1.VolumeMount":              `{"name":"example","mountPath":"/example"}`,
	"core/v1.PodTemplateSpec":          sampleTemplate,
	"meta/v1.LabelSelectorRequirement": `{"key":"example","operator":"Exists"}`,

	"core/v1.Pod":                   `{"spec":{"containers":[` + sampleContainer + `]}}`,
	"core/v1.PodTemplate":           `{"template":` + sampleTemplate + `}`,
	"core/v1.ReplicationController": `{"spec":{"template":` + sampleTemplate + `}}`,
	"apps/v1.Deployment":            `{"spec":` + sampleSelected + `}`,
	"apps/v1.StatefulSet":           `{"spec":` + sampleSelected + `}`,
	"apps/v1.DaemonSet":             `{"spec":` + sampleSelected + `}`,
	"apps/v1.ReplicaSet":            `{"spec":` + sampleSelected + `}`,
	"apps/v1.ControllerRevision":    `{"revision":1,"data":{"example":"example"}}`,
	"batch/v1.Job":                  `{"spec":` + sampleJob + `}`,
	"batch/v1.CronJob":              `{"spec":{"schedule":"0 0 * * *","jobTemplate":{"spec":` + sampleJob + `}}}`,

	"core/v1.Service":               `{"spec":{"ports":[{"port":80}]}}`,
	"core/v1.PersistentVolumeClaim": `{"metadata":{"name":"example"},"spec":` + sampleClaim + `}`,
	"core/v1.PersistentVolume":      `{"spec":{"accessModes":["ReadWriteOnce"],"capacity":{"storage":"1Gi"},"hostPath":{"path":"/example"}}}`,

	"autoscaling/v1.HorizontalPodAutoscaler":    sampleAutoscale,
	"autoscaling/v2.HorizontalPodAutoscaler":    sampleAutoscale,
	"flowcontrol/v1.FlowSchema":                 `{"spec":{"priorityLevelConfiguration":{"name":"example"}}}`,
	"flowcontrol/v1.PriorityLevelConfiguration": `{"spec":{"type":"Limited","limited":{"limitResponse":{"type":"Reject"}}}}`,
	"networking/v1.ServiceCIDR":                 `{"spec":{"cidrs":["192.0.2.0/24"]}}`,
	"resource/v1.ResourceSlice":                 `{"spec":{"driver":"example.org","nodeName":"example","pool":{"name":"example","resourceSliceCount":1}}}`,
	"storage/v1.CSIStorageCapacity":             `{"storageClassName":"example"}`,
	"discovery/v1.EndpointSlice":                `{"addressType":"IPv4"}`,
	"networking/v1.Ingress":                     `{"spec":{"defaultBackend":{"service":{"name":"example","port":{"number":80}}}}}`,
	"networking/v1.IngressClass":                `{"spec":{"controller":"example.org/example"}}`,
	"storage/v1.VolumeAttachmentSource":         `{"persistentVolumeName":"example"}`,
	"storage/v1.VolumeAttributesClass":          `{"driverName":"example","parameters":{"example":"example"}}`,
	"rbac/v1.RoleBinding":                       sampleRoleRef,
	"rbac/v1.ClusterRoleBinding":                sampleRoleRef,
}

// Minimal returns a fresh, small object of this kind, named "example" and without a namespace.
// The server accepts it for the common built-in kinds; for others it has the required fields.
func (k *Kind) Minimal() map[string]any {
	obj := object{}
	if fields, ok := k.Schema.Sample().(object); ok {
		maps.Copy(obj, fields)
	}
	if spec := k.Schema.Fields["spec"]; obj["spec"] == nil && spec != nil && len(spec.Required) > 0 {
		obj["spec"] = spec.Sample()
	}
	obj["apiVersion"], obj["kind"], obj["metadata"] = k.APIVersion(), k.Kind, object{"name": "example"}
	return obj
}

// Sample returns a fresh, small value that fits s.
func (s *Schema) Sample() any {
	var known any
	switch {
	case s.name != "" && json.Unmarshal([]byte(samples[s.name]), &known) == nil:
		return known
	case s.Default != nil && !isZero(s.Default):
		return ir.Clone(s.Default)
	case s.Type == Object:
		fields := object{}
		for _, name := range s.Required {
			if field := s.Field(name); field != nil {
				fields[name] = field.Sample()
			}
		}
		return fields
	case s.Type == Map:
		return object{"example": s.Elem.Sample()}
	case s.Type == List:
		return []any{s.Elem.Sample()}
	}
	return s.sampleScalar()
}

func (s *Schema) sampleScalar() any {
	for _, value := range s.Enum {
		if value != "" {
			return value
		}
	}
	switch {
	case s.Type == Bool:
		return true
	case s.Type == Int, s.Type == Number, s.Type == IntOrString:
		return int64(1)
	case s.Type == Quantity:
		return "1"
	case s.Format == FormatBytes:
		return "ZXhhbXBsZQ=="
	case timeLayouts[s.Format] != "":
		return time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC).Format(timeLayouts[s.Format])
	}
	return "example"
}
