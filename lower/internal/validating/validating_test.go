package validating

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/runtime/celenv"
	"admitc.dev/admitc/compiler/runtime/ir"
)

type object = map[string]any

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func evaluate(source string, names object) (any, error) {
	checked, issues := celenv.ForTarget(30).Compile(source)
	value, _, err := must(celenv.Runtime().Program(must(checked, issues.Err()))).Eval(names)
	return value, err
}

func selected(match *admissionv1.MatchResources, namespace labels.Set) bool {
	return match == nil || must(metav1.LabelSelectorAsSelector(match.NamespaceSelector)).Matches(namespace)
}

// verdicts returns, for each binding that objects to a Pod, its action and its text.
func verdicts(program *ir.Program, pod object, namespace labels.Set) []string {
	groups, errs := Lower(program, false)
	if len(errs) > 0 {
		panic(errs[0])
	}
	var found []string
	var policy *admissionv1.ValidatingAdmissionPolicy
	for _, emitted := range groups[0].Objects {
		binding, isBinding := emitted.(*admissionv1.ValidatingAdmissionPolicyBinding)
		if !isBinding {
			policy = emitted.(*admissionv1.ValidatingAdmissionPolicy)
		} else if selected(policy.Spec.MatchConstraints, namespace) && selected(binding.Spec.MatchResources, namespace) {
			if text := violation(policy.Spec, pod, namespace); text != "" {
				found = append(found, fmt.Sprint(binding.Spec.ValidationActions[0], " ", text))
			}
		}
	}
	return found
}

func violation(spec admissionv1.ValidatingAdmissionPolicySpec, pod object, namespace labels.Set) string {
	variables := object{}
	names := object{
		"object": pod, "variables": variables, "request": object{"namespace": namespace[corev1.LabelMetadataName]},
		"namespaceObject": object{"metadata": object{"labels": map[string]string(namespace)}},
	}
	for _, variable := range spec.Variables {
		variables[variable.Name], _ = evaluate(variable.Expression, names) // a failure is a value
	}
	validation := spec.Validations[0]
	switch passes, err := evaluate(validation.Expression, names); {
	case err != nil:
		return "fails"
	case fmt.Sprint(passes) == "true":
		return ""
	case validation.MessageExpression == "":
		return validation.Message
	}
	return fmt.Sprint(must(evaluate(validation.MessageExpression, names)))
}

func programOf(checks ...ir.Check) *ir.Program {
	for i := range checks {
		checks[i].Index, checks[i].On = i, []string{ir.MainResource}
	}
	return &ir.Program{Levels: ir.Levels{Default: ir.DenyHigh}, Policies: []ir.Policy{{
		Name: "p", Severity: ir.High, Kinds: []ir.Kind{podKind}, On: []string{ir.MainResource}, Operations: []ir.Operation{ir.Create}, Checks: checks,
	}}}
}

func TestOneValidationNamesTheOffendersOfAllChecks(t *testing.T) {
	program := programOf(
		ir.Check{Loops: []ir.Expr{{Source: "object.a"}}, Require: &ir.Expr{Source: "item > 0"}, Message: ir.Value{Expr: &ir.Expr{Source: "string(item)"}}},
		ir.Check{When: &ir.Expr{Source: "object.b"}, Require: &ir.Expr{Source: "false"}, Message: ir.Value{Const: "no b"}})
	for want, pod := range map[string]object{
		"":                           {"a": []any{1}, "b": false},
		"Deny [HIGH] p: 0; -1; no b": {"a": []any{0, 1, -1}, "b": true},
		"Deny fails":                 {"a": []any{1}},
	} {
		if got := strings.Join(verdicts(program, pod, nil), ", "); got != want {
			t.Errorf("%v: got %q, want %q", pod, got, want)
		}
	}
}

func TestEachNamespaceGetsTheActionOfItsFirstOverrideOnce(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for range 40 {
		program := programOf(ir.Check{Require: &ir.Expr{Source: "false"}, Message: ir.Value{Const: "m"}})
		for range random.IntN(6) {
			override := ir.Override{Level: []ir.DenyLevel{ir.DenyOff, ir.DenyHigh}[random.IntN(2)]}
			override.Namespaces = [][]ir.Glob{nil, {"a"}, {"b"}, {"b", "ab"}, {"c", "a"}, {"a*"}}[random.IntN(6)]
			if override.Namespaces == nil || random.IntN(4) == 0 {
				override.NamespaceSelector = &metav1.LabelSelector{MatchLabels: labels.Set{"tier": "web"}}
			}
			program.Levels.Overrides = append(program.Levels.Overrides, override)
		}
		for i, name := range []string{"a", "a", "b", "b", "ab", "ab", "c", "d"} {
			namespace := labels.Set{corev1.LabelMetadataName: name, "tier": []string{"web", "db"}[i%2]}
			want := "Deny [HIGH] p: m"
			if first := slices.IndexFunc(program.Levels.Overrides, func(o ir.Override) bool {
				return (o.Namespaces == nil || ir.MatchesAny(o.Namespaces, name)) && (o.NamespaceSelector == nil || namespace["tier"] == "web")
			}); first >= 0 && program.Levels.Overrides[first].Level == ir.DenyOff {
				want = "Warn [HIGH] p: m"
			}
			if got := verdicts(program, object{}, namespace); !slices.Equal(got, []string{want}) {
				t.Fatalf("%v under %v: got %q, want %q", namespace, program.Levels.Overrides, got, want)
			}
		}
	}
}

func TestAMessageIsOneLineWithinItsLimit(t *testing.T) {
	const limit = 40
	for _, message := range []string{"short", "two\nlines\t", strings.Repeat("a", 50), strings.Repeat("é", 30), strings.Repeat("🙂", 30)} {
		computed := fmt.Sprint(must(evaluate(text("p: ", celast.Literal([]string{message}), limit).String(), nil)))
		for _, got := range []string{cut("p: "+message, limit), computed} {
			if len(got) > limit || strings.ContainsFunc(got, unicode.IsControl) || !strings.HasPrefix(got, "p: "+string([]rune(message)[:3])) {
				t.Errorf("%q becomes %q", message, got)
			}
		}
	}
}
