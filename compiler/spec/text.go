package spec

import (
	"strings"
	"time"
	"unicode"

	"admitc.dev/admitc/compiler/celast"
	"admitc.dev/admitc/compiler/diag"
)

// Text is a string with its place.
type Text struct {
	Value string
	Pos   diag.Pos
	// written is nil for a Text that no file holds.
	written *scalar
	// tree is the CEL that a front end built, and printed is the Value that stands for it.
	tree    *celast.Node
	printed string
}

// CEL returns the Text of an expression that a front end has built, so that nobody parses it again.
// Parts that a user wrote keep their places, and the others are at pos.
func CEL(tree *celast.Node, pos diag.Pos) Text {
	origin := celast.Origin{Source: &Text{Pos: pos}}
	var locate func(*celast.Node) *celast.Node
	locate = func(n *celast.Node) *celast.Node {
		located := *n.MapParts(locate, locate)
		if located.Origin.Source == nil {
			located.Origin = origin
		}
		return &located
	}
	printed := celast.Print(tree)
	return Text{Value: printed, Pos: pos, tree: locate(tree), printed: printed}
}

// Parse returns the text as CEL. Each node's Origin has a *Text as its Source. An error is a *celast.SyntaxError.
func (t Text) Parse() (*celast.Node, error) {
	if t.tree != nil && t.Value == t.printed {
		return t.tree, nil
	}
	return celast.ParseFrom(t.Value, &t)
}

// Parsed returns the text with its tree, so that Parse costs nothing from then on.
func (t Text) Parsed() (Text, error) {
	tree, err := t.Parse()
	t.tree, t.printed = tree, t.Value
	return t, err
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
