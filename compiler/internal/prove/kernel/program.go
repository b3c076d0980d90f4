package kernel

import (
	"slices"
	"strings"

	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/internal/check"
	"admitc.dev/admitc/compiler/internal/prove/model"
	"admitc.dev/admitc/compiler/kube"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// Program is a proved set of specs. Only a closed Proof makes one. What its methods
// return is shared, and must not be changed.
type Program struct {
	checked     *check.Checked
	ir          ir.Program
	edges       []model.Edge
	assumptions []string
	proof       *Proof
}

// IR returns the program, with its mutations in the proved order.
func (p *Program) IR() *ir.Program { return &p.ir }

// Edges returns every dependency between mutations. Those that no chain of
// edges joins may run in either order.
func (p *Program) Edges() []model.Edge { return p.edges }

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
			return mutation.PartPos(step)
		}
	}
	return diag.Pos{}
}

// PolicyPos returns the place of a policy's check, or of its name if there is no such check.
func (p *Program) PolicyPos(name string, index int) diag.Pos {
	for _, policy := range p.checked.Policies {
		if policy.Name == name {
			return policy.PartPos(index)
		}
	}
	return diag.Pos{}
}

// Obligation is one thing that the proof has shown, and how.
type Obligation struct {
	Kind string `json:"kind"`
	// Scope is the kind of object and the operation.
	Scope string   `json:"scope"`
	Steps []string `json:"steps"`
	Place string   `json:"place"`
	// By names a lemma, or is "enumeration" or "group-guard".
	By string `json:"by"`
}

// Obligations lists the whole proof, with each obligation before those that its lemma asks for.
func (p *Program) Obligations() (listed []Obligation) {
	for o, d := range p.proof.Walk {
		in := o.Steps[0].Pass
		scope := strings.TrimSuffix(in.KindScope.Name.String()+"/"+in.KindScope.Subresource, "/") + " " + string(in.Operation)
		entry := Obligation{Kind: o.Kind.String(), Scope: scope, Place: o.At.String(), By: d.By}
		for _, s := range slices.Compact(slices.Clone(o.Steps)) {
			entry.Steps = append(entry.Steps, s.Ordinal())
		}
		listed = append(listed, entry)
	}
	return listed
}
