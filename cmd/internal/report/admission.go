package report

import (
	"fmt"
	"io"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"admitc.dev/admitc/cmd/internal/manifest"
	"admitc.dev/admitc/compiler/admit"
	"admitc.dev/admitc/compiler/document"
	"admitc.dev/admitc/compiler/runtime/eval"
	"admitc.dev/admitc/compiler/runtime/ir"
)

// Admissions is what eval reports.
type Admissions []Admission

// Admission is one object with the answer that it got.
type Admission struct {
	Input  manifest.Object
	Result *admit.Result
}

// Violation is a violation as programs read it.
type Violation struct {
	Policy   string      `json:"policy"`
	Severity ir.Severity `json:"severity"`
	Action   ir.Action   `json:"action"`
	Message  string      `json:"message"`
	// Description is the policy's. An audit fills it in.
	Description string `json:"description,omitempty"`
}

// Violations converts the evaluator's.
func Violations(found []eval.Violation) []Violation {
	violations := make([]Violation, len(found))
	for i, v := range found {
		violations[i] = Violation{Policy: v.Policy, Severity: v.Severity, Action: v.Action, Message: v.Message}
	}
	return violations
}

func (v Violation) String() string {
	if v.Severity == "" {
		return fmt.Sprintf("%s %s: %s", v.Action, v.Policy, v.Message)
	}
	return fmt.Sprintf("%s [%s] %s: %s", v.Action, v.Severity, v.Policy, v.Message)
}

// Text writes, for each object, the verdict, the mutations' diff and every violation.
func (all Admissions) Text(w io.Writer) error {
	sections := make([]string, len(all))
	for i, a := range all {
		sections[i] = a.heading()
		if len(a.Result.Mutations) > 0 {
			diff, err := Diff("input", a.Input.Content, "mutated", a.Result.Object)
			if err != nil {
				return err
			}
			sections[i] += diff
		}
		sections[i] += a.objections()
	}
	_, err := io.WriteString(w, strings.Join(sections, "\n"))
	return err
}

// Objections returns the text of what was denied or warned about, without diffs.
func (all Admissions) Objections() string {
	var text strings.Builder
	for _, a := range all {
		if objections := a.objections(); objections != "" {
			text.WriteString(a.heading() + objections)
		}
	}
	return text.String()
}

func (a Admission) heading() string {
	heading := fmt.Sprintf("%s (%s:%d): %s", manifest.RefOf(a.Input.Content), a.Input.Pos.File, a.Input.Pos.Line, a.Result.Verdict())
	if len(a.Result.Mutations) > 0 {
		heading += ", mutated by " + strings.Join(a.Result.Mutations, ", ")
	}
	return heading + "\n"
}

func (a Admission) objections() string {
	var text strings.Builder
	if a.Result.Error != "" {
		fmt.Fprintf(&text, "  error: %s\n", a.Result.Error)
	}
	for _, violation := range Violations(a.Result.Violations) {
		fmt.Fprintf(&text, "  %s\n", violation)
	}
	for _, child := range a.Result.Children {
		fmt.Fprintf(&text, "  children: %s\n", child)
	}
	return text.String()
}

// JSON writes one result for each object.
func (all Admissions) JSON(w io.Writer) error {
	type result struct {
		Allowed    bool           `json:"allowed"`
		Object     map[string]any `json:"object"`
		Mutations  []string       `json:"mutations"`
		Violations []Violation    `json:"violations"`
		Error      string         `json:"error,omitempty"`
		Children   []admit.Child  `json:"children,omitempty"`
	}
	results := make([]result, len(all))
	for i, a := range all {
		r := a.Result
		results[i] = result{r.Allowed, r.Object, OrEmpty(r.Mutations), Violations(r.Violations), r.Error, r.Children}
	}
	return JSON(w, struct {
		Results []result `json:"results"`
	}{results})
}

// YAML writes the mutated objects as a stream.
func (all Admissions) YAML(w io.Writer) error {
	documents := make([]string, len(all))
	for i, a := range all {
		text, err := document.Marshal(a.Result.Object)
		if err != nil {
			return err
		}
		documents[i] = string(text)
	}
	_, err := io.WriteString(w, strings.Join(documents, "---\n"))
	return err
}

// Diff returns a unified diff of two values as YAML.
func Diff(beforeLabel string, before any, afterLabel string, after any) (string, error) {
	beforeText, err := document.Marshal(before)
	if err != nil {
		return "", err
	}
	afterText, err := document.Marshal(after)
	if err != nil {
		return "", err
	}
	return udiff.Unified(beforeLabel, afterLabel, string(beforeText), string(afterText)), nil
}
