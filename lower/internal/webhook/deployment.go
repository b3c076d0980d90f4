package webhook

import (
	"cmp"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/lower/internal/workload"
)

const (
	servicePort = 443
	httpsPort   = 9443
	metricsPort = 8080

	bundleFolder = "/etc/admitc/bundle"
	tlsFolder    = "/etc/admitc/tls"

	// Long enough for a leaving Pod to drop out of every API server's endpoints.
	shutdownDelaySeconds = 10
)

func (d *deployment) podLabels() map[string]string {
	return map[string]string{"app.kubernetes.io/name": d.name}
}

func (d *deployment) podSelector() *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: d.podLabels()}
}

func (d *deployment) deployment(bundle workload.File, needsToken bool) *appsv1.Deployment {
	deployment := &appsv1.Deployment{
		TypeMeta:   typeMeta("apps/v1", "Deployment"),
		ObjectMeta: d.meta(d.name),
		Spec: appsv1.DeploymentSpec{
			Selector: d.podSelector(),
			// No old Pod leaves before a new one is ready, so a bundle that does not load stalls the rollout.
			Strategy: appsv1.DeploymentStrategy{
				Type: appsv1.RollingUpdateDeploymentStrategyType,
				RollingUpdate: &appsv1.RollingUpdateDeployment{
					MaxUnavailable: new(intstr.FromInt32(0)), MaxSurge: new(intstr.FromString("100%")),
				},
			},
			Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: d.podLabels()},
				Spec:       d.pod(bundle, needsToken),
			},
		},
	}
	// With an autoscaler, a sync that stated the number would fight it.
	if d.Autoscaling == nil {
		deployment.Spec.Replicas = new(int32(d.MinReplicas()))
	}
	return deployment
}

func (d *deployment) pod(bundle workload.File, needsToken bool) corev1.PodSpec {
	pod := workload.Pod(d.settings, d.name, needsToken, d.container(bundle.Key), bundle.Volume("bundle"),
		corev1.Volume{Name: "tls", VolumeSource: corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{
			SecretName: cmp.Or(d.TLSSecret.Value, d.servingSecret()),
		}}})
	pod.PriorityClassName = d.PriorityClassName.Value
	pod.TerminationGracePeriodSeconds = new(int64(shutdownDelaySeconds + maxTimeoutSeconds + 5))
	for _, topology := range []string{corev1.LabelHostname, corev1.LabelTopologyZone} {
		pod.TopologySpreadConstraints = append(pod.TopologySpreadConstraints, corev1.TopologySpreadConstraint{
			TopologyKey: topology, MaxSkew: 1, WhenUnsatisfiable: corev1.ScheduleAnyway,
			LabelSelector: d.podSelector(), MatchLabelKeys: []string{appsv1.DefaultDeploymentUniqueLabelKey},
		})
	}
	return pod
}

func (d *deployment) container(bundleFile string) corev1.Container {
	container := workload.Container("webhook", d.image(), d.CPU.Value, d.Memory.Value)
	container.Args = []string{
		"--bundle=" + bundleFolder + "/" + bundleFile,
		fmt.Sprintf("--listen=:%d", httpsPort),
		fmt.Sprintf("--metrics-listen=:%d", metricsPort),
		"--tls-cert-file=" + tlsFolder + "/" + corev1.TLSCertKey,
		"--tls-key-file=" + tlsFolder + "/" + corev1.TLSPrivateKeyKey,
		fmt.Sprintf("--shutdown-delay=%ds", shutdownDelaySeconds),
	}
	container.Ports = []corev1.ContainerPort{
		{Name: "https", ContainerPort: httpsPort, Protocol: corev1.ProtocolTCP},
		{Name: "metrics", ContainerPort: metricsPort, Protocol: corev1.ProtocolTCP},
	}
	container.ReadinessProbe, container.LivenessProbe = probe("/readyz", 2, 3), probe("/healthz", 10, 6)
	container.VolumeMounts = []corev1.VolumeMount{
		{Name: "bundle", MountPath: bundleFolder, ReadOnly: true},
		{Name: "tls", MountPath: tlsFolder, ReadOnly: true},
	}
	if d.DecisionLog {
		container.Args = append(container.Args, "--decision-log")
	}
	return container
}

func (d *deployment) image() string {
	if d.Image.Given() {
		return d.Image.Value
	}
	d.found.Warnf(diag.Spec, d.pos, "webhook.image is not set, so the Deployment names the image %q, which no registry has", baseName).
		Fix = "build the image with make image, push it, and name it in the Environment's webhook.image"
	return baseName
}

func probe(path string, periodSeconds, failures int32) *corev1.Probe {
	return &corev1.Probe{
		ProbeHandler: corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{
			Path: path, Port: intstr.FromString("https"), Scheme: corev1.URISchemeHTTPS,
		}},
		PeriodSeconds: periodSeconds, TimeoutSeconds: 2, FailureThreshold: failures,
	}
}
