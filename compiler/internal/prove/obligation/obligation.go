// Package obligation says what must be shown of a model for one pass of it to be enough.
package obligation

import (
	"slices"

	"admitc.dev/admitc/compiler/internal/lists"
	"admitc.dev/admitc/compiler/internal/prove/model"
	"admitc.dev/admitc/compiler/internal/prove/place"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// kind says what an obligation asks to be shown.
type Kind int

// The kinds, in the order in which they word a refusal.
const (
	// language: the step uses nothing that the lemmas do not know.
	Language Kind = iota
	// sameShape: two writes take a place that has no schema for the same shape.
	SameShape
	// cycle: steps that must each run before another of them settle in some order.
	Cycle
	// overlap: two writes of one place commute, or have an order that is no accident.
	Overlap
	// front: two mutations that add items to the front of a list, or one item to different ends, have an order.
	Front
	// position: a read cannot tell the order of items that unordered mutations append.
	Position
	// flow: a second pass does no more for seeing a write.
	Flow
	// itemOrder: an item that is removed and added again keeps its place among the others.
	ItemOrder
	// settling: two ordered writes, made twice, do what they do once.
	Settling
	// Composition is settling for the two edits alone, supposing that each is made each time.
	Composition
	// recurrence: the later write is made again whenever the earlier one undoes it.
	Recurrence
	// survival: a default of the server does not undo the write.
	Survival
	// defaulting: a second pass does no more for seeing what the server made of a write.
	Defaulting
	// updateOverride: an UPDATE that makes the earlier write again makes the later one too.
	UpdateOverride
	// rematch: the earlier write does not bring the object into the later one's match at each UPDATE.
	Rematch
	// idleUpdate: a step that depends on who asks leaves alone an UPDATE that changes nothing.
	IdleUpdate
	// targetGate: a gate that is shut in one pass is not opened in the next by a write of its target.
	TargetGate
	// TemplateGate is the same for the gates on a pod template.
	TemplateGate
	// gateOpening: an object that comes into one rule's match does not open the gates of others only at the next UPDATE.
	GateOpening
	// Guarded needs no proof. It asks for an object that a step's guard would deny.
	Guarded
)

func (k Kind) String() string {
	return [...]string{
		"language", "same-shape", "cycle", "overlap", "front", "position", "flow", "item-order", "settling", "composition", "recurrence",
		"survival", "defaulting", "update-override", "rematch", "idle-update", "target-gate", "template-gate", "gate-opening", "guarded",
	}[k]
}

// Obligation is one thing that the proof must show. Which fields it has depends on its kind.
type Obligation struct {
	Kind Kind
	At   ir.Path
	// Steps are those that it is about, the reader or the earlier one first.
	Steps []*model.Step
	// First and second are writes. Where there is an order, first is the earlier; otherwise it has the shorter path.
	First, Second *model.Write
	Read          *model.Read
	Server        *model.ServerWrite
	ServerFlow    *model.ServerFlow
	// Replaced, for a cycle, are the obligations whose lemmas asked for it.
	Replaced []*Obligation
	// Asked, for one of those, is the two steps in the order that its lemma asked for.
	Asked []*model.Step
}

func Between(kind Kind, first, second *model.Write) *Obligation {
	return &Obligation{Kind: kind, At: place.Deeper(first.Path, second.Path), Steps: []*model.Step{first.Step, second.Step}, First: first, Second: second}
}

// Involved returns the steps that must be run together to decide the obligation.
func (o *Obligation) Involved() []*model.Step {
	steps := slices.Clone(o.Steps)
	switch o.Kind {
	case UpdateOverride, Rematch, IdleUpdate:
		for _, again := range o.Steps[0].Twins(o.Steps[0].KindScope().Update) {
			openers, _ := again.Rerun()
			steps = append(steps, openers...)
		}
	case TemplateGate, GateOpening:
		if source := o.Steps[0].HiddenSource(ir.TargetChanged); source != nil {
			steps = append(steps, source)
		}
		steps = append(steps, o.Steps[0].TemplateGated()...)
	case ItemOrder:
		for _, w := range o.OtherAppenders() {
			steps = append(steps, w.Step)
		}
	default:
	}
	return steps
}

// OtherAppenders returns the writes that add another item to the list from which first removes one.
func (o *Obligation) OtherAppenders() []*model.Write {
	item, list := o.First.Path, place.ParentOf(o.First.Path)
	return lists.Filter(o.Second.Step.Appenders(list), func(other *model.Write) bool {
		isAddedAgain := other == o.Second && other.Edit.Op != ir.AddAll
		return other.Step != o.First.Step && !isAddedAgain && (!place.Covers(other.Path, item, len(list)) || !place.Covers(item, other.Path, len(list)))
	})
}
