package webhook

import (
	"cmp"
	"fmt"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"admitc.dev/admitc/compiler/diag"
)

const (
	servicePort = 443
	httpsPort   = 9443
	metricsPort = 8080

	bundleFolder = "/etc/admitc/bundle"
	tlsFolder    = "/etc/admitc/tls"

	defaultCPU    = "100m"
	defaultMemory = "512Mi"

	// Long enough for a leaving Pod to drop out of every API server's endpoints.
	shutdownDelaySeconds = 10
	nonRootUser          = 65532
)

func (d *deployment) podLabels() map[string]string {
	return map[string]string{"app.kubernetes.io/name": d.name}
}

func (d *deployment) podSelector() *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: d.podLabels()}
}

func (d *deployment) deployment(configMap *corev1.ConfigMap, needsToken bool) *appsv1.Deployment {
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
				Spec:       d.pod(configMap, needsToken),
			},
		},
	}
	// With an autoscaler, a sync that stated the number would fight it.
	if d.Autoscaling == nil {
		deployment.Spec.Replicas = new(int32(d.MinReplicas()))
	}
	return deployment
}

func (d *deployment) pod(configMap *corev1.ConfigMap, needsToken bool) corev1.PodSpec {
	pod := corev1.PodSpec{
		ServiceAccountName:            d.name,
		AutomountServiceAccountToken:  new(needsToken),
		EnableServiceLinks:            new(false),
		PriorityClassName:             d.PriorityClassName.Value,
		TerminationGracePeriodSeconds: new(int64(shutdownDelaySeconds + maxTimeoutSeconds + 5)),
		NodeSelector:                  map[string]string{corev1.LabelOSStable: "linux"},
		SecurityContext: &corev1.PodSecurityContext{
			RunAsNonRoot: new(true), RunAsUser: new(int64(nonRootUser)), RunAsGroup: new(int64(nonRootUser)),
			SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
		},
		Containers: []corev1.Container{d.container(bundleFile(configMap))},
		Volumes: []corev1.Volume{
			{Name: "bundle", VolumeSource: corev1.VolumeSource{ConfigMap: &corev1.ConfigMapVolumeSource{
				LocalObjectReference: corev1.LocalObjectReference{Name: configMap.Name},
			}}},
			{Name: "tls", VolumeSource: corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{
				SecretName: cmp.Or(d.TLSSecret.Value, d.servingSecret()),
			}}},
		},
	}
	for _, topology := range []string{corev1.LabelHostname, corev1.LabelTopologyZone} {
		pod.TopologySpreadConstraints = append(pod.TopologySpreadConstraints, corev1.TopologySpreadConstraint{
			TopologyKey: topology, MaxSkew: 1, WhenUnsatisfiable: corev1.ScheduleAnyway,
			LabelSelector: d.podSelector(), MatchLabelKeys: []string{appsv1.DefaultDeploymentUniqueLabelKey},
		})
	}
	for _, secret := range d.ImagePullSecrets {
		pod.ImagePullSecrets = append(pod.ImagePullSecrets, corev1.LocalObjectReference{Name: secret.Value})
	}
	return pod
}

func (d *deployment) container(bundleFile string) corev1.Container {
	memory := resource.MustParse(cmp.Or(d.Memory.Value, defaultMemory))
	container := corev1.Container{
		Name:  "webhook",
		Image: d.image(),
		Args: []string{
			"--bundle=" + bundleFolder + "/" + bundleFile,
			fmt.Sprintf("--listen=:%d", httpsPort),
			fmt.Sprintf("--metrics-listen=:%d", metricsPort),
			"--tls-cert-file=" + tlsFolder + "/" + corev1.TLSCertKey,
			"--tls-key-file=" + tlsFolder + "/" + corev1.TLSPrivateKeyKey,
			fmt.Sprintf("--shutdown-delay=%ds", shutdownDelaySeconds),
		},
		// The collector then works harder before the kernel would step in.
		Env: []corev1.EnvVar{{Name: "GOMEMLIMIT", Value: strconv.FormatInt(memory.Value()/10*8>>20, 10) + "MiB"}},
		Ports: []corev1.ContainerPort{
			{Name: "https", ContainerPort: httpsPort, Protocol: corev1.ProtocolTCP},
			{Name: "metrics", ContainerPort: metricsPort, Protocol: corev1.ProtocolTCP},
		},
		// There is no CPU limit: throttling would delay every request in the cluster.
		Resources: corev1.ResourceRequirements{
			Requests: corev1.ResourceList{
				corev1.ResourceCPU: resource.MustParse(cmp.Or(d.CPU.Value, defaultCPU)), corev1.ResourceMemory: resource.MustParse("64Mi"),
			},
			Limits: corev1.ResourceList{corev1.ResourceMemory: memory},
		},
		ReadinessProbe: probe("/readyz", 2, 3),
		LivenessProbe:  probe("/healthz", 10, 6),
		VolumeMounts: []corev1.VolumeMount{
			{Name: "bundle", MountPath: bundleFolder, ReadOnly: true},
			{Name: "tls", MountPath: tlsFolder, ReadOnly: true},
		},
		// So that kubectl describe shows why a bundle was refused.
		TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
		SecurityContext: &corev1.SecurityContext{
			AllowPrivilegeEscalation: new(false),
			ReadOnlyRootFilesystem:   new(true),
			Capabilities:             &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
		},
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
