package audit

import (
	"context"
	"errors"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/client-go/rest"

	"admitc.dev/admitc/compiler/admit"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// ReadInventory lists what the runtime would watch, in all namespaces and with each object's status.
func ReadInventory(ctx context.Context, config *rest.Config, inventory *admit.Inventory) error {
	watches := inventory.Watches()
	var kinds []ir.Kind
	for _, watch := range watches {
		kinds = append(kinds, watch.Kind)
	}
	var c Cluster
	if _, err := c.Connect(ctx, config, kinds); err != nil {
		return err
	}
	if len(c.faults) > 0 {
		return errors.New(c.faults[0])
	}
	for _, watch := range watches {
		at := slices.IndexFunc(c.resources, func(r resource) bool { return r.Group == watch.Kind.Group && r.Resource == watch.Kind.Resource })
		if at < 0 {
			inventory.SetUnserved(watch.Kind)
		} else if err := c.listInto(ctx, inventory, c.resources[at], watch); err != nil {
			return fmt.Errorf("cannot list %s for the inventory: %w", c.resources[at].GroupResource(), err)
		}
	}
	return nil
}

func (c *Cluster) listInto(ctx context.Context, inventory *admit.Inventory, r resource, watch ir.Watch) error {
	var options metav1.ListOptions
	if watch.Name != "" {
		options.FieldSelector = fields.OneTermEqualSelector("metadata.name", watch.Name).String()
	}
	for object, err := range list(ctx, c.client.Resource(r.GroupVersionResource).Namespace(watch.Namespace), options) {
		if err == nil {
			err = inventory.Add(admit.Request{Object: object.Object, Scope: r.scope, NoDefaults: true})
		}
		if err != nil {
			return err
		}
	}
	return nil
}
