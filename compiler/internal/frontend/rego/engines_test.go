package rego_test

import (
	"context"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/google/cel-go/cel"
	"github.com/open-policy-agent/opa/v1/ast"
	opa "github.com/open-policy-agent/opa/v1/rego"
	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/apiserver/pkg/admission"
	admissioncel "k8s.io/apiserver/pkg/admission/plugin/cel"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/cel/environment"

	"admitc.dev/admitc/compiler/internal/frontend/rego"
)

// A request is a CREATE, an UPDATE or a DELETE, by which objects it has.
type request struct{ Object, OldObject map[string]any }

func (r request) String() string {
	text, _ := json.Marshal(r)
	return string(text)
}

func (r request) reviewed() map[string]any {
	if r.Object == nil {
		return r.OldObject
	}
	return r.Object
}

func (r request) attributes() (*admission.VersionedAttributes, *admissionv1.AdmissionRequest, *corev1.Namespace) {
	var object, old runtime.Object
	operation := admission.Update
	if r.Object != nil {
		object = &unstructured.Unstructured{Object: r.Object}
	} else {
		operation = admission.Delete
	}
	if r.OldObject != nil {
		old = &unstructured.Unstructured{Object: r.OldObject}
	} else {
		operation = admission.Create
	}
	meta := unstructured.Unstructured{Object: r.reviewed()}
	kind := meta.GroupVersionKind()
	resource := schema.GroupVersionResource{Group: kind.Group, Version: kind.Version, Resource: strings.ToLower(kind.Kind) + "s"}
	who := &user.DefaultInfo{Name: "ada", Groups: []string{"devs", "system:authenticated"}}
	plain := admission.NewAttributesRecord(object, old, kind, meta.GetNamespace(), meta.GetName(), resource, "", operation, &metav1.CreateOptions{}, false, who)
	versioned := &admission.VersionedAttributes{
		Attributes: plain, VersionedKind: kind, VersionedObject: admission.NewLazyObject(object), VersionedOldObject: admission.NewLazyObject(old),
	}
	var namespace *corev1.Namespace
	if name := meta.GetNamespace(); name != "" {
		namespace = &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"tier": name}}}
	}
	return versioned, admissioncel.CreateAdmissionRequest(plain, metav1.GroupVersionResource(resource), metav1.GroupVersionKind(kind)), namespace
}

// An outcome is the sorted messages, or failed alone if evaluation stops with an error.
type outcome []string

const failed = "Rego evaluation failed"

// oracle is OPA, asked the way Gatekeeper asks it.
type oracle struct {
	query      opa.PreparedEvalQuery
	parameters any
}

func newOracle(main rego.Module, libs []rego.Module, parameters any) (*oracle, error) {
	var options []func(*opa.Rego)
	var path ast.Ref
	for i, source := range slices.Concat([]rego.Module{main}, libs) {
		module, err := rego.Parse(source)
		if err != nil {
			return nil, err
		}
		if i == 0 {
			path = module.Package.Path
		}
		module.Package.Location.File = fmt.Sprint(i)
		options = append(options, opa.ParsedModule(module))
	}
	hook := fmt.Sprintf(`{[r.msg, object.get(r, "details", {})] | %v.violation[r]}`, path)
	query, err := opa.New(append(options, opa.Query(hook))...).PrepareForEval(context.Background())
	if parameters == nil {
		parameters = map[string]any{}
	}
	return &oracle{query, parameters}, err
}

func (o *oracle) judge(r request) outcome {
	_, admissionRequest, namespace := r.attributes()
	var review map[string]any
	if text, err := json.Marshal(admissionRequest); err != nil || json.Unmarshal(text, &review) != nil {
		panic("the request is not JSON")
	}
	review["object"], review["oldObject"], review["namespaceObject"] = r.reviewed(), r.OldObject, namespace
	input, _ := json.Marshal(map[string]any{"review": review, "parameters": o.parameters})
	parsed, err := ast.ValueFromReader(strings.NewReader(string(input)))
	if err != nil {
		panic(err)
	}
	results, err := o.query.Eval(context.Background(), opa.EvalParsedInput(parsed))
	if err != nil {
		return outcome{failed}
	}
	var messages outcome
	for _, pair := range results[0].Expressions[0].Value.([]any) {
		message, ok := pair.([]any)[0].(string)
		if !ok {
			return outcome{failed}
		}
		messages = append(messages, message)
	}
	slices.Sort(messages)
	return messages
}

// A policy is a translation, compiled and run by the API server's own code, under its cost limit.
type policy struct {
	evaluator admissioncel.ConditionEvaluator
}

type expression struct{ name, source string }

func (e expression) GetName() string          { return e.name }
func (e expression) GetExpression() string    { return e.source }
func (e expression) ReturnTypes() []*cel.Type { return []*cel.Type{cel.AnyType, cel.DynType} }

var environments sync.Map

func newPolicy(translation rego.Translation, minor int) (*policy, error) {
	// A server accepts in a new policy what the minor before it knew.
	base, _ := environments.LoadOrStore(minor, sync.OnceValue(func() *environment.EnvSet {
		return environment.MustBaseEnvSet(version.MajorMinor(1, uint(minor-1)))
	}))
	compiler, err := admissioncel.NewCompositedCompiler(base.(func() *environment.EnvSet)())
	if err != nil {
		return nil, err
	}
	for _, v := range translation.Variables {
		compiled := compiler.CompileAndStoreVariable(expression{v.Name, v.Expression.String()}, admissioncel.OptionalVariableDeclarations{}, environment.NewExpressions)
		if compiled.Error != nil {
			return nil, compiled.Error
		}
	}
	root := []admissioncel.ExpressionAccessor{expression{source: translation.Violations.String()}}
	evaluator := compiler.CompileCondition(root, admissioncel.OptionalVariableDeclarations{}, environment.NewExpressions)
	if errs := evaluator.CompilationErrors(); len(errs) > 0 {
		return nil, errs[0]
	}
	return &policy{evaluator}, nil
}

// judge keeps the message of a failure.
func (p *policy) judge(r request) (outcome, error) {
	attributes, admissionRequest, namespace := r.attributes()
	results, _, err := p.evaluator.ForInput(context.Background(), attributes, admissionRequest, admissioncel.OptionalVariableBindings{}, namespace, celconfig.RuntimeCELCostBudget)
	if err != nil {
		return nil, err
	}
	if results[0].Error != nil {
		return nil, results[0].Error
	}
	native, err := results[0].EvalResult.ConvertToNative(reflect.TypeFor[[]string]())
	if err != nil {
		return nil, err
	}
	return slices.Sorted(slices.Values(native.([]string))), nil
}

func printed(translation rego.Translation) string {
	var text strings.Builder
	for _, v := range translation.Variables {
		fmt.Fprintf(&text, "%s = %s\n", v.Name, v.Expression)
	}
	return text.String() + translation.Violations.String() + "\n"
}
