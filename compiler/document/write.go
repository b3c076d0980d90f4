package document

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"sigs.k8s.io/kustomize/kyaml/yaml"
)

// ambiguous matches what the encoder, which writes YAML 1.2, might leave plain
// and a YAML 1.1 reader such as kubectl would not take for a string.
var ambiguous = regexp.MustCompile(`^(?i:y|n|yes|no|on|off|=|<<|[-+.0-9][-+.:_0-9]*)$`)

// TextNode returns a scalar that every YAML reader takes for that very text.
func TextNode(text string) *yaml.Node {
	node := &yaml.Node{Kind: yaml.ScalarNode, Tag: yaml.NodeTagString, Value: text}
	// The encoder misplaces these characters in a block.
	if strings.ContainsAny(text, "\t\u0085\u2028\u2029") || ambiguous.MatchString(text) {
		node.Style = yaml.DoubleQuotedStyle
	}
	return node
}

// NodeOf returns what encoding/json makes of the value, with a struct's fields in
// their order.
func NodeOf(value any) (*yaml.Node, error) {
	data, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	return nextNode(decoder)
}

func nextNode(decoder *json.Decoder) (*yaml.Node, error) {
	token, err := decoder.Token()
	if err != nil {
		return nil, err
	}
	if text, isText := token.(string); isText {
		return TextNode(text), nil
	}
	node := &yaml.Node{Kind: yaml.ScalarNode}
	switch token {
	case json.Delim('{'):
		node.Kind = yaml.MappingNode
	case json.Delim('['):
		node.Kind = yaml.SequenceNode
	case nil:
		node.Value = "null"
		return node, nil
	default:
		node.Value = fmt.Sprint(token)
		return node, nil
	}
	for decoder.More() {
		child, err := nextNode(decoder)
		if err != nil {
			return nil, err
		}
		node.Content = append(node.Content, child)
	}
	_, err = decoder.Token()
	return node, err
}
