package model

import (
	"slices"
	"strings"

	"admitc.dev/admitc/compiler/internal/lists"
	"admitc.dev/admitc/compiler/internal/prove/condition"
	"admitc.dev/admitc/compiler/internal/prove/place"
	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// CaseSplit is a scalar that the conditions of some steps test, as two pins test an image.
type CaseSplit struct {
	condition.Lookup
	Subject string
}

// SplitsOf returns the scalars that a compares with values and b tests too, in one item or in the object.
func SplitsOf(a, b *Step) (splits []CaseSplit) {
	for _, f := range a.certainFacts() {
		if split, ok := a.splitOn(f); ok && (!f.Local || place.SameLists(a.Each, b.Each)) && len(split.Domain(b)) > 0 {
			splits = append(splits, split)
		}
	}
	return splits
}

func (s *Step) splitOn(f condition.Fact) (CaseSplit, bool) {
	isScalarPlace := f.Root == ir.VarObject && f.Values != nil && place.FirstItem(f.Path[f.ItemDepth:]) == 0
	return CaseSplit{Lookup: f.Lookup, Subject: f.Subject}, isScalarPlace && (!f.Local || f.ItemDepth == len(s.Each))
}

// Domain is what holds of the scalar wherever the step acts. The match says nothing of a scalar that an earlier step may have written.
func (c CaseSplit) Domain(s *Step) []condition.Fact {
	facts := s.certainFacts()
	if len(facts) > len(s.Facts) && !c.Local &&
		slices.ContainsFunc(s.Meeting(c.Path, false), func(w *Write) bool { return w.Step.Rule == s.Rule && w.Step.Precedes(s) }) {
		facts = s.Facts
	}
	return lists.Filter(condition.FactsOn(c.Subject, facts), func(f condition.Fact) bool { return f.Local == c.Local })
}

// Outcomes has what holds of the scalar after each way in which the step can write it. It is not
// known if the step may leave anything there, or if the server may change it.
func (c CaseSplit) Outcomes(s *Step) (outcomes [][]condition.Fact, known bool) {
	for _, w := range s.AllWrites {
		if !w.Path.Overlaps(c.Path) {
			continue
		}
		if prefix := c.keptPrefix(w); prefix != "" {
			outcomes = append(outcomes, result{prefix: prefix}.facts(c.Lookup))
			continue
		}
		if w.Edit.Op != ir.Set || w.Stub || !place.SameLists(w.Path, c.Path) || len(s.Each) != c.ItemDepth || w.MayVanish() || w.mayBeUndone() {
			return nil, false
		}
		for _, r := range s.results(w.Value) {
			facts := r.facts(c.Lookup)
			if facts == nil || !w.Value.IsConst() && s.KindScope().TypeAt(c.Path) == kube.Quantity {
				return nil, false
			}
			outcomes = append(outcomes, facts)
		}
	}
	return outcomes, true
}

// Apart reports whether no value is in the domain of both steps.
func (c CaseSplit) Apart(a, b *Step) bool {
	return len(c.Domain(a)) > 0 && len(c.Domain(b)) > 0 && !condition.Satisfiable(slices.Concat(c.Domain(a), c.Domain(b))...)
}

// Feeds reports whether a may write a value that is in the domain of b.
func (c CaseSplit) Feeds(a, b *Step) bool {
	outcomes, known := c.Outcomes(a)
	return !known || slices.ContainsFunc(outcomes, func(outcome []condition.Fact) bool {
		return condition.Satisfiable(slices.Concat(outcome, c.Domain(b))...)
	})
}

// IsOrderly reports whether each other writer of the scalar can run before both steps,
// or has a domain of its own and writes known values.
func (c CaseSplit) IsOrderly(a, b *Step) bool {
	return lists.All(slices.Concat(a.Meeting(c.Path, c.Local), b.Meeting(c.Path, c.Local)), func(w *Write) bool {
		other := w.Step
		if other == a || other == b {
			return true
		}
		_, known := c.Outcomes(other)
		return known && c.Apart(other, a) && c.Apart(other, b) || other.canLead(a) && other.canLead(b)
	})
}

// keptPrefix returns how an image starts once a rewrite of its tag or digest alone has been made, if the step knows that.
func (c CaseSplit) keptPrefix(w *Write) string {
	image := w.Edit.Image
	if image == nil || image.Registry+image.Repository != "" || !place.SameLists(w.Path, c.Path) || len(w.Step.Each) != c.ItemDepth {
		return ""
	}
	bounded := lists.Filter(condition.FactsOn(c.Subject, w.Step.Facts), func(f condition.Fact) bool { return len(f.Bounds) == 1 })
	if len(bounded) == 0 {
		return ""
	}
	prefix, _, _ := strings.Cut(bounded[0].Bounds[0].Text, "@")
	switch colon := strings.LastIndex(prefix, ":"); {
	case colon <= strings.LastIndex(prefix, "/"):
		return prefix
	case image.Tag != "":
		return prefix[:colon+1]
	default:
		return prefix[:colon]
	}
}
