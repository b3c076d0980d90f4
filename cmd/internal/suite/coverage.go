package suite

import (
	"cmp"
	"fmt"
	"slices"

	"admitc.dev/admitc/compiler"
	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/runtime/eval"
)

// Coverage records what the cases exercise. A step is exercised when it changes
// something, and a check when it finds an offender: short of that, a test would
// pass without them.
type Coverage struct {
	programs []*compiler.Program
	seen     map[eval.Event]bool
}

// Unexercised is a rule, or one of its steps or checks, that no case exercised.
type Unexercised struct {
	Kind string `json:"kind"` // Mutation or Policy
	Name string `json:"name"`
	// Part is such as "step 2", and empty for the whole rule.
	Part string `json:"part,omitempty"`
	diag.Pos
}

func (u Unexercised) String() string {
	rule := u.Kind + " " + u.Name
	if u.Part != "" {
		rule += ", " + u.Part + ","
	}
	if u.Kind == "Mutation" {
		return rule + " changes no object"
	}
	return rule + " finds no offender"
}

// of returns the trace for a request to that program.
func (c *Coverage) of(program *compiler.Program) func(eval.Event) {
	if c.seen == nil {
		c.seen = map[eval.Event]bool{}
	}
	if !slices.Contains(c.programs, program) {
		c.programs = append(c.programs, program)
	}
	return func(event eval.Event) { c.seen[event] = true }
}

// Unexercised lists what is left, in the programs that some case ran on.
func (c *Coverage) Unexercised() (left []Unexercised) {
	for _, program := range c.programs {
		for _, mutation := range program.IR().Mutations {
			var steps []int
			for _, rule := range mutation.Rules {
				for _, step := range slices.Concat(rule.Create, rule.Update) {
					steps = append(steps, step.Index)
				}
			}
			left = append(left, c.left("Mutation", mutation.Name, "step", steps, eval.StepChanged, program.MutationPos)...)
		}
		checks := map[string][]int{} // a policy that covers scale comes in two parts
		for _, policy := range program.IR().Policies {
			if policy.Generated {
				continue
			}
			for _, check := range policy.Checks {
				checks[policy.Name] = append(checks[policy.Name], check.Index)
			}
		}
		for name, indexes := range checks {
			left = append(left, c.left("Policy", name, "check", indexes, eval.CheckViolated, program.PolicyPos)...)
		}
	}
	slices.SortFunc(left, func(a, b Unexercised) int {
		return cmp.Or(cmp.Compare(a.File, b.File), a.Line-b.Line, a.Column-b.Column, cmp.Compare(a.String(), b.String()))
	})
	return slices.Compact(left)
}

func (c *Coverage) left(kind, name, part string, indexes []int, exercised eval.EventKind, pos func(string, int) diag.Pos) (left []Unexercised) {
	for _, index := range indexes {
		if !c.seen[eval.Event{Kind: exercised, Name: name, Index: index}] {
			left = append(left, Unexercised{kind, name, fmt.Sprintf("%s %d", part, index+1), pos(name, index)})
		}
	}
	if len(left) > 0 && len(left) == len(indexes) {
		return []Unexercised{{Kind: kind, Name: name, Pos: pos(name, eval.Whole)}}
	}
	return left
}
