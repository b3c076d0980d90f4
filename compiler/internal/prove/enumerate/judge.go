package enumerate

import (
	"cmp"
	"context"
	"slices"

	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"admitc.dev/admitc/compiler/internal/lists"
	"admitc.dev/admitc/compiler/internal/prove/model"
	"admitc.dev/admitc/compiler/internal/prove/place"
	"admitc.dev/admitc/compiler/internal/prove/sample"
	"admitc.dev/admitc/compiler/runtime/eval"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// Request is one case. It is an UPDATE if it has an old object.
type Request struct {
	Object, Old sample.Object
	// Written and writtenOld are the two before the server's defaults.
	Written, WrittenOld sample.Object
	namespace           string
	NamespaceObject     sample.Object
	options             sample.Object
	interpretation      *interpretation
	User                authenticationv1.UserInfo
	// raw is set where the object lacks the server's defaults, as one that an
	// earlier mutation has added to may.
	raw bool
	// The request is the one for these choices in this space.
	space   *space
	choices []int
}

const ExampleUser = "example-user"

// AnotherUser sends the stored object back.
var AnotherUser = authenticationv1.UserInfo{Username: "another-user", Groups: []string{"system:authenticated"}}

// Judge holds some steps of one kind scope to the proof's properties, by running them.
type Judge struct {
	KindScope *model.KindScope
	steps     []*model.Step
	rules     map[*model.Mutation]ir.Mutation
	Alone     map[*model.Step]*eval.Evaluator
	appended  []ir.Path
	// actsOnStored is set unless an UPDATE that changes nothing is sure to run no step.
	actsOnStored bool
	// evaluators are found by where their order is held.
	evaluators map[**model.Mutation]*eval.Evaluator
}

func NewJudge(steps []*model.Step) *Judge {
	j := &Judge{KindScope: steps[0].KindScope(), steps: steps, rules: map[*model.Mutation]ir.Mutation{}, Alone: map[*model.Step]*eval.Evaluator{}}
	j.evaluators = map[**model.Mutation]*eval.Evaluator{}
	for _, m := range model.MutationsOf(steps) {
		j.rules[m] = MutationOf(lists.Filter(steps, func(s *model.Step) bool { return s.Owner() == m }))
	}
	for _, s := range steps {
		j.Alone[s] = j.KindScope.EvaluatorOf(ir.Program{Mutations: []ir.Mutation{MutationOf([]*model.Step{s})}})
		if s.Pass.Operation == ir.Update {
			_, runs := s.Rerun()
			j.actsOnStored = j.actsOnStored || runs
		}
		for _, w := range s.AllWrites {
			list := place.ParentOf(w.Path)
			if w.Creates() && place.FinalItems(w.Path) != nil && !slices.ContainsFunc(s.Appenders(list), addsFirst) && !isContested(list, steps) &&
				!slices.ContainsFunc(j.appended, func(known ir.Path) bool { return place.SameLists(known, list) }) {
				j.appended = append(j.appended, list)
			}
		}
	}
	slices.SortStableFunc(j.appended, func(a, b ir.Path) int { return cmp.Compare(len(b), len(a)) })
	return j
}

// MutationOf cuts a rule down to some of its steps, without the guards that would hide a fault.
func MutationOf(steps []*model.Step) ir.Mutation {
	part := *steps[0].Rule.Rule
	part.Create, part.Update = nil, nil
	for _, s := range slices.SortedFunc(slices.Values(steps), model.ByID) {
		bare := *s.Step
		bare.Guarded, bare.Rechecked = s.KeepsGuard, false
		if s.Pass.Operation == ir.Create {
			part.Create = append(part.Create, bare)
		} else {
			part.Update = append(part.Update, bare)
		}
	}
	return ir.Mutation{Name: steps[0].Name(), Rules: []ir.Rule{part}}
}

func (j *Judge) InOrder(order []*model.Mutation) *eval.Evaluator {
	if j.evaluators[&order[0]] == nil {
		var program ir.Program
		for _, m := range order {
			program.Mutations = append(program.Mutations, j.rules[m])
		}
		j.evaluators[&order[0]] = j.KindScope.EvaluatorOf(program)
	}
	return j.evaluators[&order[0]]
}

// Admission makes the request about a copy of the object.
func Admission(ks *model.KindScope, r *Request, o sample.Object) *eval.Request {
	metadata, _ := o["metadata"].(sample.Object)
	name, _ := metadata["name"].(string)
	made := &eval.Request{
		Operation: ir.Create, Subresource: ks.Subresource, Name: name, Namespace: r.namespace, User: r.User, Options: r.options,
		Kind:     metav1.GroupVersionKind{Group: ks.Kind.Group, Version: ks.Kind.Version, Kind: ks.Kind.Kind},
		Resource: metav1.GroupVersionResource{Group: ks.Kind.Group, Version: ks.Kind.Version, Resource: ks.Kind.Resource},
		Object:   ir.Clone(o), OldObject: r.Old,
		NamespaceObject: func(context.Context) (sample.Object, error) { return r.NamespaceObject, nil },
	}
	if r.Old != nil {
		made.Operation = ir.Update
	}
	return made
}

// Run makes one pass over a copy of the object. The result is nil if the request is denied.
func Run(ks *model.KindScope, evaluator *eval.Evaluator, r *Request, o sample.Object, trace func(eval.Event)) (result sample.Object, changed bool, err error) {
	admission := Admission(ks, r, o)
	admission.Trace = trace
	mutated, err := evaluator.Mutate(context.Background(), admission)
	if err != nil {
		return nil, false, err
	}
	return mutated.Object, len(mutated.Changed) > 0, nil
}

// isContested reports whether the order of the steps may decide which item is at the front of the list, in either operation.
func isContested(list ir.Path, steps []*model.Step) bool {
	return slices.ContainsFunc(steps, func(s *model.Step) bool {
		return slices.ContainsFunc(s.AllWrites, func(w *model.Write) bool {
			return place.SameLists(place.ParentOf(w.Path), list) &&
				slices.ContainsFunc(w.RivalsForFront(), func(other *model.Write) bool { return slices.Contains(model.MutationsOf(steps), other.Step.Owner()) })
		})
	})
}

func addsFirst(w *model.Write) bool { return w.Edit.First }
