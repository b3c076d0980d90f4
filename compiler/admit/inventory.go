package admit

import (
	"cmp"
	"errors"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/runtime/eval"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// Inventory holds the stored objects that rules read beside the request.
type Inventory struct {
	admitter *Admitter
	sources  []ir.Source
	objects  *eval.Inventory
}

// NewInventory returns an empty inventory that serves all of the admitters, or nil if none has a rule that reads one.
func NewInventory(admitters ...*Admitter) (*Inventory, error) {
	var sources []ir.Source
	for _, admitter := range admitters {
		sources = append(sources, admitter.program.Sources()...)
	}
	if len(sources) == 0 {
		return nil, nil
	}
	objects, err := eval.NewInventory(sources)
	return &Inventory{admitters[len(admitters)-1], sources, objects}, err
}

// Watches says which objects the rules read.
func (v *Inventory) Watches() []ir.Watch { return ir.Watches(v.sources) }

// SetUnserved records that the cluster does not serve a kind of Watches.
func (v *Inventory) SetUnserved(kind ir.Kind) { v.objects.SetUnserved(kind, true) }

// Add stores a request's Object as a server would, with its defaults and its namespace,
// in place of one with that name. It leaves out an object that no rule reads.
func (v *Inventory) Add(stored Request) error {
	written := unstructured.Unstructured{Object: stored.Object}
	gvk := written.GroupVersionKind()
	isRead := func(source ir.Source) bool { return source.Kind.Covers(gvk.Group, gvk.Kind) }
	if !slices.ContainsFunc(v.sources, isRead) {
		return nil
	}
	if written.GetName() == "" {
		return errors.New("a stored object needs a name")
	}
	kind, object := v.admitter.kindOf(gvk), ir.Clone(stored.Object)
	if !stored.NoDefaults {
		if err := kind.Default(object); err != nil {
			return err
		}
	}
	namespace := written.GetNamespace()
	switch scope := cmp.Or(stored.Scope, kind.Scope); {
	case scope == kube.Cluster:
		namespace = ""
	case scope == kube.Namespaced, v.takesAsNamespaced(gvk.Group, gvk.Kind):
		namespace = cmp.Or(namespace, stored.DefaultNamespace, metav1.NamespaceDefault)
	}
	object = withMetadata(object, "namespace", namespace)
	for _, source := range v.sources {
		if isRead(source) {
			v.objects.Put(v.objects.Prepare(source.Kind, object))
		}
	}
	return nil
}

// takesAsNamespaced decides for a kind of unknown scope. A request for one gets a
// namespace, so its stored version needs the same, or it would pass for another object.
func (v *Inventory) takesAsNamespaced(group, name string) bool {
	return slices.ContainsFunc(v.admitter.Kinds(), func(k ir.Kind) bool { return k.Kind == name && k.Covers(group, name) }) ||
		slices.ContainsFunc(v.sources, func(s ir.Source) bool { return s.Kind.Covers(group, name) && s.Kind.Scope == ir.Namespaced })
}
