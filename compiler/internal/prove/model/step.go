package model

import (
	"fmt"
	"slices"

	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/effects"
	"admitc.dev/admitc/compiler/internal/lists"
	"admitc.dev/admitc/compiler/internal/prove/condition"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// Rule is one mutation's part in a kind scope.
type Rule struct {
	*ir.Rule
	Owner     *Mutation
	KindScope *KindScope
	// labels is what the selectors ask, and facts is that and what When does.
	labels, Facts []condition.Fact
	// Members are its steps, for both operations.
	Members []*Step
	// readsObject is set where an UPDATE can move an object into the match or out of it.
	readsObject bool
}

func (ks *KindScope) NewRule(given *ir.Rule, of *Mutation) *Rule {
	r := &Rule{Rule: given, Owner: of, KindScope: ks, labels: condition.LabelFacts(ir.VarObject, given.Match.LabelSelector)}
	if ks.HasNamespace(r.Match) {
		r.labels = append(r.labels, condition.LabelFacts(ks.NamespaceRoot(), r.Match.NamespaceSelector)...)
	}
	r.Facts = slices.Concat(r.labels, condition.Scope{Of: ks.Schema}.FactsOf(r.Match.When))
	return r
}

// ApplicableExceptions returns those that can match in the rule's kind scope.
func (r *Rule) ApplicableExceptions() []ir.Exception {
	return lists.Filter(r.Exceptions, func(e ir.Exception) bool {
		return len(e.Kinds) == 0 || slices.ContainsFunc(e.Kinds, r.KindScope.Name.Overlaps)
	})
}

// pass is a kind scope's steps for one operation.
type pass struct {
	KindScope *KindScope
	Operation ir.Operation
	Steps     []*Step
	Writes    effects.Index[writers]
	// gates has those that some step has.
	gates map[ir.Gate]bool
	// ServerFlows are the ways in which the server may change what a step reads.
	ServerFlows []ServerFlow
}

type Step struct {
	*ir.Step
	Rule *Rule
	Pass *pass
	// ID rises through a rule's steps, and is unique.
	ID        int
	AllWrites []*Write
	Reads     []*Read
	Facts     []condition.Fact
	// otherState is the source of the negation of Stored.
	otherState string
	// IsFrozen is set where Stored is the state in which the server lets no UPDATE change the target.
	IsFrozen bool
	// regions bound the requests and items on which the step acts.
	regions []region
	// Invalidated are the reads that the step or a later one then changes, so that
	// a second pass may not run the step, or may run it on other input.
	Invalidated []*Read
	// InvalidatedBy are the steps that change them.
	InvalidatedBy []*Step
	// InvalidatedByServer are the places among those where the server makes the change, after the pass.
	InvalidatedByServer []ir.Path
	// DisabledBy is the step that keeps this one from ever acting twice, if there is one.
	DisabledBy *Step
	// KeepsGuard is set in an abstraction, where the guard is all that is known of a value.
	KeepsGuard bool
	// Next are the steps that depend on this one, and previous those that it depends on.
	Next, Previous []*Step
}

func (s *Step) KindScope() *KindScope { return s.Pass.KindScope }
func (s *Step) Scope() condition.Scope {
	return condition.Scope{Of: s.Pass.KindScope.Schema, Each: s.Each}
}
func (s *Step) Link(next *Step) {
	if len(s.Next) == 0 || s.Next[len(s.Next)-1] != next {
		s.Next, next.Previous = append(s.Next, next), append(next.Previous, s)
	}
}

func (s *Step) Owner() *Mutation { return s.Rule.Owner }

func (s *Step) Name() string { return s.Rule.Owner.Name }

func (s *Step) Position() diag.Pos { return s.Owner().PartPos(s.Index) }

func (s *Step) TargetPath() ir.Path { return s.Each.Join(s.Target...) }

// Precedes reports whether the specs themselves put s first.
func (s *Step) Precedes(other *Step) bool {
	if s.Rule == other.Rule {
		return s.ID < other.ID
	}
	return other.Owner().IsAfter(s.Owner())
}

func (s *Step) IsTwinOf(other *Step) bool { return s.Rule == other.Rule && s.Index == other.Index }

// Twins returns the steps of a pass that come from the same step of the spec.
func (s *Step) Twins(in *pass) []*Step {
	return lists.Filter(s.Rule.Members, func(other *Step) bool { return other.Pass == in && other.Index == s.Index })
}

func (s *Step) Ordinal() string { return fmt.Sprintf("%s (step %d)", s.Name(), s.Index+1) }

func (s *Step) NeedsNewMatch() bool { return s.Needs == ir.NewMatches || s.Needs == ir.OnlyNewMatch }

func (s *Step) IsUnconditional() bool {
	return len(s.When) == 0 && len(s.Excuses) == 0 && s.Stored == nil
}

// AllExprs returns the step's expressions, with those of its match and Exceptions.
func (s *Step) AllExprs() []*ir.Expr {
	exprs := append(s.Exprs(), s.Rule.Match.When)
	for _, exception := range s.Rule.Exceptions {
		exprs = append(exprs, exception.Match.When)
	}
	return lists.Filter(exprs, func(expr *ir.Expr) bool { return expr != nil })
}

// Counterparts returns the step and its forms for other operations and states.
func (s *Step) Counterparts() []*Step {
	return lists.Filter(s.Rule.Members, func(other *Step) bool {
		return other == s || other.Index == s.Index && other.TargetPath().Overlaps(s.TargetPath())
	})
}

func (s *Step) Removes(path ir.Path) bool {
	return slices.ContainsFunc(s.AllWrites, func(w *Write) bool { return w.Erases() && w.Path.Overlaps(path) })
}

func Descendants(steps []*Step) map[*Step]bool {
	seen := map[*Step]bool{}
	for queue := slices.Clone(steps); len(queue) > 0; queue = queue[1:] {
		for _, next := range queue[0].Next {
			if !seen[next] {
				seen[next], queue = true, append(queue, next)
			}
		}
	}
	return seen
}
