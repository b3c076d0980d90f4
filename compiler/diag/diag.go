// Package diag holds positions and the messages that point at them.
package diag

import (
	"cmp"
	"fmt"
	"slices"
)

// Pos is a span in an input file. Lines and columns count from 1.
type Pos struct {
	File   string `json:"file,omitempty"`
	Line   int    `json:"line,omitempty"`
	Column int    `json:"column,omitempty"`
	// EndLine and EndColumn are just past the last character. They are zero where
	// only the start is known.
	EndLine   int `json:"endLine,omitempty"`
	EndColumn int `json:"endColumn,omitempty"`
}

func (p Pos) String() string { return fmt.Sprintf("%s:%d:%d", p.File, p.Line, p.Column) }

// Compare orders spans by their file and start.
func (p Pos) Compare(other Pos) int {
	return cmp.Or(cmp.Compare(p.File, other.File), cmp.Compare(p.Line, other.Line), cmp.Compare(p.Column, other.Column))
}

// Severity says whether a diagnostic stops the build.
type Severity string

// The severities.
const (
	Error   Severity = "error"
	Warning Severity = "warning"
)

// Code is the kind of a diagnostic. docs/diagnostics.md explains each.
type Code string

// The codes.
const (
	Syntax          Code = "syntax"
	Spec            Code = "spec"
	CEL             Code = "cel"
	Schema          Code = "schema"
	Conflict        Code = "conflict"
	Diverges        Code = "diverges"
	Unproven        Code = "unproven"
	Immutable       Code = "immutable"
	ControllerFight Code = "controller-fight"
	// InvalidResult is a mutation that can make an object which the API server refuses.
	InvalidResult Code = "invalid-result"
	Unsupported   Code = "unsupported"
	Ineffective   Code = "ineffective"
	SelfDenial    Code = "self-denial"
	Bypass        Code = "bypass"
	Disclosure    Code = "disclosure"
	Expired       Code = "expired"
)

// Diagnostic is one finding. Message stands alone, since some hosts show no more.
type Diagnostic struct {
	Severity Severity `json:"severity"`
	Code     Code     `json:"code"`
	Message  string   `json:"message"`
	Pos
	// Names are the specs concerned.
	Names []string `json:"names,omitempty"`
	// Witness is a Kubernetes object that shows the fault.
	Witness map[string]any `json:"witness,omitempty"`
	// WitnessRequest is the request in which the Witness shows it.
	WitnessRequest *Request `json:"witnessRequest,omitempty"`
	// Orders are those in which mutations run on the Witness, by name: two that give
	// different results for a conflict, or the one in which a pass is not enough.
	Orders [][]string `json:"orders,omitempty"`
	Notes  []Note     `json:"notes,omitempty"`
	// Fix says what to change.
	Fix string `json:"fix,omitempty"`
}

// String returns the diagnostic's first line.
func (d *Diagnostic) String() string {
	return fmt.Sprintf("%s%s[%s]: %s", d.prefix(), d.Severity, d.Code, d.Message)
}

// Request is what an admission request holds beside its object.
type Request struct {
	// OldObject is the stored object of an UPDATE, and nil for a CREATE.
	OldObject       map[string]any    `json:"oldObject,omitempty"`
	Subresource     string            `json:"subresource,omitempty"`
	User            string            `json:"user"`
	Groups          []string          `json:"groups,omitempty"`
	NamespaceLabels map[string]string `json:"namespaceLabels,omitempty"`
}

// Note adds a detail, at another place if it has one.
type Note struct {
	Message string `json:"message"`
	Pos
}

// List collects diagnostics, so that one run reports them all.
type List []*Diagnostic

// Errorf adds an error, and returns it for more detail to be set.
func (l *List) Errorf(code Code, pos Pos, format string, args ...any) *Diagnostic {
	return l.add(Error, code, pos, fmt.Sprintf(format, args...))
}

// Warnf adds a warning, and returns it for more detail to be set.
func (l *List) Warnf(code Code, pos Pos, format string, args ...any) *Diagnostic {
	return l.add(Warning, code, pos, fmt.Sprintf(format, args...))
}

func (l *List) add(severity Severity, code Code, pos Pos, message string) *Diagnostic {
	added := &Diagnostic{Severity: severity, Code: code, Pos: pos, Message: message}
	*l = append(*l, added)
	return added
}

// HasErrors reports whether the build must stop.
func (l List) HasErrors() bool {
	return slices.ContainsFunc(l, func(d *Diagnostic) bool { return d.Severity == Error })
}

// Sorted returns the diagnostics by place, each once.
func (l List) Sorted() List {
	compare := func(a, b *Diagnostic) int {
		return cmp.Or(a.Compare(b.Pos), cmp.Compare(a.Severity, b.Severity),
			cmp.Compare(a.Code, b.Code), cmp.Compare(a.Message, b.Message))
	}
	sorted := slices.SortedStableFunc(slices.Values(l), compare)
	return slices.CompactFunc(sorted, func(a, b *Diagnostic) bool { return compare(a, b) == 0 })
}
