package spec

import "admitc.dev/admitc/compiler/diag"

// Text is a string with its place.
type Text struct {
	Value string
	Pos   diag.Pos
}

// Given reports whether the spec has the field.
func (t Text) Given() bool { return t.Value != "" || t.Pos != diag.Pos{} }

// At returns the place of the character at that offset, in runes, into Value.
func (t Text) At(offset int) diag.Pos {
	pos := t.Pos
	pos.Column += offset
	return pos
}
