package spec

import (
	"strings"
	"time"
	"unicode"

	"admitc.dev/admitc/compiler/diag"
)

// Text is a string with its place.
type Text struct {
	Value string
	Pos   diag.Pos
	// written is nil for a Text that no file holds.
	written *scalar
}

// Given reports whether the spec has the field.
func (t Text) Given() bool { return t.Value != "" || t.Pos != diag.Pos{} }

// At returns the span of the word, or else the character, that starts at that offset,
// in runes, into Value.
func (t Text) At(offset int) diag.Pos {
	if t.written == nil {
		return diag.Pos{File: t.Pos.File, Line: t.Pos.Line, Column: t.Pos.Column + offset}
	}
	c := t.written.locate(offset)
	length := 1
	for isWordPart(c.peek(0)) && isWordPart(c.peek(length)) {
		length++
	}
	return diag.Pos{File: t.Pos.File, Line: c.line, Column: c.column, EndLine: c.line, EndColumn: c.column + length}
}

func isWordPart(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) }

// Date reads a day, also in the form that kustomize gives to an unquoted one.
func (t Text) Date() (time.Time, error) {
	return time.Parse(time.DateOnly, strings.TrimSuffix(t.Value, "T00:00:00Z"))
}
