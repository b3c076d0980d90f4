package spec

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"
	"unicode"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/kustomize/kyaml/yaml"
)

// specTypes has the type of each kind's spec.
var specTypes = map[string]reflect.Type{
	"Mutation":    reflect.TypeFor[Mutation](),
	"Policy":      reflect.TypeFor[Policy](),
	"Exception":   reflect.TypeFor[Exception](),
	"Environment": reflect.TypeFor[Environment](),
	"Test":        reflect.TypeFor[Test](),
	"Compile":     reflect.TypeFor[Compile](),
}

var kinds = slices.Sorted(maps.Keys(specTypes))

// jsonSchema is the part of JSON Schema, draft 7, that the specs need.
type jsonSchema struct {
	Schema      string                 `json:"$schema,omitempty"`
	Title       string                 `json:"title,omitempty"`
	Ref         string                 `json:"$ref,omitempty"`
	Type        []string               `json:"type,omitempty"`
	Enum        []any                  `json:"enum,omitempty"`
	Pattern     string                 `json:"pattern,omitempty"`
	Required    []string               `json:"required,omitempty"`
	Properties  map[string]*jsonSchema `json:"properties,omitempty"`
	Additional  any                    `json:"additionalProperties,omitempty"` // false or a schema
	Items       *jsonSchema            `json:"items,omitempty"`
	AnyOf       []*jsonSchema          `json:"anyOf,omitempty"`
	AllOf       []*jsonSchema          `json:"allOf,omitempty"`
	If          *jsonSchema            `json:"if,omitempty"`
	Then        *jsonSchema            `json:"then,omitempty"`
	Definitions definitions            `json:"definitions,omitempty"`
}

type definitions map[string]*jsonSchema

// JSONSchema describes admitc's kinds to editors. It comes from the types that Load
// fills, so the two agree on every field.
func JSONSchema() ([]byte, error) {
	defs := definitions{}
	defs["Text"] = &jsonSchema{Type: []string{"string", "number", "boolean"}}
	defs["Value"] = &jsonSchema{
		Properties: map[string]*jsonSchema{"$cel": ref("Text"), "$lookup": defs.of(reflect.TypeFor[Lookup](), field{})},
		Additional: ref("Value"),
		Items:      ref("Value"),
	}
	root := defs.object(reflect.TypeFor[envelope]())
	root.Schema, root.Title, root.Definitions = "http://json-schema.org/draft-07/schema#", APIVersion, defs
	root.Properties["apiVersion"] = &jsonSchema{Enum: []any{APIVersion}}
	root.Properties["kind"] = &jsonSchema{}
	for _, kind := range kinds {
		root.Properties["kind"].Enum = append(root.Properties["kind"].Enum, kind)
		then := &jsonSchema{Properties: map[string]*jsonSchema{"spec": defs.of(specTypes[kind], field{})}}
		if len(requiredKeys(specTypes[kind])) > 0 {
			then.Required = []string{"spec"}
		}
		root.AllOf = append(root.AllOf, &jsonSchema{
			If:   &jsonSchema{Required: []string{"kind"}, Properties: map[string]*jsonSchema{"kind": {Enum: []any{kind}}}},
			Then: then,
		})
	}
	text, err := json.MarshalIndent(root, "", "  ")
	return append(text, '\n'), err
}

func ref(name string) *jsonSchema { return &jsonSchema{Ref: "#/definitions/" + name} }

// of is to a schema what decoder.decode is to a value.
func (defs definitions) of(t reflect.Type, f field) *jsonSchema {
	switch t {
	case reflect.TypeFor[*yaml.Node](), reflect.TypeFor[any]():
		return &jsonSchema{}
	case reflect.TypeFor[metav1.LabelSelector]():
		return defs.of(reflect.TypeFor[labelSelector](), f)
	case reflect.TypeFor[Value]():
		if f.isMap {
			return &jsonSchema{Type: []string{"object"}}
		}
		return ref("Value")
	case reflect.TypeFor[Text](), reflect.TypeFor[string]():
		if f.enum != nil {
			return enumSchema(f)
		}
		return ref("Text")
	}
	switch t.Kind() {
	case reflect.Pointer:
		return defs.of(t.Elem(), f)
	case reflect.Slice:
		return &jsonSchema{Type: []string{"array"}, Items: defs.of(t.Elem(), f)}
	case reflect.Map:
		return &jsonSchema{Type: []string{"object"}, Additional: defs.of(t.Elem(), f)}
	case reflect.Bool:
		return &jsonSchema{Type: []string{"boolean"}}
	case reflect.Struct:
		defs[t.Name()] = defs.object(t)
		return ref(t.Name())
	default:
		return &jsonSchema{Type: []string{"integer"}}
	}
}

func (defs definitions) object(t reflect.Type) *jsonSchema {
	schema := &jsonSchema{Type: []string{"object"}, Required: requiredKeys(t), Properties: map[string]*jsonSchema{}, Additional: false}
	for _, f := range fieldsOf(t) {
		schema.Properties[f.key] = defs.of(t.FieldByIndex(f.index).Type, f)
	}
	return schema
}

// enumSchema offers the canonical values, and accepts every spelling in any case.
func enumSchema(f field) *jsonSchema {
	offered := &jsonSchema{}
	for _, value := range f.enumValues() {
		offered.Enum = append(offered.Enum, value)
	}
	var pattern strings.Builder
	for _, r := range strings.Join(slices.Concat(f.enum...), "|") {
		if unicode.IsLetter(r) {
			pattern.WriteString("[" + string(unicode.ToUpper(r)) + string(unicode.ToLower(r)) + "]")
		} else {
			pattern.WriteRune(r)
		}
	}
	schema := &jsonSchema{AnyOf: []*jsonSchema{offered, {Type: []string{"string"}, Pattern: "^(" + pattern.String() + ")$"}}}
	if _, ok := f.canonical("false"); ok {
		schema.AnyOf = append(schema.AnyOf, &jsonSchema{Enum: []any{false}})
	}
	return schema
}
