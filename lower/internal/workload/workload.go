// Package workload has what admitc's two programs in a cluster share, the webhook and
// the scheduled audit: a namespace, rights, a file, a Pod, and a way past the policies.
package workload

import (
	"cmp"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"

	"admitc.dev/admitc/compiler"
)

const (
	defaultCPU    = "100m"
	defaultMemory = "512Mi"
	nonRootUser   = 65532
)

// Namespace returns the namespace that the programs run in, if it is ours to create.
func Namespace(settings compiler.Settings) []runtime.Object {
	name := settings.WebhookNamespace
	builtIn := name == metav1.NamespaceDefault || strings.HasPrefix(name, "kube-")
	if !ptr.Deref(settings.Environment.Webhook.CreateNamespace, !builtIn) {
		return nil
	}
	return []runtime.Object{&corev1.Namespace{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Namespace"},
		ObjectMeta: metav1.ObjectMeta{
			Name: name,
			// Pruning a namespace would delete whatever else has come to live in it.
			Annotations: map[string]string{
				"argocd.argoproj.io/sync-options":   "Prune=false,Delete=false",
				"kustomize.toolkit.fluxcd.io/prune": "disabled",
				// Once the runtime is gone, the Namespace that stays would keep the Application OutOfSync.
				"argocd.argoproj.io/compare-options": "IgnoreExtraneous",
			},
		},
	}}
}

// Container returns one that meets the restricted Pod Security level. An empty cpu or memory is the default.
func Container(name, image, cpu, memory string) corev1.Container {
	limit := resource.MustParse(cmp.Or(memory, defaultMemory))
	return corev1.Container{
		Name: name, Image: image,
		// The collector then works harder before the kernel would step in.
		Env: []corev1.EnvVar{{Name: "GOMEMLIMIT", Value: strconv.FormatInt(limit.Value()/10*8>>20, 10) + "MiB"}},
		// There is no CPU limit: throttling the webhook would delay every request in the cluster.
		Resources: corev1.ResourceRequirements{
			Requests: corev1.ResourceList{
				corev1.ResourceCPU: resource.MustParse(cmp.Or(cpu, defaultCPU)), corev1.ResourceMemory: resource.MustParse("64Mi"),
			},
			Limits: corev1.ResourceList{corev1.ResourceMemory: limit},
		},
		// So that kubectl describe shows why the program gave up.
		TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
		SecurityContext: &corev1.SecurityContext{
			AllowPrivilegeEscalation: new(false),
			ReadOnlyRootFilesystem:   new(true),
			Capabilities:             &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
		},
	}
}

// Pod runs a Container under a service account.
func Pod(settings compiler.Settings, account string, needsToken bool, container corev1.Container, volumes ...corev1.Volume) corev1.PodSpec {
	pod := corev1.PodSpec{
		ServiceAccountName:           account,
		AutomountServiceAccountToken: new(needsToken),
		EnableServiceLinks:           new(false),
		NodeSelector:                 map[string]string{corev1.LabelOSStable: "linux"},
		SecurityContext: &corev1.PodSecurityContext{
			RunAsNonRoot: new(true), RunAsUser: new(int64(nonRootUser)), RunAsGroup: new(int64(nonRootUser)),
			SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
		},
		Containers: []corev1.Container{container},
		Volumes:    volumes,
	}
	for _, secret := range settings.Environment.Webhook.ImagePullSecrets {
		pod.ImagePullSecrets = append(pod.ImagePullSecrets, corev1.LocalObjectReference{Name: secret.Value})
	}
	return pod
}
