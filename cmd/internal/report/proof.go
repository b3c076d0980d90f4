package report

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"admitc.dev/admitc/compiler"
	"admitc.dev/admitc/compiler/diag"
)

// Proof is what verify reports.
type Proof struct {
	OK          bool            `json:"ok"`
	Order       []string        `json:"order"`
	Edges       []compiler.Edge `json:"edges"`
	Guarded     []GuardedStep   `json:"guarded"`
	Assumptions []string        `json:"assumptions"`
	Policies    []string        `json:"policies"`
	Diagnostics diag.List       `json:"diagnostics"`
	// Obligations is the whole proof, which is listed only on request.
	Obligations []compiler.Obligation `json:"obligations,omitempty"`
}

// GuardedStep is a step that is held to be a fixed point on each request.
type GuardedStep struct {
	Mutation string `json:"mutation"`
	// Step counts from 1.
	Step int `json:"step"`
	diag.Pos
}

// NewProof describes a compilation. The program is nil if there is none.
func NewProof(program *compiler.Program, diags diag.List) Proof {
	proof := Proof{
		OK: program != nil && !diags.HasErrors(), Diagnostics: OrEmpty(diags),
		Order: []string{}, Edges: []compiler.Edge{}, Guarded: []GuardedStep{}, Assumptions: []string{}, Policies: []string{},
	}
	if program == nil {
		return proof
	}
	proof.Edges, proof.Assumptions = OrEmpty(program.Edges()), OrEmpty(program.Assumptions())
	for _, mutation := range program.IR().Mutations {
		proof.Order = append(proof.Order, mutation.Name)
		for _, rule := range mutation.Rules {
			for _, step := range slices.Concat(rule.Create, rule.Update) {
				if !step.Guarded && !step.Rechecked {
					continue
				}
				guarded := GuardedStep{mutation.Name, step.Index + 1, program.MutationPos(mutation.Name, step.Index)}
				if !slices.Contains(proof.Guarded, guarded) {
					proof.Guarded = append(proof.Guarded, guarded)
				}
			}
		}
	}
	for _, policy := range program.IR().Policies {
		if !policy.Generated {
			proof.Policies = append(proof.Policies, policy.Name)
		}
	}
	proof.Policies = slices.Compact(proof.Policies)
	return proof
}

// Text writes the order with its reasons, and nothing for specs that are refused.
func (p Proof) Text(w io.Writer) error {
	if !p.OK {
		return nil
	}
	details := map[string][]string{}
	for _, edge := range p.Edges {
		details[edge.After] = append(details[edge.After], fmt.Sprintf("after %s: %s", edge.Before, edge.Reason))
	}
	for _, step := range p.Guarded {
		details[step.Mutation] = append(details[step.Mutation],
			fmt.Sprintf("step %d is guarded: it denies a request that a second run would change again (%s)", step.Step, step.Pos))
	}

	var text strings.Builder
	if len(p.Order) > 0 {
		text.WriteString("Order:\n")
	}
	for i, name := range p.Order {
		fmt.Fprintf(&text, "%3d. %s\n", i+1, name)
		for _, detail := range details[name] {
			fmt.Fprintf(&text, "       %s\n", detail)
		}
	}
	if len(p.Obligations) > 0 {
		text.WriteString("Obligations:\n")
	}
	var lines []string
	for _, o := range p.Obligations {
		lines = append(lines, fmt.Sprintf("  %s: %s of %s at %s, by %s\n", o.Scope, o.Kind, strings.Join(o.Steps, " and "), o.Place, o.By))
	}
	// A write of a whole container has an obligation for each default inside it, and they all read alike.
	text.WriteString(strings.Join(slices.Compact(lines), ""))
	if len(p.Assumptions) > 0 {
		text.WriteString("Assumed:\n  - " + strings.Join(p.Assumptions, "\n  - ") + "\n")
	}
	fmt.Fprintf(&text, "ok: %s proved to settle in one pass, %s checked\n",
		Count(len(p.Order), "mutation"), Count(len(p.Policies), "policy"))
	_, err := io.WriteString(w, text.String())
	return err
}

// JSON writes all of the proof.
func (p Proof) JSON(w io.Writer) error { return JSON(w, p) }

// SARIF writes the diagnostics.
func (p Proof) SARIF(w io.Writer) error {
	log, err := NewSARIF(w)
	if err != nil {
		return err
	}
	for _, d := range p.Diagnostics {
		finding := Finding{Rule: string(d.Code), About: "admitc's diagnostic " + string(d.Code), Level: LevelWarning, Message: d.Message, Pos: d.Pos}
		if d.Severity == diag.Error {
			finding.Level = LevelError
		}
		for _, note := range d.Notes {
			finding.Message += "\n" + note.Message
			if note.File != "" {
				finding.Related = append(finding.Related, note)
			}
		}
		if d.Fix != "" {
			finding.Message += "\n" + d.Fix
		}
		if err := log.Add(finding); err != nil {
			return err
		}
	}
	return log.Close()
}

var mermaidEscapes = strings.NewReplacer("#", "#35;", `"`, "#quot;", "<", "#lt;", ">", "#gt;", "`", "#96;", "\n", " ")

// Mermaid writes the order as a flowchart, and nothing for specs that are refused.
func (p Proof) Mermaid(w io.Writer) error {
	if !p.OK {
		return nil
	}
	var text strings.Builder
	text.WriteString("flowchart TD\n")
	nodes := make(map[string]int, len(p.Order))
	for i, name := range p.Order {
		nodes[name] = i + 1
		label := fmt.Sprintf("%d: %s", i+1, name)
		if slices.ContainsFunc(p.Guarded, func(step GuardedStep) bool { return step.Mutation == name }) {
			label += " (guarded)"
		}
		fmt.Fprintf(&text, "  m%d[\"%s\"]\n", i+1, mermaidEscapes.Replace(label))
	}
	for _, edge := range p.Edges {
		fmt.Fprintf(&text, "  m%d -->|\"%s\"| m%d\n", nodes[edge.Before], mermaidEscapes.Replace(edge.Reason), nodes[edge.After])
	}
	_, err := io.WriteString(w, text.String())
	return err
}

// Count gives a number with its noun: 1 policy, 2 policies.
func Count(n int, noun string) string {
	if stem, ok := strings.CutSuffix(noun, "y"); n != 1 && ok {
		noun = stem + "ies"
	} else if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}
