package kube

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// AddWorkload gives a custom kind a pod template at that path, and makes it one of
// Workloads. Its CRD, if there is one, must have been added. Without one, the kind
// is known in the given version, or with "" in any.
func (c *Catalog) AddWorkload(group, version, kind string, template Path) error {
	gk := GroupKind{group, kind}
	switch {
	case c.builtin.kinds[gk] != nil:
		return fmt.Errorf("%s is built into Kubernetes", kind)
	case slices.Contains(c.workloads, gk):
		return fmt.Errorf("%s/%s is listed twice", group, kind)
	case c.custom[gk] == nil:
		c.custom[gk] = []*Kind{Schemaless(group, version, kind)}
	case c.Lookup(group, version, kind) == nil:
		return fmt.Errorf("its CRD does not serve version %s", version)
	}
	pod := asCustom(c.builtin.schema("core/v1.PodTemplateSpec"), nil)
	for _, k := range c.custom[gk] {
		switch at := k.Schema.At(template); {
		case at == nil || (at.Type != Object && at.Type != Any) || at.Field("spec").Field("containers") == nil:
			return fmt.Errorf("its CRD has no pod template at %s in version %s", strings.Join(template, "."), k.Version)
		case at.Fields["spec"] == nil || at.Fields["spec"].Fields["containers"] == nil:
			k.Schema = k.Schema.with(template, pod)
		default:
			k.Schema = k.Schema.with(template, at.withKeysOf(pod))
		}
		k.PodPath = template
	}
	c.workloads = append(c.workloads, gk)
	return nil
}

// Workloads is the function Workloads, with the kinds of AddWorkload.
func (c *Catalog) Workloads(forPolicy bool) []GroupKind {
	return append(Workloads(forPolicy), c.workloads...)
}

// with returns a copy of the schema that has another at a path.
func (s *Schema) with(path Path, other *Schema) *Schema {
	if len(path) == 0 {
		return other
	}
	copied := *s
	if s.Type == Any {
		copied = Schema{Type: Object, Open: true, custom: true}
	}
	copied.Fields = map[string]*Schema{}
	maps.Copy(copied.Fields, s.Fields)
	copied.Fields[path[0]] = s.Field(path[0]).with(path[1:], other)
	return &copied
}

// asCustom returns a built-in schema as it is inside a custom kind, where the server
// fills in nothing, drops nothing and respells no quantity. The keys of the list
// around it keep their defaults, which tell the items apart all the same.
func asCustom(s *Schema, keys []string) *Schema {
	if s == nil || s.Type == Any {
		return s
	}
	custom := &Schema{Type: s.Type, Keys: s.Keys, Required: s.Required, Enum: s.Enum, GateOff: s.GateOff, Elem: asCustom(s.Elem, s.Keys), custom: true}
	if s.Type == Quantity {
		custom.Type = Any
	}
	if s.Type == Object {
		custom.Fields, custom.Open = map[string]*Schema{}, true
	}
	for name, field := range s.Fields {
		if custom.Fields[name] = asCustom(field, nil); slices.Contains(keys, name) {
			custom.Fields[name].Default = field.Default
		}
	}
	return custom
}

// withKeysOf gives a CRD's copy of a built-in schema the list keys that generators of CRDs often leave out.
func (s *Schema) withKeysOf(builtin *Schema) *Schema {
	if s == nil || builtin == nil || s.Type != builtin.Type {
		return s
	}
	copied := *s
	copied.GateOff = builtin.GateOff // the Pods lose the field
	if len(s.Keys) == 0 {
		copied.Keys = builtin.Keys
	}
	copied.Elem, copied.Fields = s.Elem.withKeysOf(builtin.Elem), maps.Clone(s.Fields)
	for name, field := range s.Fields {
		copied.Fields[name] = field.withKeysOf(builtin.Fields[name])
	}
	return &copied
}
