package spec

import (
	"strings"
	"time"
	"unicode"

	"sigs.k8s.io/kustomize/kyaml/yaml"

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

// At returns the place of the character at that offset, in runes, into Value.
func (t Text) At(offset int) diag.Pos {
	pos := t.Pos
	if t.written == nil {
		pos.Column += offset
	} else {
		pos.Line, pos.Column = t.written.locate(offset)
	}
	return pos
}

// scalar is a node with the lines of its file.
type scalar struct {
	node  *yaml.Node
	lines []string
}

// locate walks the value and its source side by side. Folding and indentation
// change only white space, so each other character of the value is the next such
// character of the source, or an escape.
func (s *scalar) locate(offset int) (line, column int) {
	c := s.start()
	value := []rune(s.node.Value)
	offset = min(max(offset, 0), len([]rune(strings.TrimRightFunc(s.node.Value, unicode.IsSpace))))
	escapes := s.node.Style&yaml.DoubleQuotedStyle != 0
	for i, r := range value {
		for escapes && c.peek(0) == '\\' && c.peek(1) == '\n' {
			c.skip(2)
			c.skipSpace()
		}
		if !unicode.IsSpace(r) {
			c.skipSpace()
		}
		if i == offset {
			break
		}
		switch next := c.peek(0); {
		case escapes && next == '\\':
			c.skip(escapeLength(c.peek(1), r))
		case next == '\'' && s.node.Style&yaml.SingleQuotedStyle != 0:
			c.skip(2)
		case unicode.IsSpace(next) || !unicode.IsSpace(r):
			c.skip(1)
		}
	}
	return c.line, c.column
}

func escapeLength(letter, meaning rune) int {
	switch {
	case letter == 'x':
		return len(`\x00`)
	case letter == 'u' && meaning > 0xFFFF:
		return len(`\ud800\udc00`)
	case letter == 'u':
		return len(`\u0000`)
	case letter == 'U':
		return len(`\U00000000`)
	}
	return len(`\n`)
}

// start returns a cursor past the scalar's anchor, tag and opening quote or header.
func (s *scalar) start() *cursor {
	c := newCursor(s.lines, s.node)
	for c.peek(0) == '&' || c.peek(0) == '!' {
		c.skipWord()
	}
	switch {
	case s.node.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0:
		c.skip(len(c.rest) + 1)
	case s.node.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0:
		c.skip(1)
	}
	return c
}

// cursor moves through a file, and stops at its end.
type cursor struct {
	lines        []string
	line, column int
	// rest is what remains of the line.
	rest []rune
}

func newCursor(lines []string, node *yaml.Node) *cursor {
	c := &cursor{lines: lines, line: node.Line, column: node.Column}
	if c.line >= 1 && c.line <= len(lines) {
		text := []rune(lines[c.line-1])
		c.rest = text[min(c.column-1, len(text)):]
	}
	return c
}

func (c *cursor) peek(ahead int) rune {
	if ahead < len(c.rest) {
		return c.rest[ahead]
	}
	return '\n'
}

func (c *cursor) atEnd() bool { return len(c.rest) == 0 && c.line >= len(c.lines) }

func (c *cursor) skip(n int) {
	for ; n > 0 && !c.atEnd(); n-- {
		if len(c.rest) > 0 {
			c.rest, c.column = c.rest[1:], c.column+1
		} else {
			c.rest, c.line, c.column = []rune(c.lines[c.line]), c.line+1, 1
		}
	}
}

func (c *cursor) skipSpace() {
	for unicode.IsSpace(c.peek(0)) && !c.atEnd() {
		c.skip(1)
	}
}

func (c *cursor) skipWord() {
	for !unicode.IsSpace(c.peek(0)) {
		c.skip(1)
	}
	c.skipSpace()
}

// Date reads a day, also in the form that kustomize gives to an unquoted one.
func (t Text) Date() (time.Time, error) {
	return time.Parse(time.DateOnly, strings.TrimSuffix(t.Value, "T00:00:00Z"))
}
