package spec

import (
	"bytes"
	"reflect"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/kustomize/kyaml/yaml"

	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/document"
)

// Document is a document with its file's text, ready to be decoded into a struct.
//
// A struct's field is read from the key that its tag names: `spec:"name,option"`.
//
//	required  the key must be there, and neither null nor empty
//	map       a Value must be a map
//	literal   in a Value, $cel and $lookup mean nothing
//
// With `enum:"A,B=ALIAS"` a text, or each of a list, must be one of those in any
// letter case, and gets the canonical spelling. An untagged field named Pos gets the
// place of the map, or of its key in a map of structs. An embedded struct's fields
// count as the outer one's. Other fields are left alone, and other keys are errors.
//
// Fields may be structs, pointers, slices, maps by string, strings, bools, integers,
// Text, Value, metav1.LabelSelector, any (plain JSON, as kubectl reads it) and
// *yaml.Node (to decode later). A null is an absent field, except in a Value.
type Document struct {
	*document.Document
	lines [][]rune
}

// Documents returns a source's sound documents, and the errors of the others.
func Documents(source Source) ([]Document, diag.List) {
	var (
		documents []Document
		problems  diag.List
	)
	var lines [][]rune
	for _, line := range document.Lines(source.Content) {
		lines = append(lines, []rune(line))
	}
	for read, problem := range document.Read(source.Name, bytes.NewReader(source.Content)) {
		if problem != nil {
			problems = append(problems, problem)
		} else {
			documents = append(documents, Document{read, lines})
		}
	}
	return documents, problems
}

// Text returns one of the document's scalars as it was written. For nil it is not Given.
func (d Document) Text(node *yaml.Node) Text {
	if node == nil {
		return Text{}
	}
	return Text{Value: node.Value, Pos: d.At(node), written: &scalar{node, d.lines}}
}

// Name returns metadata.name.
func (d Document) Name() Text { return d.Text(document.Field(d.Node, "metadata", "name")) }

// Annotation returns an annotation's value, which is not Given if there is none.
func (d Document) Annotation(key string) Text {
	return d.Text(document.Field(d.Node, "metadata", "annotations", key))
}

// envelope is what surrounds a spec.
type envelope struct {
	APIVersion Text       `spec:"apiVersion,required"`
	Kind       Text       `spec:"kind,required"`
	Metadata   metadata   `spec:"metadata,required"`
	Spec       *yaml.Node `spec:"spec"`
	Status     any        `spec:"status"`
}

// metadata takes what kustomize and the API server add, too.
type metadata struct {
	Name        Text              `spec:"name,required"`
	Namespace   string            `spec:"namespace"`
	Labels      map[string]string `spec:"labels"`
	Annotations map[string]string `spec:"annotations"`

	CreationTimestamp any `spec:"creationTimestamp"`
	Finalizers        any `spec:"finalizers"`
	Generation        any `spec:"generation"`
	ManagedFields     any `spec:"managedFields"`
	OwnerReferences   any `spec:"ownerReferences"`
	ResourceVersion   any `spec:"resourceVersion"`
	SelfLink          any `spec:"selfLink"`
	UID               any `spec:"uid"`
}

// Decode checks apiVersion, kind and metadata, and reads spec into the struct that
// into points at. The struct's untagged Name, if it has one, gets metadata.name.
func (d Document) Decode(into any) diag.List { return d.decode(into).problems }

func (d Document) decode(into any) *decoder { return d.decodeWith(&decoder{Document: d}, into) }

// decodeOver keeps what the struct holds, but for what the document says otherwise.
func (d Document) decodeOver(into any) *decoder {
	return d.decodeWith(&decoder{Document: d, merges: true}, into)
}

func (d Document) decodeWith(decoder *decoder, into any) *decoder {
	var outer envelope
	decoder.into(&outer, d.Node, "this "+d.Kind)
	name := outer.Metadata.Name
	// Gatekeeper's own library has names that only its offline tools accept.
	if d.Group() == Group && name.Value != "" && len(validation.IsDNS1123Subdomain(name.Value)) > 0 {
		decoder.problems.Errorf(diag.Spec, name.Pos, "the name %q must be at most 253 lower-case letters, digits, - and ., "+
			"with a letter or digit at each end and beside each dot", name.Value)
	}
	target := reflect.ValueOf(into).Elem()
	if field, ok := target.Type().FieldByName("Name"); ok && field.Tag == "" {
		target.FieldByIndex(field.Index).Set(reflect.ValueOf(name))
	}
	if outer.Spec != nil {
		decoder.into(into, outer.Spec, "spec")
	} else if required := requiredKeys(target.Type()); len(required) > 0 {
		decoder.errorf(d.Node, `this %s needs "spec", with %s`, d.Kind, strings.Join(required, " and "))
	}
	return decoder
}

// DecodeNode reads one of the document's nodes into what into points at. Errors call
// the node by name. A nil node changes nothing.
func (d Document) DecodeNode(node *yaml.Node, name string, into any) diag.List {
	decoder := decoder{Document: d}
	if node != nil {
		decoder.into(into, node, name)
	}
	return decoder.problems
}
