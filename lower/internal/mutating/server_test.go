package mutating_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/traits"
	"google.golang.org/protobuf/types/known/structpb"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/apiserver/pkg/admission"
	plugincel "k8s.io/apiserver/pkg/admission/plugin/cel"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/cel/environment"
	"k8s.io/apiserver/pkg/cel/mutation"

	"admitc.dev/admitc/compiler/runtime/eval"
)

// server runs a policy's variables and patch with the API server's own compiler,
// under the rules of 1.34 for new expressions.
type server struct {
	compiler *plugincel.CompositedCompiler
	patch    plugincel.MutatingEvaluator
}

type expression struct {
	name, text string
	result     *cel.Type
}

func (e expression) GetName() string          { return e.name }
func (e expression) GetExpression() string    { return e.text }
func (e expression) ReturnTypes() []*cel.Type { return []*cel.Type{e.result} }

func newServer(t testing.TB, spec admissionv1.MutatingAdmissionPolicySpec) server {
	t.Helper()
	compiler, err := plugincel.NewCompositedCompiler(environment.MustBaseEnvSet(version.MajorMinor(1, 33)))
	if err != nil {
		t.Fatal(err)
	}
	for _, variable := range spec.Variables {
		result := compiler.CompileAndStoreVariable(expression{variable.Name, variable.Expression, cel.AnyType},
			plugincel.OptionalVariableDeclarations{}, environment.NewExpressions)
		if result.Error != nil {
			t.Fatalf("variable %s: %v\n%s", variable.Name, result.Error, variable.Expression)
		}
	}
	patch := compiler.CompileMutatingEvaluator(
		expression{text: spec.Mutations[0].JSONPatch.Expression, result: cel.ListType(cel.ObjectType("JSONPatch"))},
		plugincel.OptionalVariableDeclarations{HasPatchTypes: true}, environment.NewExpressions)
	if err := errors.Join(patch.CompilationErrors()...); err != nil {
		t.Fatal(err)
	}
	return server{compiler, patch}
}

type operation struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value any    `json:"value"`
}

func (s server) operations(t testing.TB, r *eval.Request) ([]operation, error) {
	t.Helper()
	typed, old := &unstructured.Unstructured{Object: r.Object}, r.OldObject
	var namespace corev1.Namespace
	if r.NamespaceObject != nil {
		given, _ := r.NamespaceObject(t.Context())
		if err := json.Unmarshal(encode(t, given), &namespace); err != nil {
			t.Fatal(err)
		}
	}
	kind, verb, stored := typed.GroupVersionKind(), admission.Create, runtime.Object(nil)
	if old != nil {
		verb, stored = admission.Update, &unstructured.Unstructured{Object: old}
	}
	attributes := admission.NewAttributesRecord(typed, stored, kind, r.Namespace, r.Name, schema.GroupVersionResource{}, r.Subresource, verb, nil, false,
		&user.DefaultInfo{Name: r.User.Username})
	versioned, err := admission.NewVersionedAttributes(attributes, kind, nil)
	if err != nil {
		t.Fatal(err)
	}
	request := plugincel.CreateAdmissionRequest(attributes, metav1.GroupVersionResource{}, metav1.GroupVersionKind(kind))
	result, _, err := s.patch.ForInput(s.compiler.CreateContext(t.Context()), versioned, request, plugincel.OptionalVariableBindings{}, &namespace, celconfig.RuntimeCELCostBudget)
	if err = errors.Join(err, result.Error); err != nil {
		return nil, err
	}
	operations := []operation{}
	for it := result.EvalResult.(traits.Lister).Iterator(); it.HasNext() == types.True; {
		native, err := it.Next().ConvertToNative(reflect.TypeFor[*mutation.JSONPatchVal]())
		if err != nil {
			t.Fatal(err)
		}
		given := native.(*mutation.JSONPatchVal)
		operations = append(operations, operation{Op: given.Op, Path: given.Path})
		if given.Val != nil {
			if operations[len(operations)-1].Value, err = given.Val.ConvertToNative(reflect.TypeFor[*structpb.Value]()); err != nil {
				t.Fatal(err)
			}
		}
	}
	return operations, nil
}

// mutate returns the patched object. An error is a denial.
func (s server) mutate(t testing.TB, request *eval.Request) (map[string]any, error) {
	t.Helper()
	object := request.Object
	operations, err := s.operations(t, request)
	if err != nil {
		return nil, err
	}
	patch, err := jsonpatch.DecodePatch(encode(t, operations))
	if err != nil {
		t.Fatal(err)
	}
	patched, err := patch.Apply(encode(t, object))
	if errors.Is(err, jsonpatch.ErrTestFailed) {
		return object, nil
	}
	if err != nil {
		return nil, fmt.Errorf("the patch %s does not apply: %w", encode(t, operations), err)
	}
	var result map[string]any
	return result, utiljson.Unmarshal(patched, &result)
}

func encode(t testing.TB, value any) []byte {
	t.Helper()
	data, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	return data
}
