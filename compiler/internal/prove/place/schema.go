package place

import (
	"slices"

	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// Schema answers questions about the places of one kind.
type Schema struct{ Kind *kube.Kind }

// PathOf turns one of kube's paths, whose * is an item or a map's entry, into one of ours.
func (k Schema) PathOf(pattern kube.Path) ir.Path {
	path := ir.Fields(pattern...)
	for i, name := range pattern {
		if name == ir.Any && k.TypeAt(path[:i]) == kube.List {
			path[i] = ir.Segment{Items: &ir.Items{}}
		}
	}
	return path
}

func (k Schema) SchemaAt(path ir.Path) *kube.Schema { return k.Kind.Schema.At(path.Pattern()) }

func (k Schema) TypeAt(path ir.Path) kube.Type { return TypeOf(k.SchemaAt(path)) }

func TypeOf(schema *kube.Schema) kube.Type {
	if schema == nil {
		return kube.Any
	}
	return schema.Type
}

// DropsZero reports whether the server leaves out an empty value at the path.
func (k Schema) DropsZero(path ir.Path) bool {
	schema := k.SchemaAt(path)
	return schema != nil && schema.OmitZero && FinalItems(path) == nil
}

func IsScalarType(t kube.Type) bool {
	return t != kube.Any && t != kube.List && t != kube.Map && t != kube.Object
}

// HoldsContainers reports whether the path leads to one of a pod's lists of containers.
func (k Schema) HoldsContainers(path ir.Path) bool {
	return k.Kind.PodPath != nil && slices.ContainsFunc([]string{"containers", "initContainers", "ephemeralContainers"}, func(name string) bool {
		return SameLists(path, ir.Fields(k.Kind.PodPath...).Join(ir.Fields("spec", name)...))
	})
}
