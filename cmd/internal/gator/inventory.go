package gator

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"admitc.dev/admitc/cmd/internal/manifest"
	"admitc.dev/admitc/compiler/gatekeeper"
	"admitc.dev/admitc/compiler/runtime/eval"
	"admitc.dev/admitc/compiler/runtime/ir"
	"admitc.dev/admitc/compiler/spec"
)

// stored returns the objects of a case's inventory.
func (r runner) stored(c gatekeeper.SuiteCase) (all []manifest.Object, err error) {
	for _, file := range c.Inventory {
		objects, err := r.objects(file)
		if err != nil {
			return nil, err
		}
		all = append(all, objects...)
	}
	return all, nil
}

// syncSet tells the front end which kinds a test's cases store, since gator needs no Config to sync them.
func (r runner) syncSet(test gatekeeper.SuiteTest) []spec.Source {
	var kinds []string
	for _, c := range test.Cases {
		objects, _ := r.stored(c) // the case reports that
		for _, object := range objects {
			kind := (&unstructured.Unstructured{Object: object.Content}).GroupVersionKind()
			kinds = append(kinds, fmt.Sprintf("{group: %q, version: %q, kind: %q}", kind.Group, kind.Version, kind.Kind))
		}
	}
	if kinds == nil {
		return nil
	}
	const form = "{apiVersion: syncset.gatekeeper.sh/v1alpha1, kind: SyncSet, metadata: {name: of-the-suite}, spec: {gvks: [%s]}}"
	return []spec.Source{{Name: "the suite's inventory", Content: fmt.Appendf(nil, form, strings.Join(kinds, ", "))}}
}

// inventoryOf holds the objects as they are written, each under its own version alone.
func inventoryOf(objects []manifest.Object, sources []ir.Source) (*eval.Inventory, error) {
	inventory, err := eval.NewInventory(sources)
	if err != nil {
		return nil, err
	}
	for _, object := range objects {
		kind := (&unstructured.Unstructured{Object: object.Content}).GroupVersionKind()
		for _, source := range sources {
			if source.Kind.Covers(kind.Group, kind.Kind) && source.Kind.Version == kind.Version {
				inventory.Put(inventory.Prepare(source.Kind, object.Content))
			}
		}
	}
	return inventory, nil
}
