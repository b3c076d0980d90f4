package document

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
	"regexp"
	"strings"

	"sigs.k8s.io/kustomize/kyaml/yaml"
)

// parseYAML parses text that starts at that line of the file. It returns nil for
// an empty document, and after reporting a broken one.
func (r *reader) parseYAML(text []byte, line int) *yaml.Node {
	node, err := parse(text, line)
	if err != nil {
		r.send(nil, syntaxError(r.file, text, line, err))
	}
	return node
}

func parse(text []byte, line int) (*yaml.Node, error) {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	var document, rest yaml.Node
	if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	if err := decoder.Decode(&rest); !errors.Is(err, io.EOF) {
		return nil, cmp.Or(err, errors.New("a document marker must follow an ordinary line break"))
	}
	shift(document.Content[0], line-1)
	return document.Content[0], nil
}

func shift(node *yaml.Node, lines int) {
	node.Line += lines
	for _, child := range node.Content {
		shift(child, lines)
	}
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
