package webhook

import (
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"
)

const defaultCPUUtilization = 80

func (d *deployment) service() *corev1.Service {
	return &corev1.Service{
		TypeMeta: typeMeta("v1", "Service"), ObjectMeta: d.meta(d.name),
		Spec: corev1.ServiceSpec{
			Selector: d.podLabels(),
			Ports: []corev1.ServicePort{
				{Name: "https", Port: servicePort, TargetPort: intstr.FromString("https"), Protocol: corev1.ProtocolTCP},
				{Name: "metrics", Port: metricsPort, TargetPort: intstr.FromString("metrics"), Protocol: corev1.ProtocolTCP},
			},
		},
	}
}

// disruptionBudget never blocks a drain for good, even with one replica or a broken one.
func (d *deployment) disruptionBudget() *policyv1.PodDisruptionBudget {
	return &policyv1.PodDisruptionBudget{
		TypeMeta: typeMeta("policy/v1", "PodDisruptionBudget"), ObjectMeta: d.meta(d.name),
		Spec: policyv1.PodDisruptionBudgetSpec{
			Selector:                   d.podSelector(),
			MaxUnavailable:             new(intstr.FromInt32(1)),
			UnhealthyPodEvictionPolicy: new(policyv1.AlwaysAllow),
		},
	}
}

func (d *deployment) autoscaler() []runtime.Object {
	if d.Autoscaling == nil {
		return nil
	}
	return []runtime.Object{&autoscalingv2.HorizontalPodAutoscaler{
		TypeMeta: typeMeta("autoscaling/v2", "HorizontalPodAutoscaler"), ObjectMeta: d.meta(d.name),
		Spec: autoscalingv2.HorizontalPodAutoscalerSpec{
			ScaleTargetRef: autoscalingv2.CrossVersionObjectReference{APIVersion: "apps/v1", Kind: "Deployment", Name: d.name},
			MinReplicas:    new(int32(d.MinReplicas())),
			MaxReplicas:    int32(d.Autoscaling.MaxReplicas),
			Metrics: []autoscalingv2.MetricSpec{{
				Type: autoscalingv2.ResourceMetricSourceType,
				Resource: &autoscalingv2.ResourceMetricSource{Name: corev1.ResourceCPU, Target: autoscalingv2.MetricTarget{
					Type:               autoscalingv2.UtilizationMetricType,
					AverageUtilization: new(int32(ptr.Deref(d.Autoscaling.TargetCPUUtilization, defaultCPUUtilization))),
				}},
			}},
		},
	}}
}
