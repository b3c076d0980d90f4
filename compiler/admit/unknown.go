package admit

import (
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/kube"
)

// UnknownFields describes the fields that the object's kind lacks. The server
// drops them before any rule sees them, and kubectl refuses the object.
func (a *Admitter) UnknownFields(object map[string]any) []string {
	kind := a.kindOf((&unstructured.Unstructured{Object: object}).GroupVersionKind())
	found := appendUnknown(nil, kind.Schema, object, make([]string, 0, 32))
	slices.Sort(found)
	return found
}

func appendUnknown(found []string, schema *kube.Schema, value any, path []string) []string {
	if fields, ok := value.(map[string]any); ok && (schema.Type == kube.Object || schema.Type == kube.Map) {
		for name, part := range fields {
			if field := schema.Field(name); field != nil {
				found = appendUnknown(found, field, part, append(path, ".", name))
			} else {
				where := strings.TrimPrefix(strings.Join(path, "")+"."+name, ".")
				found = append(found, "unknown field "+where+diag.DidYouMean(name, schema.FieldNames()))
			}
		}
	} else if items, ok := value.([]any); ok && schema.Type == kube.List {
		for i, item := range items {
			found = appendUnknown(found, schema.Elem, item, append(path, "[", strconv.Itoa(i), "]"))
		}
	}
	return found
}
