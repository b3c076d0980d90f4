package ir

import "maps"

// RecordAnnotation names the mutations that changed an object as it was created.
const RecordAnnotation = "admitc.dev/mutated-by"

// RecordPath is the place of RecordAnnotation.
var RecordPath = Fields("metadata", "annotations", RecordAnnotation)

// WithoutRecord returns an object as rules see it under RecordMutations. The result
// shares parts with the object, which stays as it is.
func WithoutRecord(object map[string]any) map[string]any {
	metadata, _ := object["metadata"].(map[string]any)
	annotations, _ := metadata["annotations"].(map[string]any)
	if annotations[RecordAnnotation] == nil {
		return object
	}
	object, metadata, annotations = maps.Clone(object), maps.Clone(metadata), maps.Clone(annotations)
	object["metadata"], metadata["annotations"] = metadata, annotations
	if delete(annotations, RecordAnnotation); len(annotations) == 0 {
		delete(metadata, "annotations")
	}
	return object
}
