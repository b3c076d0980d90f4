package gatekeeper

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	openapierrors "k8s.io/kube-openapi/pkg/validation/errors"
	"k8s.io/kube-openapi/pkg/validation/strfmt"
	"k8s.io/kube-openapi/pkg/validation/validate"

	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/runtime/ir"
	"admitc.dev/admitc/compiler/spec"
)

// parameterSchema is what a template says of its constraints' parameters.
type parameterSchema struct {
	// root is nil if the template says nothing.
	root *schema.Structural
	// legacy schemas, the default before v1, allow fields that they do not declare.
	legacy bool
}

func structural(source spec.Value) (*schema.Structural, error) {
	text, err := json.Marshal(plain(source))
	if err != nil {
		return nil, err
	}
	var versioned apiextensionsv1.JSONSchemaProps
	if err := json.Unmarshal(text, &versioned); err != nil {
		return nil, err
	}
	var internal apiextensions.JSONSchemaProps
	if err := apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(&versioned, &internal, nil); err != nil {
		return nil, err
	}
	return schema.NewStructural(&internal)
}

// check returns the parameters as the API server would store them, which is nil
// if there are none.
func (s parameterSchema) check(given spec.Value, diags *diag.List) any {
	parameters := plain(given)
	if s.root == nil {
		return parameters
	}
	if parameters == nil {
		parameters = ir.Clone(s.root.Default.Object)
	}
	if parameters == nil {
		return nil
	}
	if !s.legacy {
		reportUndeclared(given, s.root, diags)
	}
	defaulting.PruneNonNullableNullsWithoutDefaults(parameters, s.root)
	defaulting.Default(parameters, s.root)
	const root = "parameters"
	for _, err := range validate.NewSchemaValidator(s.root.ToKubeOpenAPI(), nil, root, strfmt.Default).Validate(parameters).Errors {
		pos := given.Pos
		if invalid := (*openapierrors.Validation)(nil); errors.As(err, &invalid) {
			pos = locate(given, strings.TrimPrefix(invalid.Name, root))
		}
		diags.Errorf(diag.Schema, pos, "%s", strings.Replace(err.Error(), " in body", "", 1))
	}
	return parameters
}

func reportUndeclared(value spec.Value, declared *schema.Structural, diags *diag.List) {
	if declared == nil {
		return
	}
	for _, item := range value.List {
		reportUndeclared(item, declared.Items, diags)
	}
	for _, entry := range value.Map {
		switch property, ok := declared.Properties[entry.Key.Value]; {
		case ok:
			reportUndeclared(entry.Value, &property, diags)
		case declared.AdditionalProperties != nil:
			reportUndeclared(entry.Value, declared.AdditionalProperties.Structural, diags)
		case !declared.XPreserveUnknownFields && (declared.Type == "object" || len(declared.Properties) > 0):
			diags.Errorf(diag.Schema, entry.Key.Pos, "the template declares no parameter %q here%s",
				entry.Key.Value, diag.DidYouMean(entry.Key.Value, slices.Sorted(maps.Keys(declared.Properties))))
		}
	}
}

// locate returns the place of the deepest value on a path such as .labels[0].key.
func locate(value spec.Value, path string) diag.Pos {
	for i, item := range value.List {
		if rest, ok := strings.CutPrefix(path, "["+strconv.Itoa(i)+"]"); ok {
			return locate(item, rest)
		}
	}
	for _, entry := range value.Map {
		if rest, ok := strings.CutPrefix(path, "."+entry.Key.Value); ok && (rest == "" || rest[0] == '.' || rest[0] == '[') {
			return locate(entry.Value, rest)
		}
	}
	return value.Pos
}

// plain returns a value of one of Gatekeeper's documents, where nothing is computed.
func plain(value spec.Value) any {
	constant, _ := value.Plain()
	return constant
}
