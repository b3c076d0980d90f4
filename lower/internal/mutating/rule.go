package mutating

import (
	"slices"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/effects"
	"admitc.dev/admitc/compiler/runtime/ir"
	"admitc.dev/admitc/lower/internal/admission"
	"admitc.dev/admitc/lower/internal/celgen"
)

type node = celast.Node

// rule is a mutation's rule, with the steps that a pass runs.
type rule struct {
	*ir.Rule
	// mutations has one name, unless the rule stands for a table of rules. row is then
	// a variable with the constants of the one that applies, and null if none does.
	mutations []string
	row       *node
	steps     []*ir.Step
	// isRecheck is set for the copy that comes after all rules, whose steps must change nothing.
	isRecheck bool
}

func (r *rule) name() string {
	if r.row != nil {
		return r.mutations[0] + " and others"
	}
	return r.mutations[0]
}

// matches returns the rule's match, and those of its Exceptions.
func (r *rule) matches() []ir.Match {
	matches := []ir.Match{r.Match}
	for _, exception := range r.Exceptions {
		matches = append(matches, exception.Match)
	}
	return matches
}

// changeableReads returns what the matches read of the object, and an UPDATE can change.
func (r *rule) changeableReads() (reads []ir.Read) {
	for _, match := range r.matches() {
		match.Names = nil // an UPDATE cannot rename an object
		reads = append(reads, objectReads(effects.MatchReads(r.Kind, match))...)
	}
	return reads
}

// storedMayDiffer reports whether an UPDATE can take an object into or out of the match.
func (r *rule) storedMayDiffer() bool {
	return len(r.changeableReads()) > 0 || slices.ContainsFunc(r.matches(), func(match ir.Match) bool { return match.WhenStored != nil })
}

func (r *rule) matchMayFail() bool { return !total(r.Match.When, r.Match.WhenStored) }

func total(exprs ...*ir.Expr) bool {
	return !slices.ContainsFunc(exprs, func(expr *ir.Expr) bool { return expr != nil && !expr.Total })
}

// verdicts are a rule's matches, judged once before its first step.
type verdicts struct {
	new, stored *node
	// exceptions tells, for each Exception, whether it holds for the new object.
	exceptions []*node
}

func (p *pass) judge(r *rule, object *node) verdicts {
	names := celgen.Names{Object: object}
	match := r.Match
	match.ExcludeNamespaces = admission.Without(match.ExcludeNamespaces, p.excluded)
	judgeOn := func(of *node, prefix string, when func(ir.Match) *ir.Expr) (matches *node, exceptions []*node) {
		subject := celgen.Subject{Object: of, Kinds: p.kinds}
		terms := []*node{subject.IsOneOf([]ir.Kind{r.Kind}), subject.Selects(match)}
		if r.row != nil {
			terms = append(terms, celgen.Present(r.row))
		}
		for _, exception := range r.Exceptions {
			holds := celast.And(subject.Covers(exception), names.Condition(when(exception.Match)))
			holds = p.name(r, prefix+"exception "+exception.Name, "Exception "+exception.Name, holds)
			if exceptions = append(exceptions, holds); !exception.ItemsOnly {
				terms = append(terms, celast.Not(holds))
			}
		}
		return p.name(r, prefix+"matches", prefix+"match", celast.And(append(terms, names.Condition(when(match)))...)), exceptions
	}
	var v verdicts
	v.new, v.exceptions = judgeOn(object, "", func(match ir.Match) *ir.Expr { return match.When })
	if v.stored = v.new; p.operation == ir.Update && r.storedMayDiffer() {
		v.stored, _ = judgeOn(celgen.OldObject, "stored ", func(match ir.Match) *ir.Expr {
			if match.WhenStored != nil {
				return match.WhenStored
			}
			return match.When
		})
	}
	return v
}

// meet combines the two matches. As in the evaluator, a side that settles the
// outcome absorbs a failure of the other.
func (v verdicts) meet(needs ir.Needs) *node {
	switch {
	case needs == ir.OnlyNewMatch:
		return celast.And(v.new, v.onlyNew())
	case needs == ir.StoredMatches:
		return v.stored
	case needs == ir.EitherMatches && v.stored != v.new:
		return celast.Or(v.new, v.stored)
	default:
		return v.new
	}
}

// onlyNew tells, where the new object matches, whether the stored one does not.
func (v verdicts) onlyNew() *node {
	if v.stored == v.new {
		return celgen.False
	}
	return celast.Not(v.stored)
}

// withRechecks appends a copy of each rule that has Rechecked steps, with those alone.
func withRechecks(rules []rule) []rule {
	all := slices.Clone(rules)
	for _, r := range rules {
		if r.steps = slices.DeleteFunc(slices.Clone(r.steps), func(s *ir.Step) bool { return !s.Rechecked }); len(r.steps) > 0 {
			r.isRecheck = true
			all = append(all, r)
		}
	}
	return all
}
