package webhook

import (
	"strings"

	corev1 "k8s.io/api/core/v1"

	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/runtime/bundle"
	"admitc.dev/admitc/lower/internal/admission"
)

const (
	// Up to here a bundle stays readable, and with its quotes escaped it still fits
	// the annotation of a client-side apply.
	maxPlainBundle = 96 << 10
	digestInName   = 16
)

// configMap is immutable and named by its content. A change of the mutations is
// therefore a rollout, and no Pod sees its bundle change.
func (d *deployment) configMap(encoded []byte) *corev1.ConfigMap {
	digest := bundle.Digest(encoded)
	configMap := &corev1.ConfigMap{
		TypeMeta:   typeMeta("v1", "ConfigMap"),
		ObjectMeta: d.meta(d.settings.Named("admitc-bundle-") + strings.TrimPrefix(digest, "sha256:")[:digestInName]),
		Immutable:  new(true),
	}
	configMap.Annotations = map[string]string{"admitc.dev/digest": digest}
	if len(encoded) <= maxPlainBundle {
		configMap.Data = map[string]string{plainBundleFile: string(encoded)}
		return configMap
	}
	packed := bundle.Compress(encoded)
	if len(packed) > corev1.MaxSecretSize {
		d.found.Errorf(diag.Unsupported, d.pos, "the bundle has %d KiB even when compressed, and a ConfigMap holds %d",
			len(packed)>>10, corev1.MaxSecretSize>>10).Fix = "shorten the largest values or params, or run the webhook elsewhere with webhook.url"
	}
	// Another release of Go may compress the same bundle differently.
	configMap.Name += "-" + admission.Digest(string(packed))
	configMap.BinaryData = map[string][]byte{compressedBundleFile: packed}
	return configMap
}

const (
	plainBundleFile      = "bundle.json"
	compressedBundleFile = "bundle.json.gz"
)

func bundleFile(configMap *corev1.ConfigMap) string {
	if configMap.BinaryData != nil {
		return compressedBundleFile
	}
	return plainBundleFile
}
