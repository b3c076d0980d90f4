// Package manifest reads and names the Kubernetes objects that are to be judged.
package manifest

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"iter"
	"strings"

	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/document"
	"admitc.dev/admitc/compiler/spec"
)

// Object is a Kubernetes object with the position where it starts, if it has one.
type Object struct {
	Pos     diag.Pos
	Content map[string]any
}

// Stream yields, in the file's order, either an object or an error.
func Stream(file string, input io.Reader) iter.Seq2[Object, *diag.Diagnostic] {
	return func(yield func(Object, *diag.Diagnostic) bool) {
		for doc, problem := range document.Read(file, input) {
			var object Object
			switch {
			case problem != nil:
			case doc.Kind == "" && doc.IsKustomizes():
				continue
			case doc.APIVersion == "" || doc.Kind == "":
				problem = new(diag.List).Errorf(diag.Syntax, doc.Pos, "not a Kubernetes object: it needs both apiVersion and kind")
			default:
				object = Object{doc.Pos, doc.Object()}
			}
			if !yield(object, problem) {
				return
			}
		}
	}
}

// Read returns all of a file's objects, and all of its errors.
func Read(file string, input io.Reader) (objects []Object, problems diag.List) {
	for object, problem := range Stream(file, input) {
		if problem != nil {
			problems = append(problems, problem)
		} else {
			objects = append(objects, object)
		}
	}
	return objects, problems
}

// ReadAll is Read for files that are in memory.
func ReadAll(sources []spec.Source) (objects []Object, problems diag.List) {
	for _, source := range sources {
		more, moreProblems := Read(source.Name, bytes.NewReader(source.Content))
		objects, problems = append(objects, more...), append(problems, moreProblems...)
	}
	return objects, problems
}

// Namespaces holds the Namespaces among the inputs, by name.
type Namespaces map[string]map[string]any

// Add keeps the object if it is a Namespace.
func (n Namespaces) Add(content map[string]any) {
	if ref := RefOf(content); ref.APIVersion == "v1" && ref.Kind == "Namespace" {
		n[ref.Name] = content
	}
}

// Of returns an object's Namespace, or nil. The fallback is for an object that names none.
func (n Namespaces) Of(content map[string]any, fallback string) map[string]any {
	return n[cmp.Or(RefOf(content).Namespace, fallback, "default")]
}

// Ref names an object.
type Ref struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Namespace  string `json:"namespace,omitempty"`
	Name       string `json:"name,omitempty"`
	UID        string `json:"uid,omitempty"`
}

// RefOf names an object. Its generateName stands in for a missing name.
func RefOf(content map[string]any) Ref {
	metadata, _ := content["metadata"].(map[string]any)
	var ref Ref
	ref.APIVersion, _ = content["apiVersion"].(string)
	ref.Kind, _ = content["kind"].(string)
	ref.Namespace, _ = metadata["namespace"].(string)
	ref.UID, _ = metadata["uid"].(string)
	if ref.Name, _ = metadata["name"].(string); ref.Name == "" {
		ref.Name, _ = metadata["generateName"].(string)
	}
	return ref
}

// IsToolConfiguration reports whether the object is one that never reaches a cluster.
func (r Ref) IsToolConfiguration() bool {
	group, _, _ := strings.Cut(r.APIVersion, "/")
	return group == "admitc.dev" || group == "kustomize.config.k8s.io"
}

func (r Ref) String() string {
	switch {
	case r.Name == "":
		return r.Kind
	case r.Namespace == "":
		return r.Kind + " " + r.Name
	}
	return fmt.Sprintf("%s %s/%s", r.Kind, r.Namespace, r.Name)
}
