package document

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"regexp"
	"slices"
	"sort"
	"strings"
	"unicode/utf8"

	"sigs.k8s.io/kustomize/kyaml/yaml"

	"admitc.dev/admitc/compiler/diag"
)

// parseYAML parses text that starts at that line of the file. It returns nil for
// an empty document, and after reporting a broken one.
func (r *reader) parseYAML(text []byte, line int) *yaml.Node {
	node, err := parse(text)
	if err != nil {
		r.send(nil, syntaxError(r.file, text, line, err))
		return nil
	}
	if node != nil {
		shift(node, line-2)
	}
	return node
}

// parse puts a line before the text, because the parser takes a place on its first
// line for no place at all.
func parse(text []byte) (*yaml.Node, error) {
	decoder := yaml.NewDecoder(io.MultiReader(strings.NewReader("\n"), bytes.NewReader(text)))
	var document, rest yaml.Node
	if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	switch err := decoder.Decode(&rest); {
	case err == nil:
		return nil, errors.New("a document marker must follow an ordinary line break")
	case !errors.Is(err, io.EOF):
		return nil, err
	}
	return document.Content[0], nil
}

func shift(node *yaml.Node, lines int) {
	node.Line += lines
	for _, child := range node.Content {
		shift(child, lines)
	}
}

const noBreakSpace = "\u00A0"

var errorPrefix = regexp.MustCompile(`^yaml: (line \d+: )?`)

// syntaxError locates a parser's error. The parser names the line on which the
// enclosing block began, or none, so this finds the first line with which the text
// fails in the same way.
func syntaxError(file string, text []byte, firstLine int, err error) *diag.Diagnostic {
	lines := slices.Collect(bytes.Lines(text))
	index := sort.Search(len(lines)-1, func(i int) bool {
		start := bytes.Join(lines[:i+1], nil)
		_, partial := parse(start)
		return partial != nil && partial.Error() == err.Error() || !utf8.Valid(start)
	})
	line := string(lines[index])
	problem := errorPrefix.ReplaceAllString(err.Error(), "")
	fix := advice(problem, line)
	// A key that such a space has spoilt fails only with the line after it.
	if previous := max(index-1, 0); bytes.Contains(lines[previous], []byte(":"+noBreakSpace)) {
		index, line = previous, string(lines[previous])
	}
	if strings.Contains(line, noBreakSpace) {
		fix = "replace the no-break spaces (U+00A0) on this line with plain ones"
	}
	return &diag.Diagnostic{
		Severity: diag.Error, Code: diag.Syntax, Message: "invalid YAML: " + problem, Fix: fix,
		Pos: diag.Pos{File: file, Line: firstLine + index, Column: indentation(line) + 1},
	}
}

// advice names the usual cause of a parser's error.
func advice(problem, line string) string {
	has := func(part string) bool { return strings.Contains(problem, part) }
	switch {
	case strings.HasPrefix(line[indentation(line):], "\t"):
		return "indent with spaces, not tabs"
	case strings.HasPrefix(line, "```"):
		return "remove the Markdown fence"
	case has("UTF-8"), has("Unicode"), has("control characters"):
		return "save the file as UTF-8"
	case has("unexpected end of stream"):
		return "close the quote that opens on this line"
	case has("unknown escape"):
		return "write a backslash twice, or use single quotes"
	case has("unknown anchor"), has("alphabetic or numeric"), strings.Contains(line, ": !"):
		return "quote a value that starts with *, & or !"
	case has("expected ',' or"):
		return "close the bracket, and inside { } or [ ] quote a value that holds any of , ? [ ] { }"
	case has("mapping values are not allowed"):
		return `check the indentation, and quote a value that holds ": "`
	case has("expected key"), has("expected '-'"):
		return "check the indentation; a value that starts with a quote must end with it"
	}
	return ""
}

func indentation(line string) int { return len(line) - len(strings.TrimLeft(line, " ")) }

var itemsKey = regexp.MustCompile(`^items:\s*(#.*)?\n$`)

// largeYAML reads a document that may be a list too large to hold, as kubectl prints
// one: each entry under a top-level "items:" is parsed and yielded alone.
func (r *reader) largeYAML(input *bufio.Reader, line int) {
	lines := &lineReader{input: input, number: line - 1}
	lines.advance()
	head, ok := r.gather(lines, func(text string) bool { return !itemsKey.MatchString(text) })
	if !ok {
		return
	}
	list := r.parseYAML(head, line)
	if lines.text == "" {
		r.emit(list, origin{size: len(head)})
		return
	}
	for lines.advance(); lines.text != "" && isBlank(lines.text); {
		lines.advance()
	}
	indent := indentation(lines.text)
	for !r.stopped && isEntry(lines.text, indent) {
		start := lines.number
		text, ok := r.gather(lines, func(text string) bool {
			return lines.number == start || isBlank(text) || indentation(text) > indent
		})
		if !ok {
			return
		}
		text[indent] = ' '
		r.emit(r.parseYAML(text, start), origin{size: len(text), list: list})
	}
	start := lines.number
	if tail, ok := r.gather(lines, func(string) bool { return true }); ok {
		rest := r.parseYAML(tail, start)
		if rest != nil && (rest.Kind != yaml.MappingNode || rest.Column > 1) {
			r.errorf(rest.Line, rest.Column, "invalid YAML: this is neither an item of the list nor a field beside it")
		}
		r.requireList(line, list, rest)
	}
}

// requireList checks, once its kind is known, that what was streamed was a list.
func (r *reader) requireList(line int, head, tail *yaml.Node) {
	if !strings.HasSuffix(Text(head, "kind")+Text(tail, "kind"), "List") {
		r.errorf(line, 1, `a document of over %d MiB with "items" must be a List`, streamAfter>>20)
	}
}

func isBlank(line string) bool {
	line = strings.TrimSpace(line)
	return line == "" || line[0] == '#'
}

func isEntry(line string, indent int) bool {
	return indentation(line) == indent && (strings.HasPrefix(line[indent:], "- ") || line[indent:] == "-\n")
}

// gather takes lines while they belong, and reports whether they fit in a document.
func (r *reader) gather(lines *lineReader, belongs func(string) bool) ([]byte, bool) {
	var text []byte
	for start := lines.number; lines.text != "" && belongs(lines.text); lines.advance() {
		if text = append(text, lines.text...); len(text) > maxSize {
			r.errorf(start, 1, "%v", errTooLarge)
			return nil, false
		}
	}
	return text, true
}

// lineReader holds one line, which is empty at the end, and cut once over maxSize.
type lineReader struct {
	input  *bufio.Reader
	text   string
	number int
}

func (l *lineReader) advance() {
	var text []byte
	for err := bufio.ErrBufferFull; errors.Is(err, bufio.ErrBufferFull) && len(text) <= maxSize; {
		var part []byte
		part, err = l.input.ReadSlice('\n')
		text = append(text, part...)
	}
	l.text = string(text)
	l.number++
}
