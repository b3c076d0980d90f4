package mutating_test

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/yaml"

	"admitc.dev/admitc/compiler"
	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/runtime/eval"
	"admitc.dev/admitc/compiler/runtime/ir"
	"admitc.dev/admitc/compiler/spec"
	"admitc.dev/admitc/fixtures/specgen"
	"admitc.dev/admitc/lower/internal/mutating"
	"admitc.dev/admitc/lower/internal/render"
)

var (
	programs  = flag.Uint64("programs", 24, "how many programs to generate")
	firstSeed = flag.Uint64("seed", 0, "the seed of the first program")
)

// judge sends requests through the evaluator and through the policies of one program.
type judge struct {
	evaluator *eval.Evaluator
	groups    []render.Group
	servers   map[*admissionv1.MutatingAdmissionPolicySpec]server
	record    bool
	*tally
}

type tally struct{ requests, changed, denied int }

func (c *tally) check(t *testing.T) {
	t.Helper()
	t.Logf("%d requests: %d changed, %d denied", c.requests, c.changed, c.denied)
	if *programs > 20 && (c.changed < c.requests/5 || c.denied == 0) {
		t.Error("the generator exercises too little")
	}
}

// newJudge returns the reasons if the mutations cannot be native.
func newJudge(t *testing.T, mutations []ir.Mutation, catalog *kube.Catalog, record bool, counts *tally) (*judge, []mutating.Refusal) {
	t.Helper()
	evaluator, err := eval.New(&ir.Program{Mutations: mutations})
	if err != nil {
		t.Fatal(err)
	}
	groups, refusals := mutating.Lower(mutations, catalog, "v1", record)
	return &judge{evaluator, groups, map[*admissionv1.MutatingAdmissionPolicySpec]server{}, record, counts}, refusals
}

// policyFor returns the policy for the request's kind, or else for any kind, and nil if there is neither.
func (j *judge) policyFor(request *eval.Request, resource string) *admissionv1.MutatingAdmissionPolicySpec {
	for _, wanted := range []string{path.Join(resource, request.Subresource), "*"} {
		for _, group := range j.groups {
			spec := &group.Objects[0].(*admissionv1.MutatingAdmissionPolicy).Spec
			for _, rule := range spec.MatchConstraints.ResourceRules {
				if slices.Contains(rule.Resources, wanted) && slices.Contains(rule.Operations, admissionv1.OperationType(request.Operation)) {
					return spec
				}
			}
		}
	}
	return nil
}

// difference says how the two disagree on a request, if they do.
func (j *judge) difference(t *testing.T, request *eval.Request, resource string) string {
	t.Helper()
	got, spec := ir.Clone(request.Object), j.policyFor(request, resource)
	var gotErr error
	if spec != nil && admitsNamespace(t, spec, request.Namespace) {
		if _, isCompiled := j.servers[spec]; !isCompiled {
			j.servers[spec] = newServer(t, *spec)
		}
		got, gotErr = j.servers[spec].mutate(t, request)
	}
	own := *request
	own.Object = ir.Clone(request.Object)
	mutated, wantErr := j.evaluator.Mutate(t.Context(), &own)
	if j.requests++; wantErr != nil {
		j.denied++
	} else if !ir.Equal(own.Object, request.Object) {
		j.changed++
	}
	if j.record && request.Operation == ir.Create && wantErr == nil && !ir.Equal(own.Object, request.Object) {
		names := strings.Join(slices.Sorted(slices.Values(mutated.Changed)), ",")
		if err := unstructured.SetNestedField(own.Object, names, "metadata", "annotations", ir.RecordAnnotation); err != nil {
			t.Fatal(err)
		}
	}
	problem := compare(own.Object, got, wantErr, gotErr)
	if problem == "" {
		return ""
	}
	policy, _ := yaml.Marshal(spec)
	return fmt.Sprintf("%s in %s: %s\nobject: %s\nold: %s\n%s",
		request.Operation, request.Namespace, problem, encode(t, request.Object), encode(t, request.OldObject), policy)
}

func admitsNamespace(t *testing.T, spec *admissionv1.MutatingAdmissionPolicySpec, namespace string) bool {
	t.Helper()
	selector, err := metav1.LabelSelectorAsSelector(spec.MatchConstraints.NamespaceSelector)
	if err != nil {
		t.Fatal(err)
	}
	return selector.Matches(labels.Set{corev1.LabelMetadataName: namespace})
}

// The programs here are not proved, and so reach orders and collisions that no spec does.
func TestAPassInCELEqualsTheEvaluators(t *testing.T) {
	var counts tally
	for seed := *firstSeed; seed < *firstSeed+*programs; seed++ {
		g := generator{rand.New(rand.NewPCG(seed, 0)), seed%2 == 0, seed%6 == 0}
		mutations := g.mutations()
		j, refusals := newJudge(t, mutations, kube.NewCatalog(34), false, &counts)
		if len(refusals) > 0 {
			t.Fatalf("seed %d is refused: %v", seed, refusals)
		}
		for i := range 40 {
			request := &eval.Request{
				Operation: ir.Create, Kind: metav1.GroupVersionKind{Group: widget.Group, Version: "v1", Kind: widget.Kind},
				Name: "w", Namespace: "shop", Object: g.object(g.json(specShape)),
			}
			if old := request.Object; i%2 == 1 {
				request.Operation, request.Object, request.OldObject = ir.Update, g.object(g.vary(old["spec"], specShape)), old
			}
			if problem := j.difference(t, request, widget.Resource); problem != "" {
				t.Fatalf("seed %d, %s\nprogram: %s", seed, problem, encode(t, mutations))
			}
		}
	}
	counts.check(t)
}

// Specs reach the optimisations that rest on what is known of a built-in kind. The evaluator has none of them.
func TestOptimisedSpecsEqualTheEvaluator(t *testing.T) {
	var counts tally
	emitted := map[string]bool{}
	for seed := *firstSeed; seed < *firstSeed+*programs*2; seed++ {
		set := specgen.Mutations(seed)
		text := "{apiVersion: admitc.dev/v1, kind: Environment, metadata: {name: test}, spec: {kubernetes: v1.3" + fmt.Sprint(4+seed%2*3) + "}}\n"
		if seed%3 == 0 {
			set.Text = manyAlike(rand.New(rand.NewPCG(seed, 1)), set.Kind)
		}
		program, _ := compiler.Compile([]spec.Source{{Name: "specs.yaml", Content: []byte(text + set.Text)}}, compiler.Options{})
		if program == nil {
			continue
		}
		kind := set.Facts(program.Catalog())
		j, refusals := newJudge(t, program.IR().Mutations, program.Catalog(), seed%5 < 2, &counts)
		if len(refusals) > 0 || kind.Resource == "" {
			continue
		}
		var results []specgen.Request
		for _, r := range set.Requests(kind, 12) {
			// A result is an input too, and one in which all that the rules add is there.
			again := r.Admission(kind, r.Object)
			if _, err := j.evaluator.Mutate(t.Context(), again); err == nil && len(results) < 16 && kind.Default(again.Object) == nil {
				results = append(results, r)
				r.Object = again.Object
			}
			results = append(results, r)
		}
		for _, r := range results {
			request := r.Admission(kind, r.Object)
			if spec := j.policyFor(request, kind.Resource); spec != nil && len(spec.MatchConditions) > 0 {
				continue // the tests on a real server judge those
			}
			if problem := j.difference(t, request, kind.Resource); problem != "" {
				t.Fatalf("seed %d, %s\nspecs:\n%s", seed, problem, set.Text)
			}
		}
		for spec := range j.servers {
			for _, variable := range spec.Variables {
				emitted[variable.Name] = true
			}
		}
	}
	counts.check(t)
	for _, name := range []string{"all_containers", "t0_and_others", "set_labels", "added_env", "set_env", "mutated_by"} {
		if *programs > 20 && !emitted[name] {
			t.Errorf("no policy had a variable %s, so an optimisation was not reached", name)
		}
	}
}

// manyAlike writes mutations that differ in little but their constants, and at times their namespaces.
func manyAlike(random *rand.Rand, kind string) (specs string) {
	steps := []string{`set: metadata.labels.k#, value: "v@"`, `default: 'metadata.annotations["x/k#"]', value: "v@"`, `default: metadata.labels.a, value: "v@"`}
	if slices.Contains([]string{"Pod", "Deployment", "Job"}, kind) {
		steps = append(steps,
			`default: "containers[*].env[name=E#]", value: {value: "v@"}`,
			`default: "containers[*].env[name=W#]", value: {value: {$cel: item.name}}, when: 'item.name != "side"'`,
			`set: "containers[*].env[name=S#]", value: {value: "v@"}}, {set: "containers[*].env[name=A]", value: {value: u}`,
			`set: "containers[*].env[name=T#].value", value: "v@"}, {set: "containers[*].env[name=B].value", value: u`,
			`add: "containers[*].args", values: [-a#, -b#]`,
			`add: pod.spec.imagePullSecrets, values: [{name: s#}]`,
			`default: "containers[*].resources.limits.memory", value: 1@Mi, when: '!item.?securityContext.?privileged.orValue(false)'`,
			`image: "containers[*].image", registry: m.example/t@`)
	}
	random.Shuffle(len(steps), func(i, j int) { steps[i], steps[j] = steps[j], steps[i] })
	byNamespace := random.IntN(2) == 0
	for i, namespace := range []string{"shop", "lab1", "u", "w"} {
		match, key := "", fmt.Sprint(i)
		switch {
		case byNamespace:
			match, key = ", namespaces: ["+namespace+"]", ""
		case random.IntN(4) == 0:
			match = ", labelSelector: {matchLabels: {b: u}}"
		}
		constant := fmt.Sprint(i)
		if !byNamespace {
			constant = "1"
		}
		own := strings.NewReplacer("#", key, "@", constant).Replace(strings.Join(steps[:3], "}, {"))
		specs += fmt.Sprintf("---\n{apiVersion: admitc.dev/v1, kind: Mutation, metadata: {name: t%d}, spec: {match: {kinds: [%s]%s}, steps: [{%s}]}}\n", i, kind, match, own)
	}
	return specs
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
