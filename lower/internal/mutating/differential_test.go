package mutating_test

import (
	"errors"
	"flag"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/runtime/eval"
	"admitc.dev/admitc/compiler/runtime/ir"
	"admitc.dev/admitc/lower/internal/mutating"
)

var (
	programs  = flag.Uint64("programs", 50, "how many programs to generate")
	firstSeed = flag.Uint64("seed", 0, "the seed of the first program")
)

// policyFor returns the policy for widgets, or else for any kind, and nil if there is neither.
func policyFor(t testing.TB, mutations []ir.Mutation, operation ir.Operation) *admissionv1.MutatingAdmissionPolicySpec {
	t.Helper()
	groups, refusals := mutating.Lower(mutations, kube.NewCatalog(34), "v1", false)
	if len(refusals) > 0 {
		t.Fatalf("refused: %v", refusals)
	}
	for _, group := range groups {
		spec := &group.Objects[0].(*admissionv1.MutatingAdmissionPolicy).Spec
		for _, rule := range spec.MatchConstraints.ResourceRules {
			if len(spec.MatchConditions) == 0 && slices.Contains(rule.Operations, admissionv1.OperationType(operation)) {
				return spec
			}
		}
	}
	return nil
}

func evaluate(t testing.TB, mutations []ir.Mutation, object, old map[string]any) (map[string]any, error) {
	t.Helper()
	evaluator, err := eval.New(&ir.Program{Mutations: mutations})
	if err != nil {
		t.Fatal(err)
	}
	request := &eval.Request{
		Operation: ir.Create, Kind: metav1.GroupVersionKind{Group: widget.Group, Version: "v1", Kind: widget.Kind},
		Name: "w", Namespace: "shop", Object: ir.Clone(object), OldObject: ir.Clone(old),
	}
	if old != nil {
		request.Operation = ir.Update
	}
	mutated, err := evaluator.Mutate(t.Context(), request)
	return mutated.Object, err
}

func TestAPassInCELEqualsTheEvaluators(t *testing.T) {
	var requests, changed, denied int
	for seed := *firstSeed; seed < *firstSeed+*programs; seed++ {
		g := generator{rand.New(rand.NewPCG(seed, 0)), seed%2 == 0}
		mutations := g.mutations()
		for _, operation := range []ir.Operation{ir.Create, ir.Update} {
			spec := policyFor(t, mutations, operation)
			mutate := func(_ testing.TB, object, _ map[string]any) (map[string]any, error) { return object, nil }
			if spec != nil {
				mutate = newServer(t, *spec).mutate
			}
			for range 20 {
				object, old := g.object(g.json(specShape)), map[string]any(nil)
				if operation == ir.Update {
					object, old = g.object(g.vary(object["spec"], specShape)), object
				}
				want, wantErr := evaluate(t, mutations, object, old)
				got, gotErr := mutate(t, object, old)
				if problem := compare(want, got, wantErr, gotErr); problem != "" {
					policy, _ := yaml.Marshal(spec)
					t.Fatalf("seed %d, %s: %s\nobject: %s\nold: %s\nprogram: %s\n%s",
						seed, operation, problem, encode(t, object), encode(t, old), encode(t, mutations), policy)
				}
				if requests++; wantErr != nil {
					denied++
				} else if !ir.Equal(want, object) {
					changed++
				}
			}
		}
	}
	t.Logf("%d requests: %d changed, %d denied", requests, changed, denied)
	if *programs > 20 && (changed < requests/3 || denied == 0) {
		t.Error("the generator exercises too little")
	}
}

func compare(want, got map[string]any, wantErr, gotErr error) string {
	failure, denied := errors.AsType[*eval.MutationError](wantErr)
	switch {
	case denied && gotErr == nil:
		return "admitted, but the evaluator says: " + wantErr.Error()
	case denied && !strings.Contains(gotErr.Error(), failure.Mutation):
		return "the denial does not name " + failure.Mutation + ": " + gotErr.Error()
	case denied:
		return ""
	case gotErr != nil:
		return "denied: " + gotErr.Error()
	}
	return cmp.Diff(want, got)
}
