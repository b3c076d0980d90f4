package rego

import (
	"github.com/open-policy-agent/opa/v1/ast"

	"admitc.dev/admitc/compiler/internal/frontend/rego/expr"
)

// input returns the document that Gatekeeper gives a template, in terms of what a policy's CEL sees.
func input(parameters ast.Value, target Target) value {
	return record{fields: []field{always("parameters", constant{parameters}), always("review", review(target))}}
}

func review(target Target) value {
	request := expr.Global("request")
	current, old := expr.Global("object"), expr.Global("oldObject")
	if target.Deletes {
		// On DELETE Gatekeeper reviews the stored object.
		current = expr.If(current.Is(expr.Null), old, current).Named("reviewed")
	}
	optional := func(name string, v value) field { return field{name, request.Has(name), v} }
	typed := func(name string, typ expr.Type) value { return scalar(request.TypedField(name, typ)) }
	names := func(name string, parts ...string) value {
		var r record
		for _, part := range parts {
			r.fields = append(r.fields, always(part, scalar(request.TypedField(name, "struct").TypedField(part, expr.StringType))))
		}
		return r
	}
	fields := []field{
		optional("dryRun", typed("dryRun", expr.BoolType)),
		always("kind", names("kind", "group", "kind", "version")),
		optional("name", typed("name", expr.StringType)),
		optional("namespace", typed("namespace", expr.StringType)),
		always("object", ofKinds(current, expr.Object)),
		always("oldObject", ofKinds(old, expr.Object|expr.Null)),
		always("operation", typed("operation", expr.StringType)),
		optional("options", typed("options", expr.Dyn)),
		optional("requestKind", names("requestKind", "group", "kind", "version")),
		optional("requestResource", names("requestResource", "group", "resource", "version")),
		optional("requestSubResource", typed("requestSubResource", expr.StringType)),
		always("resource", names("resource", "group", "resource", "version")),
		optional("subResource", typed("subResource", expr.StringType)),
		always("userInfo", ofKinds(request.TypedField("userInfo", "struct").AsDyn(), expr.Object)),
	}
	return record{
		fields:  append(fields, namespaceObject()...),
		partial: "input.review",
		missing: []string{"uid", "_unstable"},
	}
}

// namespaceObject has only what the API server copies into a policy's namespaceObject.
func namespaceObject() []field {
	namespace := expr.Global("namespaceObject").TypedField("metadata", "struct")
	absent := expr.Global("namespaceObject").Is(expr.Null)
	texts := func(name string) field {
		held := dynamic{node: namespace.TypedField(name, "struct").AsDyn(), shape: shape{kinds: expr.Object, item: &shape{kinds: expr.Text}}}
		return field{name, namespace.Has(name), held}
	}
	metadata := record{
		fields:  []field{texts("annotations"), texts("labels"), always("name", scalar(namespace.TypedField("name", expr.StringType)))},
		partial: "input.review.namespaceObject.metadata",
		missing: []string{"creationTimestamp", "deletionTimestamp", "finalizers", "generateName", "managedFields", "ownerReferences", "resourceVersion", "uid"},
	}
	return []field{
		{"namespaceObject", absent, constant{ast.Null{}}},
		{"namespaceObject", expr.Not(absent), record{
			fields:  []field{always("metadata", metadata)},
			partial: "input.review.namespaceObject",
			missing: []string{"apiVersion", "kind", "spec", "status"},
		}},
	}
}
