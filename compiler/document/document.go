// Package document reads Kubernetes documents from YAML and JSON as people save
// them, one at a time, and keeps the place of everything.
package document

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"iter"
	"path"
	"regexp"
	"strings"

	"sigs.k8s.io/kustomize/kyaml/yaml"

	"admitc.dev/admitc/compiler/diag"
)

// The limits on one document. docs/input.md states them.
const (
	maxSize  = 16 << 20
	maxDepth = 256
	// maxAliasGrowth is how many bytes aliases may add.
	maxAliasGrowth = 1 << 20
	// streamAfter is the size past which a list is read item by item.
	streamAfter = 1 << 20
)

// Document is one YAML document or JSON value, or one item of a list.
type Document struct {
	// Node has no aliases, merge keys or duplicate keys left. It need not be a map.
	Node *yaml.Node
	Pos  diag.Pos
	// APIVersion and Kind are empty where the document has none.
	APIVersion, Kind string
	// IsJSON says that the document was written as JSON.
	IsJSON bool
}

// IsKustomizes reports whether the document is for kustomize, where it needs no apiVersion or kind.
func (d *Document) IsKustomizes() bool {
	name := path.Base(strings.ReplaceAll(d.Pos.File, `\`, "/"))
	return d.Kind == "Kustomization" || strings.HasPrefix(strings.ToLower(name), "kustomiz") // kustomizeconfig.yaml too
}

// Group returns the API group, which is empty for the core one.
func (d *Document) Group() string {
	if group, _, found := strings.Cut(d.APIVersion, "/"); found {
		return group
	}
	return ""
}

// At returns the place of one of the document's nodes.
func (d *Document) At(node *yaml.Node) diag.Pos {
	return diag.Pos{File: d.Pos.File, Line: node.Line, Column: node.Column}
}

// Field returns the node under those keys, or nil.
func Field(node *yaml.Node, keys ...string) *yaml.Node {
	if len(keys) == 0 {
		return node
	}
	for key, value := range Fields(node) {
		if key.Value == keys[0] {
			return Field(value, keys[1:]...)
		}
	}
	return nil
}

// Fields yields the keys and values of a map, and nothing for any other node or nil.
func Fields(node *yaml.Node) iter.Seq2[*yaml.Node, *yaml.Node] {
	return func(yield func(key, value *yaml.Node) bool) {
		if node == nil || node.Kind != yaml.MappingNode {
			return
		}
		for i := 0; i+1 < len(node.Content); i += 2 {
			if !yield(node.Content[i], node.Content[i+1]) {
				return
			}
		}
	}
}

// Text returns the scalar under those keys as it was written, or "".
func Text(node *yaml.Node, keys ...string) string {
	if node = Field(node, keys...); node == nil || IsNull(node) {
		return ""
	}
	return node.Value
}

// Read yields, in the file's order, either a document or an error. It skips
// empty documents, opens lists, and goes on after an error with the next document.
// Its memory is bounded by the largest document, not by their number.
func Read(name string, input io.Reader) iter.Seq2[*Document, *diag.Diagnostic] {
	return func(yield func(*Document, *diag.Diagnostic) bool) {
		r := &reader{file: name, yield: yield}
		sections := newSections(input)
		for !r.stopped && sections.next() {
			r.section(sections, sections.line)
		}
		if sections.err != nil {
			r.errorf(sections.line, 1, "cannot read on: %v", sections.err)
		}
	}
}

type reader struct {
	file    string
	yield   func(*Document, *diag.Diagnostic) bool
	stopped bool
}

func (r *reader) send(document *Document, problem *diag.Diagnostic) {
	r.stopped = r.stopped || !r.yield(document, problem)
}

func (r *reader) errorf(line, column int, format string, args ...any) {
	var list diag.List
	r.send(nil, list.Errorf(diag.Syntax, diag.Pos{File: r.file, Line: line, Column: column}, format, args...))
}

var (
	jsonStart = regexp.MustCompile(`^\s*(\[\s*)?\{\s*["/]`)
	// slashComment must be JSON's error, since YAML would take it for a part of the next key.
	slashComment = regexp.MustCompile(`(?m)^\s*//`)
)

// section reads what stands between two document markers. As for kubectl, what
// starts as JSON is JSON, unless only YAML can read it.
func (r *reader) section(input io.Reader, line int) {
	head, _ := io.ReadAll(io.LimitReader(input, streamAfter)) // sections keeps the error
	isJSON, all := jsonStart.Match(head), io.MultiReader(bytes.NewReader(head), input)
	switch large := len(head) == streamAfter; {
	case isJSON && (large || json.Valid(head) || slashComment.Match(head)):
		r.json(all, line)
	case isJSON:
		if node, err := parse(head, line); err == nil {
			r.emit(node, origin{size: len(head)})
		} else {
			r.json(all, line)
		}
	case large:
		r.largeYAML(bufio.NewReader(all), line)
	default:
		r.emit(r.parseYAML(head, line), origin{size: len(head)})
	}
}

// origin is what a node's surroundings say about it.
type origin struct {
	size   int
	isJSON bool
	// list is the map in whose items the node stands, if any.
	list *yaml.Node
}

// emit yields a parsed node, unless it is nil or unsound.
func (r *reader) emit(node *yaml.Node, from origin) {
	if node == nil {
		return
	}
	problems := resolve(r.file, node, from.size)
	for _, problem := range problems {
		r.send(nil, problem)
	}
	if len(problems) == 0 {
		r.open(node, from)
	}
}

// open yields a resolved node, or its items if it is a list.
func (r *reader) open(node *yaml.Node, from origin) {
	if IsNull(node) || isHelmPreamble(node) {
		return
	}
	inheritType(node, from.list)
	kind, items := Text(node, "kind"), Field(node, "items")
	switch {
	case from.isJSON && node.Kind == yaml.SequenceNode && from.list == nil: // as jq prints them
		items = node
	case kind == "List" && items == nil:
		r.errorf(node.Line, node.Column, `a List needs "items"`)
		return
	case !strings.HasSuffix(kind, "List") || items == nil:
		document := &Document{Node: node, APIVersion: Text(node, "apiVersion"), Kind: kind, IsJSON: from.isJSON}
		document.Pos = diag.Pos{File: r.file, Line: node.Line, Column: node.Column}
		r.send(document, nil)
		return
	case items.Kind != yaml.SequenceNode && !IsNull(items):
		r.errorf(items.Line, items.Column, `the "items" of a %s must be a list`, kind)
		return
	}
	from.list = node
	for _, item := range items.Content {
		r.open(item, from)
	}
}

// inheritType gives an item of a PodList the type that the API server leaves out.
func inheritType(item, list *yaml.Node) {
	kind, typed := strings.CutSuffix(Text(list, "kind"), "List")
	if !typed || kind == "" || item.Kind != yaml.MappingNode {
		return
	}
	for _, field := range [][2]string{{"apiVersion", Text(list, "apiVersion")}, {"kind", kind}} {
		if Field(item, field[0]) == nil {
			for _, text := range field {
				item.Content = append(item.Content, &yaml.Node{
					Kind: yaml.ScalarNode, Tag: yaml.NodeTagString, Value: text, Line: item.Line, Column: item.Column,
				})
			}
		}
	}
}

// isHelmPreamble tells the two lines that `helm template` prints first for a chart from an OCI registry.
func isHelmPreamble(node *yaml.Node) bool {
	return len(node.Content) == 4 && Text(node, "Pulled") != "" && Text(node, "Digest") != ""
}
