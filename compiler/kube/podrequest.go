package kube

import "admitc.dev/admitc/compiler/runtime/ir"

// PodRequestKind describes the kind of one of ir.PodRequests, or returns nil for any
// other. These are no part of a Catalog, since none is stored or listed.
func PodRequestKind(group, kind string) *Kind {
	request := ir.PodRequestOf(group, kind)
	if request == nil {
		return nil
	}
	flag, text := &Schema{Type: Bool, OmitZero: true}, &Schema{Type: String, OmitZero: true}
	schema := &Schema{Type: Object, Fields: map[string]*Schema{}}
	// On the wire the options have no metadata. Offline it says which Pod is meant.
	addObjectMeta(schema)
	switch request.Subresource {
	case ir.Binding:
		schema.Fields["target"], schema.Required = releaseOf(Newest).schema("core/v1.ObjectReference"), []string{"target"}
	case ir.Eviction:
		schema.Fields["deleteOptions"] = &Schema{Type: Object, Open: true, Fields: map[string]*Schema{
			"gracePeriodSeconds": {Type: Int}, "propagationPolicy": text, "dryRun": {Type: List, Elem: text, OmitZero: true},
		}}
	case ir.PortForward:
		schema.Fields["ports"] = &Schema{Type: List, Elem: &Schema{Type: Int, Format: FormatInt32}, OmitZero: true}
	case ir.Exec:
		schema.Fields["command"], schema.Required = &Schema{Type: List, Elem: &Schema{Type: String}, NullWhenAbsent: true}, []string{"command"}
		fallthrough
	default:
		schema.Fields["container"] = text
		for _, name := range []string{"stdin", "stdout", "stderr", "tty"} {
			schema.Fields[name] = flag
		}
	}
	return &Kind{Group: group, Version: request.Kind.Version, Kind: kind, Resource: request.Kind.Resource, Scope: Namespaced, Builtin: true, Schema: schema}
}
