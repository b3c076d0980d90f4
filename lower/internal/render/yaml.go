package render

import (
	"bytes"
	"encoding/json"
	"slices"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/runtime"

	"admitc.dev/admitc/compiler/document"
)

// Size returns the length of an object as JSON.
func Size(object runtime.Object) (int, error) {
	data, err := json.Marshal(object)
	return len(data), err
}

// encode keeps the order of the API types' fields, which sigs.k8s.io/yaml would
// sort: a variable's name belongs above its expression.
func encode(object runtime.Object) ([]byte, error) {
	root, err := document.NodeOf(object)
	if err != nil {
		return nil, err
	}
	var text bytes.Buffer
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	if err := encoder.Encode(asManifest(root)); err != nil {
		return nil, err
	}
	err = encoder.Close()
	return text.Bytes(), err
}

// asManifest puts apiVersion first, and drops status, which is the server's to write.
func asManifest(root *yaml.Node) *yaml.Node {
	var first, rest []*yaml.Node
	for field := range slices.Chunk(root.Content, 2) {
		switch field[0].Value {
		case "status":
		case "apiVersion":
			first = field
		default:
			rest = append(rest, field...)
		}
	}
	root.Content = slices.Concat(first, rest)
	return root
}
