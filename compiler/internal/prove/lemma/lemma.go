// Package lemma has the arguments that discharge obligations, one to a file, each with the reason why it holds.
package lemma

import (
	"slices"

	"admitc.dev/admitc/compiler/internal/lists"
	"admitc.dev/admitc/compiler/internal/prove/model"
	"admitc.dev/admitc/compiler/internal/prove/obligation"
)

// Lemma discharges the obligations, of the kinds that it concerns, of which all its premises hold.
type Lemma struct {
	Name     string
	Concerns []obligation.Kind
	Premises []Premise
	// conclude says what the lemma needs in turn. It is nil if that is nothing.
	conclude func(*obligation.Obligation) Discharge
}

// Premise has a text, so that a test can name the one that it weakens.
type Premise struct {
	Text  string
	Holds func(*obligation.Obligation) bool
}

// Discharge is what settles an obligation, and on what conditions.
type Discharge struct {
	// By is the name of a lemma, or of another means.
	By       string
	Order    []Edge
	Subgoals []*obligation.Obligation
	// guards are the steps that must check at run time that they have nothing left to do: at once, or after the pass.
	guards, Rechecks []*model.Step
	Assumption       string
}

// Edge puts one step before another. The operands of its reason are the names of their
// mutations, and the place. It has no reason if the specs ask for that order anyway.
type Edge struct {
	First, Second *model.Step
	Reason        model.Cause
}

// Apply returns nil if the lemma does not discharge the obligation.
func (l *Lemma) Apply(o *obligation.Obligation) *Discharge {
	if !slices.Contains(l.Concerns, o.Kind) || !lists.All(l.Premises, func(p Premise) bool { return p.Holds(o) }) {
		return nil
	}
	var d Discharge
	if l.conclude != nil {
		d = l.conclude(o)
	}
	d.By = l.Name
	return &d
}

func concerns(kinds ...obligation.Kind) []obligation.Kind { return kinds }

// either reports whether something holds of the obligation's two writes, in one order or the other.
func either(o *obligation.Obligation, holds func(a, b *model.Write) bool) bool {
	return holds(o.First, o.Second) || holds(o.Second, o.First)
}

// ordered concludes that the write of which leads holds goes first, and that the two must then settle.
func ordered(leads func(a, b *model.Write) bool) func(*obligation.Obligation) Discharge {
	return func(o *obligation.Obligation) Discharge {
		a, b := o.First, o.Second
		if !leads(a, b) {
			a, b = b, a
		}
		reason := model.Cause{Format: "%[1]s writes %[3]s, and %[2]s works on what it leaves", At: a.Path}
		if len(a.Path) < len(b.Path) {
			reason.Format = "%[1]s writes the whole of %[3]s, and %[2]s a part of it"
		}
		return Discharge{Order: []Edge{{First: a.Step, Second: b.Step, Reason: reason}}, Subgoals: []*obligation.Obligation{obligation.Between(obligation.Settling, a, b)}}
	}
}

// readerFirst asks that the reader run before the writer. Where the specs say so anyway, it has the two judged together if need be.
func readerFirst(o *obligation.Obligation) Discharge {
	e := Edge{First: o.Steps[0], Second: o.Steps[1]}
	if e.First == e.Second {
		return Discharge{}
	}
	if !e.First.Precedes(e.Second) {
		e.Reason = model.Cause{Format: "%[1]s reads %[3]s as it is before %[2]s writes it", At: o.At}
	}
	return Discharge{Order: []Edge{e}}
}

// Premises that several lemmas have.
var (
	ownRead = Premise{"the step reads what it writes itself", func(o *obligation.Obligation) bool {
		return o.First.Step == o.Read.Step && !o.Read.IsForMatch()
	}}
	twoSteps       = Premise{"the steps are two", func(o *obligation.Obligation) bool { return o.Steps[0] != o.Steps[1] }}
	unorderedSteps = Premise{"the specs do not order the steps", func(o *obligation.Obligation) bool { return !either(o, isChosenFirst) }}
	samePlace      = Premise{"the writes have one place, and find it in one way", func(o *obligation.Obligation) bool {
		return len(o.First.Path) == len(o.Second.Path) && !model.Crossed(o.First, o.Second)
	}}
	crossedItems = Premise{"the writes find whole items in different ways", func(o *obligation.Obligation) bool {
		return len(o.First.Path) == len(o.Second.Path) && model.Crossed(o.First, o.Second)
	}}
	keepsKeys = Premise{"the earlier write leaves alone the key by which the later one finds an item that it would create", func(o *obligation.Obligation) bool {
		return !o.Second.Creates() || len(o.Second.Step.Each) >= len(o.Second.Path) || !o.First.WritesKeyOf(o.Second.Path)
	}}
)

// Guards reports whether the discharge rests on the step's guard.
func (d *Discharge) Guards(s *model.Step) bool { return slices.Contains(d.guards, s) }

// InstallGuards marks the steps in the IR.
func (d *Discharge) InstallGuards() {
	for _, s := range d.guards {
		s.Guarded = true
	}
	for _, s := range d.Rechecks {
		s.Rechecked = true
	}
}

// pairAlike reports whether writes that both give back what is stored find the stored item in one way.
func pairAlike(o *obligation.Obligation) bool {
	return !o.First.Restores() || !o.Second.Restores() || !model.PairDifferently(o.First, o.Second)
}
