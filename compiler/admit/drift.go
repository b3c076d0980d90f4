package admit

import (
	"slices"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"

	"admitc.dev/admitc/compiler/internal/objectdiff"
	"admitc.dev/admitc/compiler/runtime/celenv"
	"admitc.dev/admitc/compiler/runtime/eval"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// Drift is what one mutation changes in an object.
type Drift struct {
	Mutation    string   `json:"mutation"`
	Description string   `json:"description,omitempty"`
	Changes     []Change `json:"changes"`
	// Recreate says that no UPDATE of the stored object can bring this about.
	Recreate bool `json:"recreate"`
}

// Change is one field or list item that differs. Nil is absent.
type Change struct {
	Path string `json:"path"`
	// The values are not for reports, since they may be a Secret's.
	From any `json:"-"`
	To   any `json:"-"`

	path ir.Path
	step int
}

// drift says, for each mutation, which of its changes the server would store. A
// mutation may well write what defaulting then takes back.
func (ad *admission) drift() (all []Drift) {
	if !slices.ContainsFunc(ad.events, func(event eval.Event) bool { return event.Kind == eval.StepChanged }) {
		return nil
	}
	changes := objectdiff.ByKey(ad.kind.Schema, ad.seen(ad.defaulted), ad.seen(ad.final))
	for _, event := range ad.events {
		if event.Kind != eval.StepChanged {
			continue
		}
		writes := ad.writes(event)
		for _, found := range changes {
			if !slices.ContainsFunc(writes, found.Path.Overlaps) {
				continue
			}
			if len(all) == 0 || all[len(all)-1].Mutation != event.Name {
				all = append(all, Drift{Mutation: event.Name, Description: ad.mutations[event.Name].Description})
			}
			change := Change{Path: found.Path.String(), From: found.From, To: found.To, path: found.Path, step: event.Index}
			drift := &all[len(all)-1]
			if !slices.ContainsFunc(drift.Changes, func(known Change) bool { return known.Path == change.Path && known.step != change.step }) {
				drift.Changes = append(drift.Changes, change)
			}
		}
	}
	return all
}

// seen returns an object as rules see it.
func (a *Admitter) seen(object map[string]any) map[string]any {
	if a.program.RecordMutations {
		return ir.WithoutRecord(object)
	}
	return object
}

// isRecorded reports whether the pass has added to ir.RecordAnnotation, as it does even for a change that defaulting takes back.
func (ad *admission) isRecorded() bool {
	record := func(object map[string]any) any { return ir.Value{Const: object}.Part(ir.RecordPath.Pattern()...).Const }
	return ad.program.RecordMutations && !ir.Equal(record(ad.defaulted), record(ad.final))
}

// writes returns the paths of the edits of an event's step: all, or those with one of the ops.
func (ad *admission) writes(event eval.Event, ops ...ir.Op) (paths []ir.Path) {
	for _, step := range ad.rule(event.Name).Steps(ad.request.Operation) {
		for _, edit := range step.Edits {
			if step.Index == event.Index && (ops == nil || slices.Contains(ops, edit.Op)) {
				paths = append(paths, step.Each.Join(edit.Path...))
			}
		}
	}
	return paths
}

// rule returns the one of a mutation's rules that covers the request.
func (ad *admission) rule(mutation string) *ir.Rule {
	rules := ad.mutations[mutation].Rules
	return &rules[slices.IndexFunc(rules, func(rule ir.Rule) bool {
		return rule.Kind.Covers(ad.kind.Group, ad.kind.Kind) && rule.Subresource == ad.request.Subresource
	})]
}

// needsRecreating reports whether the field is immutable, or the mutation itself
// holds it at its stored value.
func (ad *admission) needsRecreating(mutation string, change Change) bool {
	for _, step := range ad.rule(mutation).Update {
		keeps := slices.ContainsFunc(step.Edits, func(edit ir.Edit) bool { return edit.Op == ir.Restore || edit.Op == ir.RemoveNew })
		if step.Index == change.step && step.Stored == nil && keeps {
			return true
		}
	}
	mutability := ad.kind.Mutability(change.path.Pattern())
	if mutability.Immutable {
		return !ad.isInState(mutability.ThawedWhen)
	}
	return ad.isInState(mutability.FrozenWhen)
}

// isInState judges one of kube's conditions, with the object as the stored one.
func (ad *admission) isInState(condition string) bool {
	if condition == "" {
		return false
	}
	cached, _ := ad.conditions.Load(condition)
	program, known := cached.(cel.Program)
	if !known {
		ast, issues := celenv.Runtime().Compile(condition)
		if issues.Err() != nil {
			return false
		}
		var err error
		if program, err = celenv.Runtime().Program(ast); err != nil {
			return false
		}
		ad.conditions.Store(condition, program)
	}
	value, _, _ := program.Eval(map[string]any{ir.VarOldObject: ad.defaulted})
	return value == types.True
}
