// Package render writes Kubernetes objects as YAML for people and for GitOps
// tools: one stream in apply order, or a folder that kustomize can build.
package render

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
)

// Component is the part that an object plays.
type Component string

// The components, as app.kubernetes.io/component spells them.
const (
	Runtime    Component = "runtime"
	Mutation   Component = "mutation"
	Validation Component = "validation"
	Alerts     Component = "alerts"
	Audit      Component = "audit"
)

// Group is objects that are read together, such as a policy and its bindings.
type Group struct {
	// Name names the file, and is unique within the component.
	Name      string
	Component Component
	Objects   []runtime.Object
	// Rules names the policies or mutations that the objects enforce, in any order and with repeats.
	Rules []string
}

// Manifests are rendered objects.
type Manifests struct {
	documents []manifest // in apply order
}

type manifest struct {
	object runtime.Object
	file   string
	wave   int
	text   []byte
}

// clientSideLimit is the size of an object above which its copy in the
// last-applied annotation comes near the 256 KiB that annotations may take.
const clientSideLimit = 240 << 10

// Render labels and annotates the objects, in place, and encodes them.
func Render(groups []Group) (*Manifests, error) {
	var documents []manifest
	for _, group := range groups {
		for _, object := range group.Objects {
			rendered, err := renderObject(object, group)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", group.file(), err)
			}
			documents = append(documents, rendered)
		}
	}
	slices.SortStableFunc(documents, func(a, b manifest) int { return cmp.Compare(a.wave, b.wave) })
	return &Manifests{documents}, nil
}

func renderObject(object runtime.Object, group Group) (manifest, error) {
	metadata, err := meta.Accessor(object)
	if err != nil {
		return manifest{}, err
	}
	size, err := Size(object)
	if err != nil {
		return manifest{}, err
	}
	// Pruning last keeps a renamed policy in force until its successor is.
	options := "PruneLast=true"
	if size > clientSideLimit {
		options += ",ServerSideApply=true"
	}
	wave := syncWave(group.Component, kindOf(object), metadata.GetName())
	metadata.SetLabels(withDefaults(metadata.GetLabels(), map[string]string{
		"app.kubernetes.io/name":       "admitc",
		"app.kubernetes.io/component":  string(group.Component),
		"app.kubernetes.io/part-of":    "admitc",
		"app.kubernetes.io/managed-by": "admitc",
	}))
	metadata.SetAnnotations(withDefaults(metadata.GetAnnotations(), map[string]string{
		"argocd.argoproj.io/sync-wave":           strconv.Itoa(wave),
		"argocd.argoproj.io/sync-options":        options,
		"kustomize.toolkit.fluxcd.io/substitute": "disabled",
	}))
	text, err := encode(object)
	return manifest{object, group.file(), wave, text}, err
}

// withDefaults returns a new map, since a Deployment may share its labels with its selector.
func withDefaults(own, defaults map[string]string) map[string]string {
	maps.Copy(defaults, own)
	return defaults
}

// syncWave puts the runtime before its callers, mutators before the validators
// that count on them, and a binding after its policy. Those waves are negative, so
// that workloads in the same application meet the policies.
//
// A resource that is Degraded fails its wave. The Issuer of the CA is that until its Secret exists,
// so it follows the CA's Certificate. An autoscaler is that without metrics, so nothing waits for it.
//
// The audit follows the policies, since those in force before it was added would not know to admit it.
func syncWave(component Component, kind, name string) int {
	switch {
	case kind == "HorizontalPodAutoscaler", component == Audit:
		return 1
	case kind == "Namespace", kind == "Issuer" && strings.HasSuffix(name, "-self-signed"), kind == "Certificate" && strings.HasSuffix(name, "-ca"):
		return -6
	case component == Runtime:
		return -5
	case kind == mutatingBinding:
		return -3
	case component == Mutation:
		return -4
	case component == Validation && kind != validatingBinding:
		return -2
	default:
		return -1
	}
}

const (
	mutatingPolicy    = "MutatingAdmissionPolicy"
	mutatingBinding   = "MutatingAdmissionPolicyBinding"
	validatingBinding = "ValidatingAdmissionPolicyBinding"
)

func kindOf(object runtime.Object) string { return object.GetObjectKind().GroupVersionKind().Kind }

// Objects returns the objects in apply order.
func (m *Manifests) Objects() []runtime.Object {
	objects := make([]runtime.Object, len(m.documents))
	for i, document := range m.documents {
		objects[i] = document.object
	}
	return objects
}

// Stream returns all objects as one YAML stream, in apply order.
func (m *Manifests) Stream() []byte {
	texts := make([][]byte, len(m.documents))
	for i, document := range m.documents {
		texts[i] = document.text
	}
	return bytes.Join(texts, []byte(separator))
}
