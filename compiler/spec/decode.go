package spec

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/kustomize/kyaml/yaml"

	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/document"
)

// decoder fills Go values from a document's nodes, and goes on after an error.
type decoder struct {
	Document
	problems diag.List
	// mended counts the errors that were misspelt keys, read as the ones meant.
	mended int
	// merges says that the target has inherited values. Maps then merge by key, and a written null removes one.
	merges bool
}

func (d *decoder) errorf(node *yaml.Node, format string, args ...any) *diag.Diagnostic {
	return d.problems.Errorf(diag.Spec, d.At(node), format, args...)
}

func (d *decoder) into(pointer any, node *yaml.Node, name string) {
	d.decode(reflect.ValueOf(pointer).Elem(), node, field{key: name})
}

func (d *decoder) decode(target reflect.Value, node *yaml.Node, f field) {
	switch into := target.Addr().Interface().(type) {
	case **yaml.Node:
		*into = node
	case *any:
		*into = d.Plain(node)
	case *Value:
		if !f.isMap || d.is(yaml.MappingNode, node, f) {
			*into = d.value(node, f.literal).over(*into)
		}
	case *Text:
		*into = d.text(node, f)
	case *metav1.LabelSelector:
		*into = d.selector(node, f)
	default:
		d.byKind(target, node, f)
	}
}

func (d *decoder) byKind(target reflect.Value, node *yaml.Node, f field) {
	switch target.Kind() {
	case reflect.Pointer:
		if target.IsNil() || !d.merges {
			target.Set(reflect.New(target.Type().Elem()))
		}
		d.decode(target.Elem(), node, f)
	case reflect.Struct:
		if d.is(yaml.MappingNode, node, f) {
			d.structure(target, node, f.key)
		}
	case reflect.Map:
		if d.is(yaml.MappingNode, node, f) {
			d.entries(target, node, f)
		}
	case reflect.Slice:
		if d.is(yaml.SequenceNode, node, f) {
			target.Set(reflect.MakeSlice(target.Type(), len(node.Content), len(node.Content)))
			f.key = "an item of " + f.key
			for i, item := range node.Content {
				d.decode(target.Index(i), item, f)
			}
		}
	case reflect.String:
		target.SetString(d.text(node, f).Value)
	case reflect.Bool:
		if truth, ok := document.Scalar(node).(bool); ok {
			target.SetBool(truth)
		} else {
			d.errorf(node, "%s must be true or false, not %s", f.key, describe(node))
		}
	case reflect.Int, reflect.Int32, reflect.Int64:
		if number, ok := d.Plain(node).(int64); !ok {
			d.errorf(node, "%s must be a whole number, not %s", f.key, describe(node))
		} else if target.SetInt(number); target.OverflowInt(number) {
			d.errorf(node, "%s is out of range", f.key)
		}
	default:
		panic(fmt.Sprintf("spec: %s has a type that cannot be decoded: %s", f.key, target.Type()))
	}
}

func (d *decoder) structure(target reflect.Value, node *yaml.Node, name string) {
	setPos(target, d.At(node))
	fields := fieldsOf(target.Type())
	keys := make([]string, len(fields))
	for i, f := range fields {
		keys[i] = f.key
	}
	missing := requiredKeys(target.Type())
	for key, value := range document.Fields(node) {
		meant := key.Value
		if !slices.Contains(keys, meant) {
			meant = d.unknownField(node, key, name, keys)
		}
		missing = slices.DeleteFunc(missing, func(k string) bool { return k == meant })
		switch index := slices.Index(keys, meant); {
		case index < 0:
		case meant == key.Value:
			d.field(target, key, value, fields[index])
		case document.Field(node, meant) == nil:
			// Errors under a guess would mislead, and a spec without the field would too.
			guess := decoder{Document: d.Document}
			if guess.field(target, key, value, fields[index]); !guess.problems.HasErrors() {
				d.mended++
			}
		}
	}
	for _, key := range missing {
		if !d.merges || !inherited(target, fields, key) {
			d.errorf(node, "%s needs %q", name, key)
		}
	}
}

func (d *decoder) field(parent reflect.Value, key, value *yaml.Node, f field) {
	into := parent.FieldByIndex(f.index)
	holdsNull := !f.isMap && (into.Type() == reflect.TypeFor[Value]() || into.Type() == reflect.TypeFor[*Value]())
	switch {
	case holdsNull:
		d.decode(into, value, f)
	case f.required && isEmpty(value) && value.Style&yaml.TaggedStyle == 0:
		d.errorf(key, "%s must not be empty", f.key)
	case !document.IsNull(value):
		d.decode(into, value, f)
	case d.merges && value.Value != "":
		into.SetZero()
	}
}

// unknownField reports a key, and returns the one that was probably meant.
func (d *decoder) unknownField(parent, key *yaml.Node, name string, known []string) string {
	problem := d.errorf(key, "unknown field %q%s", key.Value, diag.DidYouMean(key.Value, known))
	if parent.Style&yaml.FlowStyle != 0 && document.IsNull(document.Field(parent, key.Value)) {
		problem.Fix = "inside { }, quote a value that holds a comma"
		return ""
	}
	meant := diag.Suggest(key.Value, known)
	if meant == "" {
		problem.Notes = []diag.Note{{Message: fmt.Sprintf("%s may have: %s", name, strings.Join(known, ", "))}}
	}
	return meant
}

// isWhole reports whether the result is what the author meant, errors or not.
func (d *decoder) isWhole() bool {
	errors := slices.DeleteFunc(slices.Clone(d.problems), func(p *diag.Diagnostic) bool { return p.Severity != diag.Error })
	return len(errors) == d.mended
}

func (d *decoder) entries(target reflect.Value, node *yaml.Node, f field) {
	if target.IsNil() || !d.merges {
		target.Set(reflect.MakeMap(target.Type()))
	}
	for key, value := range document.Fields(node) {
		entry := reflect.New(target.Type().Elem()).Elem()
		if base := target.MapIndex(reflect.ValueOf(key.Value)); base.IsValid() && document.IsNull(value) && value.Value != "" {
			target.SetMapIndex(reflect.ValueOf(key.Value), reflect.Value{})
			continue
		} else if base.IsValid() {
			entry.Set(base)
		}
		if f.key = key.Value; !document.IsNull(value) {
			d.decode(entry, value, f)
		}
		if entry.Type() != reflect.TypeFor[Text]() && entry.Type() != reflect.TypeFor[Value]() || document.IsNull(value) {
			setPos(entry, d.At(key))
		}
		target.SetMapIndex(reflect.ValueOf(key.Value), entry)
	}
}

func setPos(target reflect.Value, pos diag.Pos) {
	if target.Kind() != reflect.Struct {
		return
	}
	if field := target.FieldByName("Pos"); field.IsValid() && field.Type() == reflect.TypeFor[diag.Pos]() {
		field.Set(reflect.ValueOf(pos))
	}
}

// text takes any scalar as it was written, so 1.30 keeps its zero and OFF its name.
func (d *decoder) text(node *yaml.Node, f field) Text {
	if !d.is(yaml.ScalarNode, node, f) {
		return Text{Pos: d.At(node)}
	}
	text := d.Text(node)
	if f.enum == nil {
		return text
	}
	canonical, ok := f.canonical(text.Value)
	if !ok {
		values := f.enumValues()
		d.errorf(node, "%s must be one of %s, not %q%s", f.key, strings.Join(values, ", "), text.Value, diag.DidYouMean(text.Value, values))
	}
	text.Value = canonical
	return text
}

var shapes = map[yaml.Kind]string{yaml.MappingNode: "a map", yaml.SequenceNode: "a list", yaml.ScalarNode: "text"}

// is reports whether node has that shape, and says so if it has not.
func (d *decoder) is(shape yaml.Kind, node *yaml.Node, f field) bool {
	if !d.untagged(node) {
		return false
	}
	if node.Kind == shape && !document.IsNull(node) {
		return true
	}
	problem := d.errorf(node, "%s must be %s, not %s", f.key, shapes[shape], describe(node))
	switch {
	case shape == yaml.SequenceNode && node.Kind == yaml.ScalarNode:
		problem.Fix = fmt.Sprintf("write [%s]", node.Value)
	case shape == yaml.ScalarNode && document.Field(node, "$cel") != nil:
		problem.Fix = "write it without $cel, which belongs in a value or a message"
	case shape == yaml.ScalarNode && node.Style&yaml.FlowStyle != 0:
		problem.Fix = "quote text that starts with [ or {"
	}
	return false
}

var standardTags = []string{"!!str", "!!int", "!!float", "!!bool", "!!null", "!!map", "!!seq", "!!binary", "!!timestamp"}

// untagged refuses YAML tags. An unquoted `!has(x)` is one, and the parser drops the
// ! of `! has(x)` without a trace, which would turn a condition into its opposite.
func (d *decoder) untagged(node *yaml.Node) bool {
	tagged := node.Style&yaml.TaggedStyle != 0 && !slices.Contains(standardTags, node.Tag)
	if node.Kind == yaml.ScalarNode && node.Style&yaml.TaggedStyle == 0 {
		c := newCursor(d.lines, node)
		if c.peek(0) == '&' {
			c.skipWord()
		}
		tagged = c.peek(0) == '!'
	}
	if tagged {
		d.errorf(node, "YAML reads a leading ! as a tag; put the whole value in quotes")
	}
	return !tagged
}

func isEmpty(node *yaml.Node) bool {
	return document.IsNull(node) || node.Kind != yaml.MappingNode && len(node.Content) == 0 && strings.TrimSpace(node.Value) == ""
}

func describe(node *yaml.Node) string {
	switch {
	case node.Kind != yaml.ScalarNode:
		return shapes[node.Kind]
	case document.IsNull(node):
		return "null"
	case node.Style != 0:
		return fmt.Sprintf("the text %.60q", node.Value)
	}
	return fmt.Sprintf("%.60q", node.Value)
}
