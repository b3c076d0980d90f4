package spec

import (
	"strings"
	"unicode"

	"sigs.k8s.io/kustomize/kyaml/yaml"

	"admitc.dev/admitc/compiler/diag"
)

// At returns the span of one of the document's nodes. The parser gives only its start.
func (d Document) At(node *yaml.Node) diag.Pos {
	pos := d.Document.At(node)
	// A map that ends in an alias or a merge key seems to end before it starts.
	if end := d.end(node); end.line > pos.Line || end.line == pos.Line && end.column > pos.Column {
		pos.EndLine, pos.EndColumn = end.line, end.column
	}
	return pos
}

// end returns a cursor just past the node.
func (d Document) end(node *yaml.Node) *cursor {
	if node.Kind == yaml.ScalarNode {
		c := (&scalar{node, d.lines}).locate(len(node.Value))
		if node.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0 {
			c.skipTo(`"'`)
		}
		return c
	}
	c := newCursor(d.lines, node)
	if len(node.Content) > 0 {
		c = d.end(node.Content[len(node.Content)-1])
	}
	if d.IsJSON || node.Style&yaml.FlowStyle != 0 {
		c.skipTo("]}")
	}
	return c
}

// scalar is a node with the lines of its file.
type scalar struct {
	node  *yaml.Node
	lines [][]rune
}

// locate walks the value and its source side by side. Folding and indentation
// change only white space, so each other character of the value is the next such
// character of the source, or an escape.
func (s *scalar) locate(offset int) *cursor {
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
	return c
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
	lines        [][]rune
	line, column int
	// rest is what remains of the line.
	rest []rune
}

func newCursor(lines [][]rune, node *yaml.Node) *cursor {
	c := &cursor{lines: lines, line: node.Line, column: node.Column}
	if c.line >= 1 && c.line <= len(lines) {
		text := lines[c.line-1]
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
			c.rest, c.line, c.column = c.lines[c.line], c.line+1, 1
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

// skipTo moves just past the next of those characters.
func (c *cursor) skipTo(closers string) {
	for !strings.ContainsRune(closers, c.peek(0)) && !c.atEnd() {
		c.skip(1)
	}
	c.skip(1)
}
