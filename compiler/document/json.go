package document

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"unicode/utf8"

	"sigs.k8s.io/kustomize/kyaml/yaml"
)

var (
	errTooLarge = fmt.Errorf("the document is larger than %d MiB", maxSize>>20)
	errTooDeep  = fmt.Errorf("the document nests more than %d levels deep", maxDepth)
)

// json reads JSON values until the input ends or breaks. The YAML parser cannot,
// as it lacks surrogate pairs, long keys and one value after another.
func (r *reader) json(input io.Reader, line int) {
	p := &jsonParser{reader: r, input: input, line: line, column: 1}
	p.decoder = json.NewDecoder(p)
	p.decoder.UseNumber()
	for !r.stopped {
		p.size, p.streamed = 0, false
		node, err := p.value(0, nil)
		switch {
		case errors.Is(err, io.EOF):
			return
		case err != nil:
			p.skipSeparators()
			r.errorf(p.line, p.column, "invalid JSON: %v", err)
			return
		case p.streamed && node.Kind == yaml.MappingNode:
			r.requireList(node.Line, node, nil)
		default:
			r.emit(node, origin{size: p.size, isJSON: true})
		}
	}
}

// jsonParser builds nodes from a decoder's tokens.
type jsonParser struct {
	reader  *reader
	input   io.Reader
	decoder *json.Decoder
	// unplaced is what the decoder has read beyond offset, which is at line and column.
	unplaced             bytes.Buffer
	offset, line, column int
	// size counts the bytes of the nodes that are held.
	size int
	// streamed says that the present value's items are yielded as they come.
	streamed bool
}

func (p *jsonParser) Read(into []byte) (int, error) {
	if p.size+p.unplaced.Len() > 2*maxSize { // the decoder reads ahead by as much as it holds
		return 0, errTooLarge
	}
	n, err := p.input.Read(into)
	p.unplaced.Write(into[:n])
	return n, err
}

func (p *jsonParser) advance(n int) {
	passed := p.unplaced.Next(n)
	if last := bytes.LastIndexByte(passed, '\n'); last >= 0 {
		p.line, p.column = p.line+bytes.Count(passed, []byte("\n")), 1
		passed = passed[last+1:]
	}
	p.offset, p.size, p.column = p.offset+n, p.size+n, p.column+utf8.RuneCount(passed)
}

func (p *jsonParser) skipSeparators() {
	p.advance(p.unplaced.Len() - len(bytes.TrimLeft(p.unplaced.Bytes(), " \t\n,:")))
}

// token returns the next token, and a scalar node at its place.
func (p *jsonParser) token(depth int) (json.Token, *yaml.Node, error) {
	token, err := p.decoder.Token()
	if errors.Is(err, io.EOF) && depth > 0 {
		err = io.ErrUnexpectedEOF
	}
	if err != nil {
		return nil, nil, err
	}
	p.skipSeparators()
	node := &yaml.Node{Kind: yaml.ScalarNode, Line: p.line, Column: p.column}
	length := int(p.decoder.InputOffset()) - p.offset
	if !utf8.Valid(p.unplaced.Bytes()[:length]) {
		return nil, nil, errors.New("the text is not UTF-8")
	}
	if p.advance(length); p.size > maxSize {
		return nil, nil, errTooLarge
	}
	return token, node, nil
}

// value parses one value. If it is the "items" of a top-level map, list is that map.
func (p *jsonParser) value(depth int, list *yaml.Node) (*yaml.Node, error) {
	if depth > maxDepth {
		return nil, errTooDeep
	}
	token, node, err := p.token(depth)
	if err != nil {
		return nil, err
	}
	switch token := token.(type) {
	case string:
		node.Tag, node.Style, node.Value = yaml.NodeTagString, yaml.DoubleQuotedStyle, token
	case json.Number:
		node.Value = token.String()
	case bool:
		node.Value = strconv.FormatBool(token)
	case nil:
		node.Value = "null"
	case json.Delim:
		if token == '{' {
			return node, p.object(node, depth)
		}
		if depth == 0 {
			list = node
		}
		return node, p.array(node, depth, list)
	}
	return node, nil
}

func (p *jsonParser) object(node *yaml.Node, depth int) error {
	node.Kind = yaml.MappingNode
	for p.decoder.More() {
		key, err := p.value(depth+1, nil)
		if err != nil {
			return err
		}
		var list *yaml.Node
		if depth == 0 && key.Value == "items" {
			list = node
		}
		value, err := p.value(depth+1, list)
		if err != nil {
			return err
		}
		node.Content = append(node.Content, key, value)
	}
	_, _, err := p.token(depth + 1)
	return err
}

func (p *jsonParser) array(node *yaml.Node, depth int, list *yaml.Node) error {
	node.Kind = yaml.SequenceNode
	for p.decoder.More() && !p.reader.stopped {
		item, err := p.value(depth+1, nil)
		if err != nil {
			return err
		}
		node.Content = append(node.Content, item)
		if list != nil && (p.streamed || p.size > streamAfter) {
			for _, item := range node.Content {
				p.reader.emit(item, origin{size: p.size, isJSON: true, list: list})
			}
			node.Content, p.size, p.streamed = nil, 0, true
		}
	}
	_, _, err := p.token(depth + 1)
	return err
}
