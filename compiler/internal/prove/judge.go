package prove

import (
	"cmp"
	"context"
	"slices"

	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"admitc.dev/admitc/compiler/runtime/eval"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// request is one case. It is an UPDATE if it has an old object.
type request struct {
	object, old object
	// written and writtenOld are the two before the server's defaults.
	written, writtenOld object
	namespace           string
	namespaceObject     object
	options             object
	user                authenticationv1.UserInfo
	// raw is set where the object lacks the server's defaults, as one that an
	// earlier mutation has added to may.
	raw bool
	// The request is the one for these choices in this space.
	space   *space
	choices []int
}

const exampleUser = "example-user"

// anotherUser sends the stored object back.
var anotherUser = authenticationv1.UserInfo{Username: "another-user", Groups: []string{"system:authenticated"}}

// judge holds some steps of one world to the proof's properties, by running them.
type judge struct {
	world    *world
	steps    []*step
	rules    map[*mutation]ir.Mutation
	alone    map[*step]*eval.Evaluator
	appended []ir.Path
	// actsOnStored is set unless an UPDATE that changes nothing is sure to run no step.
	actsOnStored bool
	// evaluators are found by where their order is held.
	evaluators map[**mutation]*eval.Evaluator
}

func newJudge(steps []*step) *judge {
	j := &judge{world: steps[0].pass.world, steps: steps, rules: map[*mutation]ir.Mutation{}, alone: map[*step]*eval.Evaluator{}}
	j.evaluators = map[**mutation]*eval.Evaluator{}
	for _, m := range mutationsOf(steps) {
		j.rules[m] = mutationOf(filter(steps, func(s *step) bool { return s.mutation() == m }))
	}
	for _, s := range steps {
		j.alone[s] = j.world.evaluatorOf(ir.Program{Mutations: []ir.Mutation{mutationOf([]*step{s})}})
		if s.pass.operation == ir.Update {
			_, runs := s.rerun()
			j.actsOnStored = j.actsOnStored || runs
		}
		for _, w := range s.writes {
			list := parentOf(w.path)
			if w.creates() && finalItems(w.path) != nil && !slices.ContainsFunc(j.appended, func(known ir.Path) bool { return sameLists(known, list) }) {
				j.appended = append(j.appended, list)
			}
		}
	}
	slices.SortStableFunc(j.appended, func(a, b ir.Path) int { return cmp.Compare(len(b), len(a)) })
	return j
}

// mutationOf cuts a rule down to some of its steps, without the guards that would hide a fault.
func mutationOf(steps []*step) ir.Mutation {
	part := *steps[0].rule.Rule
	part.Create, part.Update = nil, nil
	for _, s := range slices.SortedFunc(slices.Values(steps), byID) {
		bare := *s.Step
		bare.Guarded = s.keepsGuard
		if s.pass.operation == ir.Create {
			part.Create = append(part.Create, bare)
		} else {
			part.Update = append(part.Update, bare)
		}
	}
	return ir.Mutation{Name: steps[0].name(), Rules: []ir.Rule{part}}
}

func (w *world) evaluatorOf(program ir.Program) *eval.Evaluator {
	evaluator, err := w.compiled.New(&program)
	if err != nil {
		panic("prove: checked IR does not load: " + err.Error())
	}
	return evaluator
}

func (j *judge) inOrder(order []*mutation) *eval.Evaluator {
	if j.evaluators[&order[0]] == nil {
		var program ir.Program
		for _, m := range order {
			program.Mutations = append(program.Mutations, j.rules[m])
		}
		j.evaluators[&order[0]] = j.world.evaluatorOf(program)
	}
	return j.evaluators[&order[0]]
}

// admission makes the request about a copy of the object.
func (w *world) admission(r *request, o object) *eval.Request {
	metadata, _ := o["metadata"].(object)
	name, _ := metadata["name"].(string)
	made := &eval.Request{
		Operation: ir.Create, Subresource: w.subresource, Name: name, Namespace: r.namespace, User: r.user, Options: r.options,
		Kind:     metav1.GroupVersionKind{Group: w.kind.Group, Version: w.kind.Version, Kind: w.kind.Kind},
		Resource: metav1.GroupVersionResource{Group: w.kind.Group, Version: w.kind.Version, Resource: w.kind.Resource},
		Object:   ir.Clone(o), OldObject: r.old,
		NamespaceObject: func(context.Context) (object, error) { return r.namespaceObject, nil },
	}
	if r.old != nil {
		made.Operation = ir.Update
	}
	return made
}

// run makes one pass over a copy of the object. The result is nil if the request is denied.
func (w *world) run(evaluator *eval.Evaluator, r *request, o object, trace func(eval.Event)) (result object, changed bool, err error) {
	admission := w.admission(r, o)
	admission.Trace = trace
	mutated, err := evaluator.Mutate(context.Background(), admission)
	if err != nil {
		return nil, false, err
	}
	return mutated.Object, len(mutated.Changed) > 0, nil
}

// stored returns the object as the server would keep it, or nil if it would not.
func (w *world) stored(o object) object {
	if o = ir.Clone(o); o == nil || w.kind.Default(o) != nil {
		return nil
	}
	return o
}
