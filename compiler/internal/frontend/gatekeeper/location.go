package gatekeeper

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"admitc.dev/admitc/compiler/diag"
	"admitc.dev/admitc/compiler/spec"
)

// A location is a path in Gatekeeper's grammar:
//
//	location = field [ "[" name ":" ( "*" | integer | name ) "]" ] [ "." location ]
//
// A field or name is bare (letters, digits, _ and -, but no leading digit) or quoted.
type location []node

// A node is a field, or, if list is set, the items whose field equals key.
type node struct {
	field string
	list  bool
	key   any // a string or an int64; nil for *
}

func (n node) isGlob() bool { return n.list && n.key == nil }

func (l location) last() node { return l[len(l)-1] }

func (l location) hasPrefix(prefix location) bool {
	return len(prefix) <= len(l) && slices.Equal(l[:len(prefix)], prefix)
}

// throughLast returns the length of the shortest prefix that has every such node.
func (l location) throughLast(such func(node) bool) int {
	for i, n := range slices.Backward(l) {
		if such(n) {
			return i + 1
		}
	}
	return 0
}

func isList(n node) bool { return n.list }

func (l location) selectors() (count int) {
	for _, n := range l {
		if n.list {
			count++
		}
	}
	return count
}

var (
	bareField = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_-]*$`)
	// These would not be read as strings where no schema says so.
	keywords = []string{"true", "false", "null"}
	// These lead an admitc path to somewhere other than the field of that name.
	roots = []string{"object", "pod", "containers"}
)

// path writes the location in admitc's grammar.
func (l location) path() string {
	var path strings.Builder
	if slices.Contains(roots, l[0].field) || !bareField.MatchString(l[0].field) {
		path.WriteString("object")
	}
	for _, n := range l {
		switch {
		case n.isGlob():
			path.WriteString("[*]")
		case n.list:
			path.WriteString("[" + bareOrQuoted(n.field) + "=" + bareOrQuoted(n.key) + "]")
		case !bareField.MatchString(n.field):
			path.WriteString("[" + strconv.Quote(n.field) + "]")
		case path.Len() > 0:
			path.WriteString("." + n.field)
		default:
			path.WriteString(n.field)
		}
	}
	return path.String()
}

func bareOrQuoted(key any) string {
	if number, ok := key.(int64); ok {
		return strconv.FormatInt(number, 10)
	}
	text, _ := key.(string)
	if bareField.MatchString(text) && !slices.Contains(keywords, text) {
		return text
	}
	return strconv.Quote(text)
}

// parseLocation returns nil after reporting why the text is no location.
func parseLocation(text spec.Text, diags *diag.List) location {
	scan := locationScanner{runes: []rune(text.Value)}
	parsed, expected := scan.location()
	if expected != "" {
		diags.Errorf(diag.Spec, text.At(scan.offset), "bad location %q: expected %s", text.Value, expected)
	}
	return parsed
}

// The methods of a locationScanner return what was expected, if they fail.
type locationScanner struct {
	runes  []rune
	offset int
}

func (s *locationScanner) location() (parsed location, expected string) {
	for {
		field, expected := s.name()
		if expected != "" {
			return nil, expected
		}
		parsed = append(parsed, node{field: field})
		if s.take('[') {
			items, expected := s.selector()
			if expected != "" {
				return nil, expected
			}
			parsed = append(parsed, items)
		}
		if !s.take('.') {
			break
		}
	}
	if s.offset < len(s.runes) {
		return nil, `"." or the end; quote a name that has other characters than letters, digits, _ and -`
	}
	return parsed, ""
}

func (s *locationScanner) selector() (items node, expected string) {
	items.list = true
	if items.field, expected = s.name(); expected != "" {
		return items, "a key, as in [name: *] or [name: app]"
	}
	if !s.take(':') {
		return items, `":" after the key, as in [name: app]`
	}
	if !s.take('*') {
		if items.key, expected = s.key(); expected != "" {
			return items, expected
		}
	}
	if !s.take(']') {
		return items, `"]"; quote a value that has other characters than letters, digits, _ and -`
	}
	return items, ""
}

func (s *locationScanner) key() (key any, expected string) {
	if !isDigit(s.peek()) {
		return s.name()
	}
	number, err := strconv.ParseInt(s.takeWhile(isDigit), 10, 64)
	if err != nil {
		return nil, "a smaller number"
	}
	return number, ""
}

func (s *locationScanner) name() (name, expected string) {
	switch first := s.peek(); {
	case first == '"' || first == '\'':
		return s.quoted(first)
	case isDigit(first):
		return "", "quotes around a name that starts with a digit"
	case !isNameRune(first):
		return "", "a name"
	}
	return s.takeWhile(isNameRune), ""
}

func (s *locationScanner) quoted(quote rune) (name, expected string) {
	var text strings.Builder
	for s.offset++; s.offset < len(s.runes); s.offset++ {
		if s.runes[s.offset] == quote {
			s.offset++
			if text.Len() == 0 {
				return "", "a name between the quotes"
			}
			return text.String(), ""
		}
		if s.runes[s.offset] == '\\' && s.offset+1 < len(s.runes) {
			s.offset++
		}
		text.WriteRune(s.runes[s.offset])
	}
	return "", "a closing quote"
}

// peek skips spaces and returns the next rune, or 0 at the end.
func (s *locationScanner) peek() rune {
	if s.takeWhile(unicode.IsSpace); s.offset == len(s.runes) {
		return 0
	}
	return s.runes[s.offset]
}

func (s *locationScanner) take(r rune) bool {
	if s.peek() != r {
		return false
	}
	s.offset++
	return true
}

func (s *locationScanner) takeWhile(such func(rune) bool) string {
	start := s.offset
	for s.offset < len(s.runes) && such(s.runes[s.offset]) {
		s.offset++
	}
	return string(s.runes[start:s.offset])
}

func isDigit(r rune) bool { return '0' <= r && r <= '9' }

func isNameRune(r rune) bool {
	return r == '_' || r == '-' || isDigit(r) || (r <= unicode.MaxASCII && unicode.IsLetter(r))
}
