package manifest

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"iter"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"admitc.dev/admitc/compiler/diag"
)

// wholeLimit is more than the API server takes in one request. A document up to
// this size is read whole, anchors and all; a longer one must be a List, and is
// read item by item.
const wholeLimit = 4 << 20

var errStopped = errors.New("the caller wants no more chunks")

// Split cuts a stream of YAML or JSON, in UTF-8 or UTF-16, into chunks. An error
// ends the sequence.
func Split(file string, stream io.Reader) iter.Seq2[Chunk, error] {
	return func(yield func(Chunk, error) bool) {
		decoded := transform.NewReader(stream, unicode.BOMOverride(transform.Nop))
		s := splitter{file: file, in: bufio.NewReaderSize(decoded, 64<<10), yield: yield, start: 1}
		if err := s.run(); err != nil && !errors.Is(err, errStopped) {
			yield(Chunk{}, err)
		}
	}
}

type splitter struct {
	file  string
	in    *bufio.Reader
	yield func(Chunk, error) bool
	// text has been read and not yet handed out. It begins on line start.
	text  []byte
	start int
	// list is set inside a long YAML List.
	list *longList
}

type longList struct {
	typeMeta
	inItems bool
	// dash is how an item begins: its indentation and a "-".
	dash []byte
}

func (s *splitter) run() error {
	for {
		line, err := s.readLine()
		if err != nil && !errors.Is(err, io.EOF) {
			return s.fault(s.start, err.Error())
		}
		if fault := s.take(line); fault != nil {
			return fault
		}
		if err != nil {
			return s.endDocument()
		}
	}
}

// readLine stops short on a line that is past the limit, as minified JSON can be.
func (s *splitter) readLine() ([]byte, error) {
	line, err := s.in.ReadSlice('\n')
	if !errors.Is(err, bufio.ErrBufferFull) {
		return line, err
	}
	long := bytes.Clone(line)
	for errors.Is(err, bufio.ErrBufferFull) {
		if len(long) > wholeLimit {
			return long, nil
		}
		line, err = s.in.ReadSlice('\n')
		long = append(long, line...)
	}
	return long, err
}

func (s *splitter) take(line []byte) error {
	if isMarker(line) {
		if err := s.endDocument(); err != nil {
			return err
		}
		line = line[len("---"):]
	}
	if s.list != nil {
		return s.takeListLine(line)
	}
	s.text = append(s.text, line...)
	switch {
	case len(s.text) <= wholeLimit:
		return nil
	case startsJSON(s.text):
		return s.splitJSON(io.MultiReader(bytes.NewReader(s.text), s.in))
	}
	read := s.text
	s.text, s.list = nil, &longList{}
	for line := range bytes.Lines(read) {
		if err := s.takeListLine(line); err != nil {
			return err
		}
	}
	if s.list.dash == nil {
		return s.tooLong()
	}
	return nil
}

func (s *splitter) takeListLine(line []byte) error {
	list := s.list
	trimmed := bytes.TrimLeft(line, " ")
	if list.inItems && list.dash == nil && bytes.HasPrefix(trimmed, []byte("-")) {
		list.dash = bytes.Clone(line[:len(line)-len(trimmed)+1])
	}
	begins := list.inItems && list.dash != nil && bytes.HasPrefix(line, list.dash)
	topLevel := !begins && len(trimmed) == len(line) && !isBlank(line)
	if begins || topLevel {
		if err := s.flush(list.typeMeta); err != nil {
			return err
		}
	}
	if topLevel {
		list.readField(string(line))
	}
	if topLevel || !list.inItems {
		s.start++
		return nil
	}
	s.text = append(s.text, line...)
	if begins {
		s.text[len(list.dash)-1] = ' ' // without its dash, an item is an indented document
	}
	if len(s.text) > wholeLimit {
		return s.tooLong()
	}
	return nil
}

func (l *longList) readField(line string) {
	key, value, _ := strings.Cut(line, ":")
	l.inItems = key == "items"
	switch value = strings.Trim(value, " \"'\r\n"); key {
	case "apiVersion":
		l.apiVersion = value
	case "kind":
		l.kind = value
	}
}

func (s *splitter) endDocument() error {
	if list := s.list; list != nil {
		s.list = nil
		return s.flush(list.typeMeta)
	}
	if isJSONSequence(s.text) {
		return s.splitJSON(bytes.NewReader(s.text))
	}
	return s.flush(typeMeta{})
}

func (s *splitter) flush(list typeMeta) error {
	text, line := s.text, s.start
	s.text, s.start = nil, s.start+countLines(text)
	if len(bytes.TrimSpace(text)) == 0 {
		return nil
	}
	return s.emit(text, line, list)
}

func (s *splitter) emit(text []byte, line int, list typeMeta) error {
	if !s.yield(Chunk{Pos: s.pos(line), Text: text, list: list}, nil) {
		return errStopped
	}
	return nil
}

func (s *splitter) pos(line int) diag.Pos { return diag.Pos{File: s.file, Line: line, Column: 1} }

func (s *splitter) fault(line int, message string) error { return &Error{s.pos(line), message} }

func (s *splitter) tooLong() error {
	return s.fault(s.start, "an object of more than 4 MiB, which no API server would take")
}

// isMarker reports whether the line starts or ends a YAML document.
func isMarker(line []byte) bool {
	return (bytes.HasPrefix(line, []byte("---")) || bytes.HasPrefix(line, []byte("..."))) &&
		(len(line) == 3 || strings.IndexByte(" \t\r\n", line[3]) >= 0)
}

func isBlank(line []byte) bool {
	line = bytes.TrimSpace(line)
	return len(line) == 0 || line[0] == '#'
}

func countLines(text []byte) int { return bytes.Count(text, []byte("\n")) }
