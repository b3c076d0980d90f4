package render

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/runtime"
)

// Size returns the length of an object as JSON.
func Size(object runtime.Object) (int, error) {
	data, err := json.Marshal(object)
	return len(data), err
}

// encode keeps the order of the API types' fields, which sigs.k8s.io/yaml would
// sort: a variable's name belongs above its expression.
func encode(object runtime.Object) ([]byte, error) {
	data, err := json.Marshal(object)
	if err != nil {
		return nil, err
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	root, err := readNode(decoder)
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

func readNode(decoder *json.Decoder) (*yaml.Node, error) {
	token, err := decoder.Token()
	if err != nil {
		return nil, err
	}
	switch token := token.(type) {
	case json.Delim:
		return readCollection(decoder, token)
	case string:
		return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: token, Style: styleOf(token)}, nil
	case nil:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: "null"}, nil
	default:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: fmt.Sprint(token)}, nil
	}
}

func readCollection(decoder *json.Decoder, opening json.Delim) (*yaml.Node, error) {
	node := &yaml.Node{Kind: yaml.SequenceNode}
	if opening == '{' {
		node.Kind = yaml.MappingNode
	}
	for decoder.More() {
		child, err := readNode(decoder)
		if err != nil {
			return nil, err
		}
		node.Content = append(node.Content, child)
	}
	_, err := decoder.Token()
	return node, err
}

// ambiguous matches what the encoder, which writes YAML 1.2, might leave plain
// and a YAML 1.1 reader such as kubectl would not take for a string.
var ambiguous = regexp.MustCompile(`^(?i:y|n|yes|no|on|off|=|<<|[-+.0-9][-+.:_0-9]*)$`)

func styleOf(text string) yaml.Style {
	switch {
	case strings.ContainsAny(text, "\t\u0085\u2028\u2029"): // the encoder misplaces these in a block
		return yaml.DoubleQuotedStyle
	case strings.Contains(text, "\n"):
		return yaml.LiteralStyle
	case len(text) < 64 && ambiguous.MatchString(text):
		return yaml.DoubleQuotedStyle
	default:
		return 0
	}
}
