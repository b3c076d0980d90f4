package suite

import (
	"admitc.dev/admitc/cmd/internal/manifest"
	"admitc.dev/admitc/compiler/admit"
	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/spec"
)

// inventory returns the stored objects of a case, or nil if no rule reads any.
func (r *Runner) inventory(c spec.TestCase, admitter *admit.Admitter, stored admit.Request) *admit.Inventory {
	var objects []manifest.Object
	for _, inline := range c.Inventory {
		plain, _ := inline.Plain()
		content, _ := plain.(map[string]any)
		objects = append(objects, manifest.Object{Pos: inline.Pos, Content: content})
	}
	for _, file := range c.InventoryFiles {
		found, _ := r.objectsIn(file)
		objects = append(objects, found...)
	}
	inventory, err := admit.NewInventory(admitter)
	if err != nil {
		r.Problems.Errorf(diag.Spec, c.Pos, "%v", err)
		return nil
	}
	for _, object := range objects {
		stored.Object = object.Content
		if ref := manifest.RefOf(object.Content); ref.APIVersion == "" || ref.Kind == "" {
			r.Problems.Errorf(diag.Spec, object.Pos, "an object of the inventory needs both apiVersion and kind")
		} else if inventory != nil {
			if err := inventory.Add(stored); err != nil {
				r.Problems.Errorf(diag.Schema, object.Pos, "%s: %v", ref, err)
			}
		}
	}
	return inventory
}
