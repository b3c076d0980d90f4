package workload

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"admitc.dev/admitc/compiler/runtime/bundle"
	"admitc.dev/admitc/lower/internal/admission"
)

const (
	// Up to here a file stays readable, and with its quotes escaped it still fits
	// the annotation of a client-side apply.
	maxPlainFile = 96 << 10
	digestInName = 16
)

// File is a ConfigMap with one key. It is immutable and named by its content, so no Pod sees the file change.
type File struct {
	ConfigMap *corev1.ConfigMap
	Key       string
}

// NewFile adds the content's digest to the name, and .gz to the key if it has to compress.
// The File is whole even after an error, which says that it is too large.
func NewFile(meta metav1.ObjectMeta, key string, content []byte, digest string) (File, error) {
	meta.Name += "-" + strings.TrimPrefix(digest, "sha256:")[:digestInName]
	meta.Annotations = map[string]string{"admitc.dev/digest": digest}
	file := File{&corev1.ConfigMap{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"}, ObjectMeta: meta, Immutable: new(true)}, key}
	if len(content) <= maxPlainFile {
		file.ConfigMap.Data = map[string]string{key: string(content)}
		return file, nil
	}
	packed := bundle.Compress(content)
	// Another release of Go may compress the same content differently.
	file.ConfigMap.Name += "-" + admission.Digest(string(packed))
	file.Key += ".gz"
	file.ConfigMap.BinaryData = map[string][]byte{file.Key: packed}
	if len(packed) > corev1.MaxSecretSize {
		return file, fmt.Errorf("has %d KiB even when compressed, and a ConfigMap holds %d", len(packed)>>10, corev1.MaxSecretSize>>10)
	}
	return file, nil
}

// Volume returns the volume, of that name, that holds the file.
func (f File) Volume(name string) corev1.Volume {
	return corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{ConfigMap: &corev1.ConfigMapVolumeSource{
		LocalObjectReference: corev1.LocalObjectReference{Name: f.ConfigMap.Name},
	}}}
}
