package model

import (
	"slices"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/effects"
	"admitc.dev/admitc/compiler/internal/lists"
	"admitc.dev/admitc/compiler/internal/prove/condition"
	"admitc.dev/admitc/compiler/internal/prove/place"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// Read is a part of the request that a step, or its rule's match, looks at.
type Read struct {
	effects.Read
	Step *Step
}

func (s *Step) findEffects(matchReads []effects.Read) {
	s.FindWrites()
	if s.Stored != nil {
		s.otherState = celast.Not(s.Stored.Tree()).String()
		s.IsFrozen = slices.ContainsFunc(s.AllWrites, func(w *Write) bool {
			m := s.KindScope().Kind.Mutability(w.Path.Pattern())
			return m.FrozenWhen != "" && celast.Snippet(m.FrozenWhen).Same(s.Stored.Tree()) ||
				m.ThawedWhen != "" && celast.Not(celast.Snippet(m.ThawedWhen)).Same(s.Stored.Tree())
		})
	}
	// A step that goes by the stored object alone does not see the new one.
	s.addReads(condition.Scope{Of: s.KindScope().Schema}, lists.Filter(matchReads, func(r effects.Read) bool {
		return s.Needs != ir.StoredMatches || r.Root != ir.VarObject || r.Use == effects.ForExcuse
	}))
	s.addReads(s.Scope(), effects.StepReads(s.Step))
	for i := range s.When {
		s.Facts = append(s.Facts, s.Scope().FactsOf(&s.When[i])...)
	}
}

// addReads narrows those of each expression, which come together.
func (s *Step) addReads(within condition.Scope, reads []effects.Read) {
	for i, r := range reads {
		switch {
		case r.Expr == nil:
			s.Reads = append(s.Reads, &Read{Read: r, Step: s})
		case i == 0 || reads[i-1].Expr != r.Expr || reads[i-1].Use != r.Use:
			for _, narrowed := range within.ReadsOf(r.Expr) {
				s.Reads = append(s.Reads, &Read{Read: effects.Read{Read: narrowed, Use: r.Use, Expr: r.Expr}, Step: s})
			}
		}
	}
}

// IsForMatch reports whether the read is made once, before the mutation's first step.
func (r *Read) IsForMatch() bool { return r.Use == effects.ForMatch || r.Use == effects.ForExcuse }

// scope is that of the read's expression.
func (r *Read) scope() condition.Scope {
	if r.IsForMatch() {
		return condition.Scope{Of: r.Step.KindScope().Schema}
	}
	return r.Step.Scope()
}

// Shared returns how much of the path leads to the item that the step acts on.
func (r *Read) Shared() int {
	shared := 0
	for i, segment := range r.Step.Each {
		if !r.Local || i == len(r.Path) || !place.Covers(r.Step.Each[i:i+1], r.Path[i:i+1], 0) {
			break
		}
		if segment.Items != nil {
			shared = i + 1
		}
	}
	return shared
}

// IsOwnCondition reports whether the read decides about one item by that item alone.
func (r *Read) IsOwnCondition() bool {
	return r.Use == effects.ForCondition && r.Shared() == len(r.Step.Each)
}

// IsOfItem reports whether the read sees nothing but the item that the step acts on.
func (r *Read) IsOfItem() bool { return len(r.Step.Each) > 0 && r.Shared() == len(r.Step.Each) }

// FeedsOneTimeValue reports whether the read only goes into defaults that no
// second pass can fire again.
func (r *Read) FeedsOneTimeValue() bool {
	return r.Use == effects.ForValue && !slices.ContainsFunc(r.Step.AllWrites, func(own *Write) bool {
		return own.Verb != effects.Fills || slices.ContainsFunc(own.Meeting(), func(other *Write) bool {
			return other.TakesAway(own)
		})
	})
}

func IsVolatile(r ir.Read) bool {
	return r.Root == ir.VarOldObject ||
		r.Root == ir.VarRequest && (len(r.Path) == 0 || !slices.Contains(steadyRequestFields, r.Path[0].Field))
}

var steadyRequestFields = []string{"namespace", "name", "kind", "resource", "requestKind", "requestResource", "subResource"}
