package spec

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"admitc.dev/admitc/compiler/diag"
)

// maxPathLength is far above any real schema's depth, and bounds the work that
// a path can cause.
const maxPathLength = 64

// Path is the syntax of a path, such as containers[*].env[name=TZ].value.
type Path struct {
	Root     Root
	Segments []Segment
}

// Root is where a path starts.
type Root int

// With ContainersRoot, the first segment selects among the containers.
const (
	ObjectRoot Root = iota
	PodRoot
	ContainersRoot
)

// Segment is a field, or a selector of list items: [*] if it has no Keys and no Index.
type Segment struct {
	Pos      diag.Pos
	Field    string
	Selector bool
	Keys     []Key
	Index    *int
}

// Key is one field=value of a selector. The schema gives the value its type.
type Key struct {
	Pos    diag.Pos
	Field  []string
	Value  string
	Quoted bool
}

// ParsePath reads a path.
func ParsePath(text Text) (Path, *diag.Diagnostic) {
	p := pathParser{text: text, runes: []rune(text.Value)}
	segments := p.segments()
	if p.fault != nil {
		return Path{}, p.fault
	}
	path := Path{Segments: segments[1:]}
	switch first := segments[0]; {
	case first.Selector:
		p.failAt(0, "it must start with a field")
	case !strings.HasPrefix(text.Value, first.Field): // a quoted name is never a root
		path.Segments = segments
	case first.Field == "pod":
		path.Root = PodRoot
	case first.Field == "containers":
		path.Root = ContainersRoot
		if len(path.Segments) == 0 || !path.Segments[0].Selector {
			p.failAt(len(first.Field), "containers needs a selector, such as [*] or [name=app]")
		} else if path.Segments[0].Index != nil {
			p.failAt(len(first.Field), "containers is three lists, so it has no indexes; write pod.spec.containers[0]")
		}
	case first.Field != "object":
		path.Segments = segments
	}
	if len(path.Segments) == 0 {
		p.fail("it must name a field")
	}
	return path, p.fault
}

type pathParser struct {
	text  Text
	runes []rune
	at    int
	fault *diag.Diagnostic
}

func (p *pathParser) fail(format string, args ...any) { p.failAt(p.at, format, args...) }

func (p *pathParser) failAt(offset int, format string, args ...any) {
	if p.fault == nil {
		p.fault = new(diag.List).Errorf(diag.Spec, p.text.At(offset), "bad path %q: %s", p.text.Value, fmt.Sprintf(format, args...))
	}
}

// peek returns 0 at the end, and after a fault.
func (p *pathParser) peek() rune {
	if p.at >= len(p.runes) || p.fault != nil {
		return 0
	}
	return p.runes[p.at]
}

func (p *pathParser) accept(r rune) bool {
	if p.peek() != r {
		return false
	}
	p.at++
	return true
}

func (p *pathParser) until(stop func(rune) bool) string {
	start := p.at
	for p.peek() != 0 && !stop(p.peek()) {
		p.at++
	}
	return string(p.runes[start:p.at])
}

func (p *pathParser) skipBlanks() { p.until(func(r rune) bool { return r != ' ' }) }

func (p *pathParser) segments() []Segment {
	var segments []Segment
	for len(segments) == 0 || (p.at < len(p.runes) && p.fault == nil) {
		start := p.at
		var segment Segment
		switch {
		case len(segments) == maxPathLength:
			p.fail("it has more than %d parts", maxPathLength)
		case p.accept('['):
			segment = p.bracket()
		case len(segments) == 0 || p.accept('.'):
			start = p.at
			segment.Field = p.name()
		default:
			p.fail(`unexpected %q; write a key that holds it as ["the/key"]`, p.runes[p.at])
		}
		segment.Pos = p.text.At(start)
		segments = append(segments, segment)
	}
	return segments
}

func (p *pathParser) name() string {
	name := p.until(func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_' && r != '-' })
	if name == "" {
		p.fail("a field name is missing")
	}
	return name
}

var indexSyntax = regexp.MustCompile(`^[0-9]{1,6} *\]`)

func (p *pathParser) bracket() Segment {
	var segment Segment
	p.skipBlanks()
	switch {
	case p.accept('*'):
		segment.Selector = true
	case indexSyntax.MatchString(string(p.runes[p.at:])):
		index, _ := strconv.Atoi(p.until(func(r rune) bool { return !unicode.IsDigit(r) })) // indexSyntax has checked it
		segment.Selector, segment.Index = true, &index
	case isQuote(p.peek()):
		if segment.Field = p.quoted(); segment.Field == "" {
			p.fail("a key cannot be empty")
		}
	default:
		segment.Selector = true
		for more := true; more; more = p.accept(',') {
			segment.Keys = append(segment.Keys, p.key(segment.Keys))
		}
	}
	p.skipBlanks()
	if !p.accept(']') {
		p.fail("a ] is missing")
	}
	return segment
}

func (p *pathParser) key(before []Key) Key {
	p.skipBlanks()
	start := p.at
	key := Key{Pos: p.text.At(start)}
	for more := true; more; more = p.accept('.') {
		key.Field = append(key.Field, p.name())
	}
	if slices.ContainsFunc(before, func(other Key) bool { return slices.Equal(other.Field, key.Field) }) {
		p.failAt(start, "the key %s is given twice", strings.Join(key.Field, "."))
	}
	p.skipBlanks()
	if !p.accept('=') {
		p.failAt(start, `write [*] for every item, [name=app] for some, [0] for the first, or ["key"] for a map's entry`)
	}
	p.skipBlanks()
	if key.Quoted = isQuote(p.peek()); key.Quoted {
		key.Value = p.quoted()
		p.skipBlanks()
		return key
	}
	switch key.Value = strings.TrimSpace(p.until(func(r rune) bool { return r == ',' || r == ']' })); {
	case key.Value == "":
		p.fail("a value is missing")
	case strings.Contains(key.Value, "*"):
		p.failAt(start, "a key's value is no pattern: write [*] and a `when`, or quote the value")
	}
	return key
}

func isQuote(r rune) bool { return r == '"' || r == '\'' }

// quoted reads "text", with Go's escapes, or 'text' as it is.
func (p *pathParser) quoted() string {
	rest := string(p.runes[p.at:])
	if p.accept('\'') {
		text := p.until(func(r rune) bool { return r == '\'' })
		if !p.accept('\'') {
			p.fail("a closing quote is missing")
		}
		return text
	}
	literal, err := strconv.QuotedPrefix(rest)
	if err != nil {
		p.fail("a closing quote is missing, or an escape is bad")
		return ""
	}
	p.at += len([]rune(literal))
	text, _ := strconv.Unquote(literal) // QuotedPrefix has checked it
	return strings.ToValidUTF8(text, string(unicode.ReplacementChar))
}
