// Package manifest reads Kubernetes objects as kubectl does, from streams of any
// length. Splitting a stream is cheap and serial; decoding the pieces is neither.
package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	yamlnodes "go.yaml.in/yaml/v3"
	kubejson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	"admitc.dev/admitc/compiler/diag"
)

// Object is a Kubernetes object with the place where it starts, if it has one.
type Object struct {
	Pos     diag.Pos
	Content map[string]any
}

// Error is a fault at some place in a file.
type Error struct {
	Pos     diag.Pos
	Message string
}

func (e *Error) Error() string { return e.Pos.String() + ": " + e.Message }

// Chunk is the text of a document, or of one item of a long List.
type Chunk struct {
	Pos  diag.Pos
	Text []byte
	// list is what is known of the List that the item is from.
	list typeMeta
}

type typeMeta struct{ apiVersion, kind string }

// Read returns all the objects of a stream, or all of its faults.
func Read(file string, stream io.Reader) ([]Object, error) {
	var objects []Object
	var faults []error
	for chunk, err := range Split(file, stream) {
		var decoded []Object
		if err == nil {
			decoded, err = chunk.Decode()
		}
		objects, faults = append(objects, decoded...), append(faults, err)
	}
	return objects, errors.Join(faults...)
}

// Decode returns the chunk's objects: none for an empty document, and the items
// of a List. The sound items of a List come back beside the error about others.
func (c Chunk) Decode() ([]Object, error) {
	text := c.Text
	if !json.Valid(text) {
		var err error
		if text, err = yaml.YAMLToJSON(text); err != nil {
			return nil, c.syntaxError(err)
		}
	}
	var value any
	if err := kubejson.Unmarshal(text, &value); err != nil {
		return nil, c.syntaxError(err)
	}
	if value == nil {
		return nil, nil
	}
	return flatten(value, c.list, c.start(), c.itemPlaces)
}

// flatten calls places only for a List, since it parses the text once more.
func flatten(value any, list typeMeta, pos diag.Pos, places func() []diag.Pos) ([]Object, error) {
	content, ok := value.(map[string]any)
	if !ok {
		return nil, &Error{pos, "not a Kubernetes object: want a map with apiVersion and kind"}
	}
	// The items of a PodList, say, do not repeat their type.
	if kind := strings.TrimSuffix(list.kind, "List"); kind != "" && content["kind"] == nil {
		content["apiVersion"], content["kind"] = list.apiVersion, kind
	}
	var own typeMeta
	own.apiVersion, _ = content["apiVersion"].(string)
	own.kind, _ = content["kind"].(string)
	if own.apiVersion == "" || own.kind == "" {
		return nil, &Error{pos, "not a Kubernetes object: it needs both apiVersion and kind"}
	}
	items, hasItems := content["items"].([]any)
	if own.kind != "List" && (!hasItems || !strings.HasSuffix(own.kind, "List")) {
		return []Object{{pos, content}}, nil
	}

	var objects []Object
	var faults []error
	known := places()
	for i, item := range items {
		if i < len(known) {
			pos = known[i]
		}
		inner, err := flatten(item, own, pos, func() []diag.Pos { return nil })
		objects, faults = append(objects, inner...), append(faults, err)
	}
	return objects, errors.Join(faults...)
}

// start skips the comments that head a document, such as Helm's "# Source:".
func (c Chunk) start() diag.Pos {
	pos := c.Pos
	for line := range bytes.Lines(c.Text) {
		if !isBlank(line) {
			break
		}
		pos.Line++
	}
	return pos
}

func (c Chunk) itemPlaces() []diag.Pos {
	var list struct{ Items []yamlnodes.Node }
	if yamlnodes.Unmarshal(c.Text, &list) != nil {
		return nil // the items then take the List's place
	}
	places := make([]diag.Pos, len(list.Items))
	for i, item := range list.Items {
		places[i] = diag.Pos{File: c.Pos.File, Line: c.Pos.Line + item.Line - 1, Column: item.Column}
	}
	return places
}

var yamlErrorLine = regexp.MustCompile(`^yaml: line (\d+): `)

func (c Chunk) syntaxError(err error) error {
	pos, message := c.start(), err.Error()
	if found := yamlErrorLine.FindStringSubmatch(message); found != nil {
		line, _ := strconv.Atoi(found[1])
		pos.Line, message = c.Pos.Line+line-1, message[len(found[0]):]
	}
	return &Error{pos, "bad YAML: " + strings.TrimPrefix(message, "yaml: ")}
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

// IsNamespace reports whether the object is a Namespace.
func (r Ref) IsNamespace() bool { return r.APIVersion == "v1" && r.Kind == "Namespace" }

func (r Ref) String() string {
	switch {
	case r.Name == "":
		return r.Kind
	case r.Namespace == "":
		return r.Kind + " " + r.Name
	}
	return fmt.Sprintf("%s %s/%s", r.Kind, r.Namespace, r.Name)
}
