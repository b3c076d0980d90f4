package document

import (
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/kyaml/yaml"
)

// parseBlocks reads the YAML that programs mostly write, in a third of the library's time:
// block maps and lists, in ASCII, with scalars on one line. It returns the library's
// nodes, to which a fuzz test holds it, or nil for any other text.
func parseBlocks(text string, firstLine int) *yaml.Node {
	p := blockParser{lines: text, line: firstLine - 1}
	p.nextLine()
	if root := p.block(0); p.column < 0 && !p.gaveUp {
		return root
	}
	return nil
}

type blockParser struct {
	// rest is what is left of the line at hand, from column on, which is -1 after the last line.
	rest, lines  string
	line, column int
	gaveUp       bool
	// spare has nodes to hand out, and pending the parts of the open maps and lists.
	spare   []yaml.Node
	pending []*yaml.Node
}

func (p *blockParser) require(holds bool) {
	if !holds {
		p.rest, p.lines, p.column, p.gaveUp = "", "", -1, true
	}
}

// skip takes so many characters, and the spaces after them.
func (p *blockParser) skip(n int) {
	n += indentation(p.rest[n:])
	p.rest, p.column = p.rest[n:], p.column+n
}

func (p *blockParser) nextLine() {
	for p.require(p.rest == ""); p.rest == "" && p.lines != ""; p.skip(0) {
		p.rest, p.lines, _ = strings.Cut(p.lines, "\n")
		p.line, p.column = p.line+1, 0
	}
	if p.rest == "" {
		p.column = -1
	}
}

func (p *blockParser) node(kind yaml.Kind, tag string) *yaml.Node {
	if len(p.spare) == 0 {
		p.spare = make([]yaml.Node, 16)
	}
	node := &p.spare[0]
	p.spare, node.Kind, node.Tag, node.Line, node.Column = p.spare[1:], kind, tag, p.line, p.column+1
	return node
}

func (p *blockParser) atItem() bool { return strings.HasPrefix(p.rest, "- ") }

func (p *blockParser) atColon() bool { return p.rest == ":" || strings.HasPrefix(p.rest, ": ") }

func (p *blockParser) block(depth int) *yaml.Node {
	p.require(depth < maxDepth)
	var whole *yaml.Node
	indent, start := p.column, len(p.pending)
	if p.atItem() {
		for whole = p.node(yaml.SequenceNode, yaml.NodeTagSeq); p.column == indent && p.atItem(); {
			p.skip(1)
			item := p.block(depth + 1)
			p.pending = append(p.pending, item)
		}
	} else if first := p.scalar(); p.atColon() {
		whole = p.node(yaml.MappingNode, yaml.NodeTagMap)
		whole.Column = first.Column
		for p.field(first, indent, depth); p.column == indent && !p.atItem(); {
			p.field(p.scalar(), indent, depth)
		}
	} else {
		p.nextLine()
		return first
	}
	whole.Content, p.pending = slices.Clone(p.pending[start:]), p.pending[:start]
	return whole
}

func (p *blockParser) field(key *yaml.Node, indent, depth int) {
	const longestKey = 1000 // the library's limit is a little higher
	if p.require(p.atColon() && key.Kind == yaml.ScalarNode && p.column-indent < longestKey); p.gaveUp {
		return
	}
	var value *yaml.Node
	if p.skip(1); p.rest != "" {
		value = p.scalar()
		p.nextLine()
	} else {
		p.nextLine()
		p.require(p.column > indent || p.column == indent && p.atItem())
		value = p.block(depth + 1)
	}
	p.pending = append(p.pending, key, value)
}

// scalar also reads an empty map or list.
func (p *blockParser) scalar() *yaml.Node {
	node, text := p.node(yaml.ScalarNode, yaml.NodeTagString), p.rest
	switch {
	case text == "{}":
		node.Kind, node.Tag, node.Style = yaml.MappingNode, yaml.NodeTagMap, yaml.FlowStyle
	case text == "[]":
		node.Kind, node.Tag, node.Style = yaml.SequenceNode, yaml.NodeTagSeq, yaml.FlowStyle
	case strings.HasPrefix(text, `"`), strings.HasPrefix(text, "'"):
		var closed bool
		if node.Style = yaml.DoubleQuotedStyle; text[0] == '\'' {
			node.Style = yaml.SingleQuotedStyle
		}
		node.Value, _, closed = strings.Cut(text[1:], text[:1])
		text = text[:min(len(node.Value)+2, len(text))]
		p.require(closed)
	default:
		text, _, _ = strings.Cut(text, ": ")
		text = strings.TrimSuffix(text, ":")
		p.require(isPlainScalar(text))
		node.Tag, node.Value = "", text
		node.Tag = node.ShortTag()
	}
	for i := 0; i < len(text) && !p.gaveUp; i++ {
		p.require(' ' <= text[i] && text[i] <= '~' && text[i] != '\\' && text[i] != '#')
	}
	if !p.gaveUp {
		p.skip(len(text))
	}
	return node
}

func isPlainScalar(text string) bool {
	return text != "" && text != "-" && !strings.HasPrefix(text, "- ") && !strings.HasSuffix(text, " ") &&
		strings.IndexByte("?:,[]{}&*!|>%@`<", text[0]) < 0 && !strings.HasPrefix(text, "---") && !strings.HasPrefix(text, "...")
}
