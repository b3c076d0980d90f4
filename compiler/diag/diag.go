// Package diag holds positions and the messages that point at them.
package diag

import (
	"fmt"
	"slices"
)

// Pos is a place in an input file. Lines and columns count from 1.
type Pos struct {
	File   string `json:"file,omitempty"`
	Line   int    `json:"line,omitempty"`
	Column int    `json:"column,omitempty"`
}

func (p Pos) String() string { return fmt.Sprintf("%s:%d:%d", p.File, p.Line, p.Column) }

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
	Unsupported     Code = "unsupported"
	Ineffective     Code = "ineffective"
	SelfDenial      Code = "self-denial"
	Bypass          Code = "bypass"
	Expired         Code = "expired"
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
	Notes   []Note         `json:"notes,omitempty"`
	// Fix says what to change.
	Fix string `json:"fix,omitempty"`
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
