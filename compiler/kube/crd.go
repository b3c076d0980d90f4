package kube

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/util/json"
)

var crdScopes = map[apiextensionsv1.ResourceScope]Scope{
	apiextensionsv1.NamespaceScoped: Namespaced,
	apiextensionsv1.ClusterScoped:   Cluster,
}

// AddCRD adds the served versions of a custom kind. After an error c is unchanged.
func (c *Catalog) AddCRD(crd *apiextensionsv1.CustomResourceDefinition) error {
	spec := &crd.Spec
	gk := GroupKind{spec.Group, spec.Names.Kind}
	switch {
	case gk.Group == "" || gk.Kind == "" || spec.Names.Plural == "":
		return errors.New("a CustomResourceDefinition needs spec.group, spec.names.kind and spec.names.plural")
	case crdScopes[spec.Scope] == UnknownScope:
		return fmt.Errorf("spec.scope is %q, not Namespaced or Cluster", spec.Scope)
	case len(spec.Versions) == 0:
		return errors.New("spec.versions is empty")
	case c.custom[gk] != nil || c.builtin.kinds[gk] != nil:
		return fmt.Errorf("%s/%s is already defined", gk.Group, gk.Kind)
	}
	var kinds []*Kind
	for i := range spec.Versions {
		version := &spec.Versions[i]
		if !version.Served {
			continue
		}
		k, err := customKind(spec, version)
		if err != nil {
			return fmt.Errorf("version %s: %w", version.Name, err)
		}
		if version.Storage {
			kinds = slices.Insert(kinds, 0, k)
		} else {
			kinds = append(kinds, k)
		}
	}
	if kinds == nil {
		return errors.New("no version is served")
	}
	c.custom[gk], c.crds = kinds, append(c.crds, crd)
	return nil
}

func customKind(spec *apiextensionsv1.CustomResourceDefinitionSpec, version *apiextensionsv1.CustomResourceDefinitionVersion) (*Kind, error) {
	k := Schemaless(spec.Group, version.Name, spec.Names.Kind)
	k.Resource, k.Scope = spec.Names.Plural, crdScopes[spec.Scope]
	if sub := version.Subresources; sub != nil && sub.Scale != nil {
		k.Scale, k.ReplicasPath = true, strings.Split(strings.TrimPrefix(sub.Scale.SpecReplicasPath, "."), ".")
	}
	if version.Schema == nil || version.Schema.OpenAPIV3Schema == nil {
		return k, nil
	}
	root := *version.Schema.OpenAPIV3Schema
	root.Type, root.XEmbeddedResource, root.AdditionalProperties = "object", true, nil
	k.changes = slices.Clone(k.changes)
	var err error
	k.Schema, err = k.convert(&root, nil)
	return k, err
}

var openAPITypes = map[string]Type{"": Any, "object": Object, "array": List, "string": String, "integer": Int, "number": Number, "boolean": Bool}

// convert translates the schema at path, and records its transition rules in k.
func (k *Kind) convert(props *apiextensionsv1.JSONSchemaProps, path Path) (*Schema, error) {
	s, err := convertLeaf(props)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", strings.Join(path, "."), err)
	}
	var elem *apiextensionsv1.JSONSchemaProps
	switch extra := props.AdditionalProperties; {
	case s.Type == List:
		s.Elem, s.Keys = anything, props.XListMapKeys
		if props.Items != nil {
			elem = props.Items.Schema
		}
	case s.Type == Object && len(props.Properties) == 0 && extra != nil && (extra.Allows || extra.Schema != nil):
		s.Type, s.Elem, elem = Map, anything, extra.Schema
	case s.Type == Object:
		err = k.convertFields(s, props, path)
	}
	if elem != nil {
		s.Elem, err = k.convert(elem, append(slices.Clip(path), "*"))
	}
	for _, validation := range props.XValidations {
		for _, read := range oldSelfReads(validation.Rule, s) {
			k.changes = append(k.changes, change{path: slices.Concat(path, read), Mutability: Mutability{Immutable: true}})
		}
	}
	return s, err
}

func convertLeaf(props *apiextensionsv1.JSONSchemaProps) (*Schema, error) {
	typ, ok := openAPITypes[props.Type]
	if !ok {
		return nil, fmt.Errorf("unknown type %q", props.Type)
	}
	if props.XIntOrString {
		typ = IntOrString
	}
	s := &Schema{Type: typ, Format: props.Format, Required: props.Required, custom: true, nullable: props.Nullable}
	for _, value := range props.Enum {
		var text string
		if typ == String && json.Unmarshal(value.Raw, &text) == nil {
			s.Enum = append(s.Enum, text)
		}
	}
	if props.Default != nil && len(props.Default.Raw) > 0 {
		if err := json.Unmarshal(props.Default.Raw, &s.Default); err != nil {
			return nil, fmt.Errorf("default: %w", err)
		}
	}
	return s, nil
}

func (k *Kind) convertFields(s *Schema, props *apiextensionsv1.JSONSchemaProps, path Path) error {
	s.Fields = make(map[string]*Schema, len(props.Properties))
	s.Open = props.XPreserveUnknownFields != nil && *props.XPreserveUnknownFields
	for name, child := range props.Properties {
		field, err := k.convert(&child, append(slices.Clip(path), name))
		if err != nil {
			return err
		}
		s.Fields[name] = field
	}
	if props.XEmbeddedResource {
		addObjectMeta(s)
	}
	for _, name := range s.FieldNames() {
		if value := s.Fields[name].Default; value != nil {
			s.rules = append(s.rules, rule{path: Path{name}, value: value, always: true})
		}
	}
	return nil
}

var oldSelfUse = regexp.MustCompile(`\boldSelf((?:\.\??\w+)*)`)

// oldSelfReads returns the fields whose stored value a rule looks at. The rule limits how they may
// change, so they count as immutable whether it says self == oldSelf or self.size >= oldSelf.size.
func oldSelfReads(rule string, self *Schema) []Path {
	var reads []Path
	for _, use := range oldSelfUse.FindAllStringSubmatch(rule, -1) {
		path, s := Path{}, self
		for _, name := range strings.FieldsFunc(use[1], func(r rune) bool { return r == '.' || r == '?' }) {
			if s == nil || s.Fields[name] == nil {
				break
			}
			path, s = append(path, name), s.Fields[name]
		}
		reads = append(reads, path)
	}
	return reads
}
