package eval

import (
	"encoding/json"
	"fmt"

	"admitc.dev/admitc/compiler/runtime/ir"
)

// Inventory holds the objects that rules read beside the request, and of each only
// what they read. It is safe for concurrent use.
type Inventory struct {
	tables map[string]*table // by tableKey
	byKind map[ir.Kind][]*table
}

// NewInventory returns an empty inventory for the sources, which may be of several programs.
func NewInventory(sources []ir.Source) (*Inventory, error) {
	inventory := &Inventory{tables: map[string]*table{}, byKind: map[ir.Kind][]*table{}}
	for _, source := range sources {
		key := tableKey(source)
		if inventory.tables[key] != nil {
			continue
		}
		t, err := newTable(source)
		if err != nil {
			return nil, fmt.Errorf("inventory %s: %w", source.Name, err)
		}
		inventory.tables[key], inventory.byKind[source.Kind] = t, append(inventory.byKind[source.Kind], t)
	}
	return inventory, nil
}

// tableKey is the same for the sources that keep the same parts of the same objects.
func tableKey(source ir.Source) string {
	source.Name, source.SameNamespace, source.SelfToo, source.Optional = "", false, false, false
	key, _ := json.Marshal(source) // The IR always encodes.
	return string(key)
}

// Stored is an object that has been cut down for an Inventory.
type Stored struct {
	kind            ir.Kind
	namespace, name string
	// rows has one for each table of the kind, which is nil where the table leaves the object out.
	rows []*row
}

// Prepare cuts an object down, and keeps no reference to it. The kind is that of a Source.
func (v *Inventory) Prepare(kind ir.Kind, object map[string]any) Stored {
	of := subjectOf(object)
	stored := Stored{kind: kind, name: of.name(), rows: make([]*row, len(v.byKind[kind]))}
	stored.namespace, _ = of.metadata["namespace"].(string)
	for i, t := range v.byKind[kind] {
		if t.selects(stored.namespace, stored.name, of.labels) {
			stored.rows[i] = t.newRow(stored.namespace, stored.name, object)
		}
	}
	return stored
}

// Put adds an object, or replaces the one of its name.
func (v *Inventory) Put(object Stored) {
	for i, t := range v.byKind[object.kind] {
		t.put(object.namespace, object.name, object.rows[i])
	}
}

// Delete removes the object of that name.
func (v *Inventory) Delete(object Stored) {
	for _, t := range v.byKind[object.kind] {
		t.put(object.namespace, object.name, nil)
	}
}

// Replace makes these the objects that a watch covers, all at once.
func (v *Inventory) Replace(watch ir.Watch, objects []Stored) {
	for i, t := range v.byKind[watch.Kind] {
		rows := make([]*row, 0, len(objects))
		for _, object := range objects {
			if object.rows[i] != nil {
				rows = append(rows, object.rows[i])
			}
		}
		t.replace(watch, rows)
	}
}

// SetUnserved says whether the cluster lacks a kind. While it does, reading the kind fails.
func (v *Inventory) SetUnserved(kind ir.Kind, unserved bool) {
	for _, t := range v.byKind[kind] {
		t.unserved.Store(unserved)
	}
}

// Size counts the objects of a kind that the largest of its sources holds.
func (v *Inventory) Size(kind ir.Kind) (size int) {
	for _, t := range v.byKind[kind] {
		size = max(size, t.size())
	}
	return size
}
