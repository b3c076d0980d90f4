package prove_test

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"admitc.dev/admitc/compiler/internal/prove"
	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/runtime/eval"
	"admitc.dev/admitc/compiler/runtime/ir"
	"admitc.dev/admitc/fixtures/specgen"
)

// The oracle holds whole programs to the proof's properties by running them on
// random requests. It shares nothing with the prover but the evaluator and kube.

type (
	object  = map[string]any
	request = specgen.Request
)

func text(value any) string {
	encoded, _ := json.Marshal(value)
	return string(encoded)
}

func filter[T any](list []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(list), func(element T) bool { return !keep(element) })
}

func defaulted(kind *kube.Kind, o object) object {
	if o = ir.Clone(o); o == nil || kind.Default(o) != nil {
		return nil
	}
	return o
}

type oracle struct {
	kind      *kube.Kind
	mutations []ir.Mutation
	// after has all the mutations that each may override.
	after     map[string][]string
	evaluator *eval.Evaluator
	steps     []loneStep
	active    []eval.Event
	// strict, for replaying a witness, allows for none of the exceptions that docs/proof.md lists.
	strict bool
}

type loneStep struct {
	*ir.Step
	mutation  string
	update    bool
	evaluator *eval.Evaluator
}

func evaluatorFor(mutations ...ir.Mutation) *eval.Evaluator {
	evaluator, err := prove.Cache.CEL.New(&ir.Program{Mutations: mutations})
	if err != nil {
		panic(err)
	}
	return evaluator
}

func newOracle(kind *kube.Kind, mutations []ir.Mutation, after map[string][]string) *oracle {
	o := &oracle{kind: kind, mutations: mutations, after: after, evaluator: evaluatorFor(mutations...)}
	for _, m := range mutations {
		for _, rule := range filter(m.Rules, func(r ir.Rule) bool { return r.Kind.Covers(kind.Group, kind.Kind) }) {
			for i, step := range slices.Concat(rule.Create, rule.Update) {
				lone := rule
				lone.Create, lone.Update = []ir.Step{step}, []ir.Step{step}
				o.steps = append(o.steps, loneStep{&step, m.Name, i >= len(rule.Create), evaluatorFor(ir.Mutation{Name: m.Name, Rules: []ir.Rule{lone}})})
			}
		}
	}
	return o
}

// run returns nil for a denial, and the very same map if nothing changed.
func (o *oracle) run(evaluator *eval.Evaluator, r request, input object) (result object, changed bool) {
	admission := r.Admission(o.kind, input)
	if evaluator == o.evaluator {
		admission.Trace = func(e eval.Event) { o.active = append(o.active, e) }
	}
	mutated, err := evaluator.Mutate(context.Background(), admission)
	if err != nil {
		return nil, false
	}
	return mutated.Object, len(mutated.Changed) > 0
}

// outcome is what is stored, with its lists sorted, since appended items may stand anywhere.
func (o *oracle) outcome(r request) object {
	result, _ := o.run(o.evaluator, r, r.Object)
	result = defaulted(o.kind, result)
	sortLists(result)
	return result
}

func sortLists(value any) {
	switch value := value.(type) {
	case object:
		for _, field := range value {
			sortLists(field)
		}
	case []any:
		for _, item := range value {
			sortLists(item)
		}
		slices.SortFunc(value, func(a, b any) int { return strings.Compare(fmt.Sprint(a), fmt.Sprint(b)) })
	}
}

// fault returns what is wrong with the program on this request, or "".
func (o *oracle) fault(r request) string {
	fault := o.breach(r)
	if fault != "" && !o.strict && o.isRefused(r) {
		return ""
	}
	return fault
}

// isRefused reports whether an UPDATE still changes an immutable field that a step keeps, or which containers a Pod has.
func (o *oracle) isRefused(r request) bool {
	result, _ := o.run(o.evaluator, r, r.Object)
	if r.Old != nil && o.kind.IsPod && !slices.Equal(containerNames(r.Old), containerNames(result)) {
		return true
	}
	return r.Old != nil && slices.ContainsFunc(changedPlaces(r.Old, defaulted(o.kind, result), nil), func(place ir.Path) bool {
		mutability := o.kind.Mutability(place.Pattern())
		isSuspended := ir.Value{Const: r.Old}.Part("spec", "suspend").Const == true
		isFrozen := mutability.Immutable && (mutability.ThawedWhen == "" || !isSuspended) || mutability.FrozenWhen != "" && r.Old["immutable"] == true
		return isFrozen && slices.ContainsFunc(o.steps, func(s loneStep) bool {
			return s.Edits[0].Op.Restores() && slices.ContainsFunc(s.Writes(), place.Overlaps)
		})
	})
}

func containerNames(pod object) (names []string) {
	for _, container := range (ir.Value{Const: pod}).Part("spec", "containers").Items() {
		names = append(names, text(container.Part("name").Const))
	}
	slices.Sort(names)
	return names
}

func (o *oracle) breach(r request) string {
	o.active = o.active[:0]
	result, _ := o.run(o.evaluator, r, r.Object)
	stored := r.Object
	if result == nil {
		return ""
	}
	// Steps that undo each other count too, though the pass ends where it began.
	if slices.ContainsFunc(o.active, func(e eval.Event) bool { return e.Kind == eval.StepChanged }) {
		if again, _ := o.run(o.evaluator, r, result); again != nil && !ir.Equal(again, result) {
			return o.changeOnSecondPass(r, result, again)
		}
		if fault := o.lostEffect(r, result, false); fault != "" {
			return fault
		}
		if stored = defaulted(o.kind, result); stored == nil {
			return ""
		}
	}
	if !ir.Equal(stored, result) {
		if again := o.storedAgain(r, stored); again != nil {
			return o.changeOnSecondPass(r, stored, again)
		}
		if fault := o.lostEffect(r, stored, true); fault != "" {
			return fault
		}
	}
	r.Old, r.User = stored, "bob"
	if again := o.storedAgain(r, stored); again != nil {
		return "coming back as an UPDATE changes " + text(stored) + " to " + text(again)
	}
	return ""
}

func (o *oracle) storedAgain(r request, stored object) object {
	if again, changed := o.run(o.evaluator, r, stored); changed {
		if again = defaulted(o.kind, again); !ir.Equal(again, stored) {
			return again
		}
	}
	return nil
}

// changeOnSecondPass lets a gate close, where that gives back what is stored. And it lets a step that keeps
// a map take out the empty one that the server would drop.
func (o *oracle) changeOnSecondPass(r request, first, second object) string {
	gated := slices.ContainsFunc(o.steps, func(s loneStep) bool { return s.Gate != "" })
	if r.Old != nil && gated && !o.strict && putsBack(defaulted(o.kind, first), defaulted(o.kind, second), r.Old) {
		return ""
	}
	keeps := slices.ContainsFunc(o.steps, func(s loneStep) bool { return s.Edits[0].Op == ir.Restore })
	if r.Old != nil && keeps && !o.strict && ir.Equal(defaulted(o.kind, first), defaulted(o.kind, second)) {
		return ""
	}
	return "a second pass changes " + text(first) + " to " + text(second)
}

func putsBack(first, second, stored any) bool {
	if ir.Equal(first, second) || ir.Equal(second, stored) {
		return true
	}
	a, _ := first.(object)
	b, isMap := second.(object)
	c, _ := stored.(object)
	aItems, _ := first.([]any)
	bItems, isList := second.([]any)
	cItems, _ := stored.([]any)
	if isList && len(aItems) == len(bItems) {
		for i := range bItems {
			if !putsBack(aItems[i], bItems[i], append(slices.Clip(cItems), nil)[min(i, len(cItems))]) {
				return false
			}
		}
		return true
	}
	if isList { // each item is there as often as before, or as in the stored list
		return !slices.ContainsFunc(slices.Concat(aItems, bItems), func(item any) bool {
			count := func(items []any) int {
				return len(filter(items, func(other any) bool { return ir.Equal(item, other) }))
			}
			return count(bItems) != count(aItems) && count(bItems) != count(cItems)
		})
	}
	return isMap && !slices.ContainsFunc(keysOf(a, b), func(name string) bool { return !putsBack(a[name], b[name], c[name]) })
}

func keysOf(a, b object) []string {
	return slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
}

func (o *oracle) lostEffect(r request, result object, isStored bool) string {
	for _, s := range o.steps {
		// A default has done its work if the pass left a value, even a false that the server drops.
		if s.update != (r.Old != nil) || isStored && !o.strict && s.Edits[0].Op == ir.Default {
			continue
		}
		next, changed := o.run(s.evaluator, r, result)
		if !changed {
			continue
		}
		places := changedPlaces(result, next, nil)
		if isStored && s.Edits[0].Op != ir.Remove {
			// Only what the step states counts, as the server would store it.
			stored := defaulted(o.kind, next)
			places = filter(changedPlaces(result, stored, nil), func(place ir.Path) bool {
				return stored != nil && (!o.isServers(place) || slices.ContainsFunc(s.Writes(), func(own ir.Path) bool { return len(own) >= len(place) && own.Overlaps(place) }))
			})
		}
		for _, place := range places {
			if !o.mayOverride(s, place, r, next) {
				return fmt.Sprintf("step %d of %s would change %s in %s", s.Index, s.mutation, place, text(result))
			}
		}
	}
	return ""
}

// isServers reports whether the server derives what is at the place from other fields.
func (o *oracle) isServers(place ir.Path) bool {
	return slices.ContainsFunc(o.kind.ServerWrites(), func(w kube.ServerWrite) bool {
		return len(w.From) > 0 && slices.EqualFunc(w.Path, place.Pattern(), func(a, b string) bool { return a == b || a == ir.Any })
	})
}

func changedPlaces(before, after any, at ir.Path) []ir.Path {
	a, aIsMap := before.(object)
	b, bIsMap := after.(object)
	aItems, _ := before.([]any)
	bItems, _ := after.([]any)
	var places []ir.Path
	switch {
	case ir.Equal(before, after):
	case (aIsMap || bIsMap) && len(a)+len(b) > 0:
		for _, name := range keysOf(a, b) {
			places = append(places, changedPlaces(a[name], b[name], at.Join(ir.Segment{Field: name}))...)
		}
	case len(aItems) == len(bItems) && len(aItems) > 0:
		for i := range aItems {
			places = append(places, changedPlaces(aItems[i], bItems[i], at.Join(ir.Segment{Items: &ir.Items{}}))...)
		}
	default:
		places = append(places, at)
	}
	return places
}

// changesPlace reports whether the step alone changes the object there.
func (o *oracle) changesPlace(s loneStep, place ir.Path, r request, input object) bool {
	output, changed := o.run(s.evaluator, r, input)
	return changed && slices.ContainsFunc(changedPlaces(input, output, nil), place.Overlaps)
}

// mayOverride takes what s makes of the result as next.
func (o *oracle) mayOverride(s loneStep, place ir.Path, r request, next object) bool {
	return slices.ContainsFunc(o.steps, func(other loneStep) bool {
		// A step that sets the place overrides even where it finds its value there.
		acted := eval.Event{Kind: eval.StepChanged, Name: other.mutation, Index: other.Index}
		if op := other.Edits[0].Op; op == ir.Set || op == ir.Restore || op == ir.Merge && o.changesPlace(other, place, r, next) {
			acted.Kind = eval.StepRan
		}
		if other.update != s.update || !slices.Contains(o.active, acted) {
			return false
		}
		later := other.mutation == s.mutation && other.Index > s.Index || slices.Contains(o.after[other.mutation], s.mutation)
		for i, own := range s.Writes() {
			whole := s.Edits[i].Op == ir.Set || s.Edits[i].Op == ir.Restore
			for _, written := range other.Writes() {
				inside := len(other.Each) > len(place) && len(written) > len(place)+1
				// Appending an item overrides nothing inside the items.
				appends := o.strict && other.Edits[0].Op == ir.Default && len(written) < len(place) && written[len(written)-1].Items != nil
				if !inside && !appends && !addsAnotherItem(s, own, other, written) && written.Overlaps(own) && written.Overlaps(place) && (later || whole && len(written) > len(own)) {
					return true
				}
			}
		}
		return false
	})
}

// addsAnotherItem reports whether other appends an item that the removal does not select.
func addsAnotherItem(removal loneStep, own ir.Path, other loneStep, written ir.Path) bool {
	selector, added := own[len(own)-1].Items, written[len(written)-1].Items
	if removal.Edits[0].Op != ir.Remove || other.Edits[0].Op != ir.Default || selector == nil || added == nil || len(added.Where) != 1 {
		return false
	}
	item, isWhole := added.Where[0].Value.Const.(object)
	return isWhole && slices.ContainsFunc(selector.Where, func(key ir.Key) bool {
		return len(key.Field) == 1 && !ir.Equal(item[key.Field[0]], key.Value.Const)
	})
}

// breaksAssumption reports whether the request is one that the proof has said it leaves out.
func (o *oracle) breaksAssumption(r request, assumed string) bool {
	if strings.Contains(assumed, "some label") {
		if result, _ := o.run(o.evaluator, r, r.Object); len(ir.Value{Const: result}.Part("metadata", "labels").Fields()) == 0 {
			return true
		}
	}
	if r.Old != nil && slices.ContainsFunc(o.steps, func(s loneStep) bool {
		return strings.Contains(assumed, "at most one item fits "+s.Each.String()) && (selectsSeveral(r.Object, s.Each) || selectsSeveral(r.Old, s.Each))
	}) {
		return true
	}
	return strings.Contains(assumed, "may be refused by the server") && r.Old != nil && o.kind.IsPod && !ir.Equal(r.Old["spec"], r.Object["spec"])
}

// selectsSeveral reports whether some selector of the path fits two items of one list.
func selectsSeveral(value any, path ir.Path) bool {
	if len(path) == 0 {
		return false
	}
	if path[0].Items == nil {
		return selectsSeveral(ir.Value{Const: value}.Part(path[0].Field).Const, path[1:])
	}
	items, _ := value.([]any)
	keys := path[0].Items.Where
	fitting := filter(items, func(item any) bool {
		return !slices.ContainsFunc(keys, func(key ir.Key) bool {
			return !ir.Equal(ir.Value{Const: item}.Part(key.Field...).Const, key.Value.Const)
		})
	})
	return len(keys) > 0 && len(fitting) > 1 || slices.ContainsFunc(fitting, func(item any) bool { return selectsSeveral(item, path[1:]) })
}
