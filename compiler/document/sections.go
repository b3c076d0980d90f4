package document

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const byteOrderMark = "\uFEFF"

// Lines returns a file's lines as positions count them.
func Lines(content []byte) []string {
	text, _ := io.ReadAll(plainText(bytes.NewReader(content))) // what could be decoded is still worth showing
	lines := strings.Split(string(text), "\n")
	for i := range lines {
		lines[i] = strings.TrimPrefix(lines[i], byteOrderMark)
	}
	return lines
}

// plainText turns UTF-16 into UTF-8, and every line ending into LF.
func plainText(input io.Reader) io.Reader {
	buffered := bufio.NewReader(input)
	var unmarked transform.Transformer = transform.Nop
	// YAML 1.2 (section 5.2) knows UTF-16 without a byte order mark by the zero half of its first character.
	if start, _ := buffered.Peek(2); len(start) == 2 && start[0] != 0 && start[1] == 0 {
		unmarked = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewDecoder()
	} else if len(start) == 2 && start[0] == 0 && start[1] != 0 {
		unmarked = unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM).NewDecoder()
	}
	return transform.NewReader(buffered, transform.Chain(unicode.BOMOverride(unmarked), &lineFeeds{}))
}

// lineFeeds is the transformer from CRLF and CR to LF.
type lineFeeds struct{ afterCR bool }

func (l *lineFeeds) Reset() { l.afterCR = false }

func (l *lineFeeds) Transform(dst, src []byte, _ bool) (written, read int, err error) {
	if !l.afterCR && len(src) <= len(dst) && bytes.IndexByte(src, '\r') < 0 {
		return copy(dst, src), len(src), nil
	}
	for i, b := range src {
		if written == len(dst) {
			return written, i, transform.ErrShortDst
		}
		secondHalf := l.afterCR && b == '\n'
		if l.afterCR = b == '\r'; l.afterCR {
			b = '\n'
		}
		if !secondHalf {
			dst[written] = b
			written++
		}
	}
	return written, len(src), nil
}

// sections splits a stream at YAML's document markers, which cannot stand at the
// start of a line inside any document. It reads as the present section. Splitting
// before parsing is what lets one broken document leave the others readable.
type sections struct {
	input *bufio.Reader
	// line is the number of the line that is read next.
	line int
	// err is the input's failure, if any.
	err error

	pending                 []byte
	midLine, atEnd, drained bool
}

func newSections(input io.Reader) *sections {
	return &sections{input: bufio.NewReader(plainText(input)), line: 1, atEnd: true}
}

// next moves to the next section, and reports whether there is one.
func (s *sections) next() bool {
	_, _ = io.Copy(io.Discard, s) // Read keeps the error
	s.atEnd = false
	return !s.drained || len(s.pending) > 0
}

func (s *sections) Read(p []byte) (n int, err error) {
	for n < len(p) && !s.atEnd {
		if len(s.pending) == 0 {
			s.fill()
			continue
		}
		copied := copy(p[n:], s.pending)
		if s.pending[copied-1] == '\n' {
			s.line++
		}
		s.pending, n = s.pending[copied:], n+copied
	}
	if n == 0 && s.atEnd {
		return 0, io.EOF
	}
	return n, nil
}

// fill takes the next line, or as much of it as the buffer holds.
func (s *sections) fill() {
	if s.drained {
		s.atEnd = true
		return
	}
	text, err := s.input.ReadSlice('\n')
	if !s.midLine {
		// Files joined with cat have a mark at each joint.
		text = bytes.TrimPrefix(text, []byte(byteOrderMark))
		if s.atEnd = isMarker(text); s.atEnd {
			copy(text, "   ")
		} else if bytes.HasPrefix(text, []byte("%YAML ")) {
			text[0] = '#'
		}
	}
	s.pending = text
	s.midLine = errors.Is(err, bufio.ErrBufferFull)
	s.drained = err != nil && !s.midLine
	if s.drained && !errors.Is(err, io.EOF) {
		s.err = err
	}
}

func isMarker(line []byte) bool {
	return (bytes.HasPrefix(line, []byte("---")) || bytes.HasPrefix(line, []byte("..."))) &&
		(len(line) == 3 || line[3] == ' ' || line[3] == '\t' || line[3] == '\n')
}
