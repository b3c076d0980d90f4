package gatekeeper

import (
	"bytes"
	"encoding/base64"
	"reflect"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/kustomize/kyaml/yaml"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/diag"
	yamldocument "admitc.dev/admitc/compiler/document"
	"admitc.dev/admitc/compiler/spec"
)

// lineWidth is what a value may take on one line.
const lineWidth = 90

// A stream writes specs as YAML, by the tags that they are read by.
type stream struct{ bytes.Buffer }

func (s *stream) comment(text string) {
	isBreak := func(r rune) bool { return strings.ContainsRune("\r\u0085\u2028\u2029", r) }
	for line := range strings.Lines(strings.TrimSpace(text)) {
		s.WriteString(strings.TrimSpace("# "+strings.Join(strings.FieldsFunc(line, isBreak), " ")) + "\n")
	}
}

func (s *stream) spec(kind, name, origin string, body any) {
	s.document(spec.APIVersion, kind, name, origin, nodeOf(reflect.ValueOf(body)))
}

// provider keeps Gatekeeper's kind, which serves both languages.
func (s *stream) provider(p spec.Provider) {
	s.document("externaldata"+groupSuffix+"/v1beta1", "Provider", p.Name.Value, "", nodeOf(reflect.ValueOf(providerSpec{
		URL:      spec.Text{Value: p.URL},
		CABundle: spec.Text{Value: base64.StdEncoding.EncodeToString([]byte(p.CABundle))},
		Timeout:  p.TimeoutSeconds,
	})))
}

func (s *stream) document(apiVersion, kind, name, comment string, body *yaml.Node) {
	if s.Len() > 0 {
		s.WriteString("---\n")
	}
	s.comment(comment)
	encoder := yaml.NewEncoder(s)
	// Neither can fail: the nodes are well formed, and the writer is a buffer.
	_ = encoder.Encode(mapping(
		text("apiVersion"), text(apiVersion), text("kind"), text(kind),
		text("metadata"), mapping(text("name"), text(name)), text("spec"), body))
	_ = encoder.Close()
}

func nodeOf(value reflect.Value) *yaml.Node {
	switch given := value.Interface().(type) {
	case spec.Text:
		return text(given.Value)
	case spec.Value:
		return valueNode(given)
	case *metav1.LabelSelector:
		fields, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(given) // it holds only strings
		return valueNode(spec.ValueOf(fields, diag.Pos{}))
	case bool, int:
		return valueNode(spec.ValueOf(given, diag.Pos{}))
	}
	switch value.Kind() {
	case reflect.Pointer:
		return nodeOf(value.Elem())
	case reflect.Slice:
		items := make([]*yaml.Node, value.Len())
		for i := range items {
			items[i] = nodeOf(value.Index(i))
		}
		return sequence(items)
	}
	return structNode(value)
}

// expressionKeys are the keys whose text is CEL.
var expressionKeys = []string{"when", "require", "expression", "violations"}

func structNode(value reflect.Value) *yaml.Node {
	node := mapping()
	for declared, field := range value.Fields() {
		key, _, _ := strings.Cut(declared.Tag.Get("spec"), ",")
		if key == "" || field.IsZero() {
			continue
		}
		if given, ok := field.Interface().(spec.Text); ok && slices.Contains(expressionKeys, key) {
			node.Content = append(node.Content, text(key), expression(given.Value))
		} else {
			node.Content = append(node.Content, text(key), nodeOf(field))
		}
	}
	return node
}

func valueNode(value spec.Value) *yaml.Node {
	looksComputed := func(entry spec.Entry) bool {
		key := strings.ToLower(entry.Key.Value)
		return strings.HasPrefix(key, "$cel") || strings.HasPrefix(key, "$lookup")
	}
	switch {
	case value.CEL != nil:
		return mapping(text("$cel"), expression(value.CEL.Value))
	case value.Lookup != nil:
		return mapping(text("$lookup"), nodeOf(reflect.ValueOf(value.Lookup)))
	case slices.ContainsFunc(value.Map, looksComputed):
		return mapping(text("$cel"), expression(celast.Print(celast.Literal(plain(value)))))
	case value.Map != nil:
		node := mapping()
		for _, entry := range value.Map {
			node.Content = append(node.Content, text(entry.Key.Value), valueNode(entry.Value))
		}
		return node
	case value.List != nil:
		items := make([]*yaml.Node, len(value.List))
		for i, item := range value.List {
			items[i] = valueNode(item)
		}
		return sequence(items)
	}
	if given, ok := value.Scalar.(string); ok {
		return text(given)
	}
	// CEL and YAML spell numbers, booleans and null alike.
	return &yaml.Node{Kind: yaml.ScalarNode, Value: celast.Print(celast.Literal(value.Scalar))}
}

// expression keeps CEL as it was written, unless that is one long line.
func expression(cel string) *yaml.Node {
	cel = strings.TrimSpace(cel)
	// YAML has no block form for lines that end in a space.
	unwieldy := strings.Contains(cel, " \n") || (len(cel) > lineWidth && !strings.Contains(cel, "\n"))
	if parsed, err := celast.Parse(cel); err == nil && unwieldy {
		cel = celast.Format(parsed, lineWidth)
	}
	return text(cel)
}

var text = yamldocument.TextNode

func mapping(keysAndValues ...*yaml.Node) *yaml.Node {
	return &yaml.Node{Kind: yaml.MappingNode, Content: keysAndValues}
}

// sequence puts a short list of scalars on one line.
func sequence(items []*yaml.Node) *yaml.Node {
	node := &yaml.Node{Kind: yaml.SequenceNode, Content: items, Style: yaml.FlowStyle}
	width := 0
	for _, item := range items {
		if width += len(item.Value) + len(", "); width > lineWidth || item.Kind != yaml.ScalarNode {
			node.Style = 0
		}
	}
	return node
}
