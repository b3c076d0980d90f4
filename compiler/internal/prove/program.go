// Package prove shows that a set of mutations converges, or finds an object on
// which it does not.
package prove

import (
	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/internal/check"
	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// Program is a proved set of specs. Only Prove makes one. What its methods
// return is shared, and must not be changed.
type Program struct {
	checked     *check.Checked
	ir          ir.Program
	edges       []Edge
	assumptions []string
}

// Edge says why one mutation runs before another.
type Edge struct {
	Before string `json:"before"`
	After  string `json:"after"`
	Reason string `json:"reason"`
}

// IR returns the program, with its mutations in the proved order.
func (p *Program) IR() *ir.Program { return &p.ir }

// Edges returns every dependency between mutations. Those that no chain of
// edges joins may run in either order.
func (p *Program) Edges() []Edge { return p.edges }

// Assumptions returns what the proof takes on trust, such as a Provider.
func (p *Program) Assumptions() []string { return p.assumptions }

// Settings returns the Environment that the program was compiled for.
func (p *Program) Settings() check.Settings { return p.checked.Settings }

// Catalog returns the facts about kinds, with the CRDs among the inputs.
func (p *Program) Catalog() *kube.Catalog { return p.checked.Catalog }

// MutationPos returns the place of a mutation's step, or of its name if there is no such step.
func (p *Program) MutationPos(name string, step int) diag.Pos {
	for _, mutation := range p.checked.Mutations {
		if mutation.Name == name {
			return partPos(mutation.Origin, step)
		}
	}
	return diag.Pos{}
}

// PolicyPos returns the place of a policy's check, or of its name if there is no such check.
func (p *Program) PolicyPos(name string, index int) diag.Pos {
	for _, policy := range p.checked.Policies {
		if policy.Name == name {
			return partPos(policy.Origin, index)
		}
	}
	return diag.Pos{}
}

func partPos(origin check.Origin, index int) diag.Pos {
	if index < 0 || index >= len(origin.Parts) {
		return origin.Pos
	}
	return origin.Parts[index]
}
