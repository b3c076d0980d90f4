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

// breach is a way in which a pass was not enough.
type breach int

const (
	secondPass    breach = iota // the next pass changes the result
	afterDefaults               // it does so once the server has defaulted it
	onUpdate                    // it does so when the stored object comes back
	overridden                  // a step's effect does not survive the pass
	restored                    // it does not survive the server
)

type fault struct {
	breach  breach
	request *request
	order   []*mutation
	// result is what the first pass gave, and next is what became of it.
	result, next object
	// step is the one whose effect is lost.
	step *step
}

// judge holds some steps of one world to the proof's properties, by running them.
type judge struct {
	world    *world
	steps    []*step
	rules    map[*mutation]ir.Mutation
	alone    map[*step]*eval.Evaluator
	appended []ir.Path
	// The evaluator of the last order is kept.
	order     []*mutation
	evaluator *eval.Evaluator
}

func newJudge(steps []*step) *judge {
	j := &judge{world: steps[0].pass.world, steps: steps, rules: map[*mutation]ir.Mutation{}, alone: map[*step]*eval.Evaluator{}}
	for _, m := range mutationsOf(steps) {
		j.rules[m] = mutationOf(filter(steps, func(s *step) bool { return s.mutation() == m }))
	}
	for _, s := range steps {
		j.alone[s] = evaluatorOf(ir.Program{Mutations: []ir.Mutation{mutationOf([]*step{s})}})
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

// mutationOf cuts a rule down to some of its steps, without their guards.
func mutationOf(steps []*step) ir.Mutation {
	part := *steps[0].rule.Rule
	part.Create, part.Update = nil, nil
	for _, s := range slices.SortedFunc(slices.Values(steps), byID) {
		bare := *s.Step
		bare.Guarded = false
		if s.pass.operation == ir.Create {
			part.Create = append(part.Create, bare)
		} else {
			part.Update = append(part.Update, bare)
		}
	}
	return ir.Mutation{Name: steps[0].name(), Rules: []ir.Rule{part}}
}

func evaluatorOf(program ir.Program) *eval.Evaluator {
	evaluator, err := eval.New(&program)
	if err != nil {
		panic("prove: checked IR does not load: " + err.Error())
	}
	return evaluator
}

func (j *judge) inOrder(order []*mutation) *eval.Evaluator {
	if !slices.Equal(order, j.order) {
		var program ir.Program
		for _, m := range order {
			program.Mutations = append(program.Mutations, j.rules[m])
		}
		j.order, j.evaluator = order, evaluatorOf(program)
	}
	return j.evaluator
}

// admission makes the request about a copy of the object.
func (w *world) admission(r *request, o object) *eval.Request {
	name, _ := partOf(ir.Value{Const: o}, "metadata", "name").Const.(string)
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

// trial is one request in one order.
type trial struct {
	*judge
	order   []*mutation
	request *request
	// active are the steps that have changed something.
	active []eval.Event
}

// try returns what the order gives, or nil for a denial, and the first fault in that.
// A later pass that denies the request changes nothing, and so is none.
func (j *judge) try(order []*mutation, r *request) (object, *fault) {
	t := &trial{judge: j, order: order, request: r}
	result, changed := t.pass(r, r.object)
	if result == nil {
		return nil, nil
	}
	result, f := t.examine(result, changed)
	if f != nil && j.isRefused(r, result) {
		return result, nil
	}
	return result, f
}

// isRefused reports whether the result of an UPDATE still changes an immutable field that a step keeps.
func (j *judge) isRefused(r *request, result object) bool {
	return r.old != nil && slices.ContainsFunc(differences(r.old, j.world.stored(result)), func(d difference) bool {
		return j.world.kind.Mutability(d.path.Pattern()).Immutable && slices.ContainsFunc(j.steps, func(s *step) bool {
			return slices.ContainsFunc(s.writes, func(w *write) bool { return w.restores() && !w.stub && overlap(w.path, d.path) })
		})
	})
}

func (t *trial) examine(result object, changed bool) (object, *fault) {
	r := t.request
	if changed {
		if next, _ := t.pass(r, result); next != nil && !ir.Equal(next, result) {
			return result, t.fault(secondPass, result, next, nil)
		}
		if f := t.lostEffect(result, false); f != nil {
			return result, f
		}
	}
	if r.raw {
		return result, nil
	}
	stored := result
	if changed {
		stored = t.world.stored(result)
	}
	return stored, t.tryStored(stored, !ir.Equal(stored, result))
}

func (t *trial) tryStored(stored object, defaulted bool) *fault {
	if stored == nil {
		return nil
	}
	if defaulted {
		if next := t.storedPass(t.request, stored); next != nil {
			return t.fault(afterDefaults, stored, next, nil)
		}
		if f := t.lostEffect(stored, true); f != nil {
			return f
		}
	}
	back := *t.request
	back.old, back.user = stored, anotherUser
	if next := t.storedPass(&back, stored); next != nil {
		return t.fault(onUpdate, stored, next, nil)
	}
	return nil
}

func (t *trial) fault(breach breach, result, next object, s *step) *fault {
	return &fault{breach: breach, request: t.request, order: t.order, result: result, next: next, step: s}
}

func (t *trial) pass(r *request, o object) (result object, changed bool) {
	result, changed, _ = t.world.run(t.inOrder(t.order), r, o, func(e eval.Event) {
		if e.Kind == eval.StepChanged {
			t.active = append(t.active, e)
		}
	})
	return result, changed
}

// storedPass returns what would be stored after another pass, if that is something else.
func (t *trial) storedPass(r *request, stored object) object {
	if next, changed := t.pass(r, stored); changed {
		if next = t.world.stored(next); !ir.Equal(next, stored) {
			return next
		}
	}
	return nil
}

// lostEffect runs each step alone on the result.
func (t *trial) lostEffect(result object, defaulted bool) *fault {
	for _, s := range t.steps {
		if (s.pass.operation == ir.Update) != (t.request.old != nil) {
			continue
		}
		next, changed, _ := t.world.run(t.alone[s], t.request, result, nil)
		if !changed {
			continue
		}
		if defaulted {
			if t.isRestored(s, result, next) {
				return t.fault(restored, result, next, s)
			}
			next = t.world.stored(next)
		}
		if next != nil && slices.ContainsFunc(differences(result, next), func(d difference) bool { return !t.excuses(s, d) }) {
			return t.fault(overridden, result, next, s)
		}
	}
	return nil
}

// isRestored reports whether the stored object has what the step takes out or replaces.
func (t *trial) isRestored(s *step, stored, next object) bool {
	return slices.ContainsFunc(differences(stored, next), func(d difference) bool {
		return d.before != nil && !isZero(d.before) && !t.excuses(s, d) && slices.ContainsFunc(s.writes, func(w *write) bool {
			return overlap(w.path, d.path) && w.isUndone()
		})
	})
}

// excuses reports whether a step that may override s, or refine it, wrote the place.
func (t *trial) excuses(s *step, d difference) bool {
	return slices.ContainsFunc(t.steps, func(other *step) bool {
		if other.pass != s.pass || !slices.Contains(t.active, eval.Event{Kind: eval.StepChanged, Name: other.name(), Index: other.Index}) {
			return false
		}
		return slices.ContainsFunc(other.writes, func(w *write) bool {
			return overlap(w.path, d.path) && slices.ContainsFunc(s.writes, func(own *write) bool {
				return overlap(own.path, w.path) && (s.precedes(other) || own.verb == sets && len(own.path) < len(w.path))
			})
		})
	})
}
