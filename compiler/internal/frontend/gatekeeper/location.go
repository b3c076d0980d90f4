package gatekeeper

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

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
func parseLocation(text spec.Text, diags *diag.List) (parsed location) {
	s := locationScanner{rest: text.Value}
	for more := true; more; more = s.take(".") {
		if parsed = append(parsed, node{field: s.name("")}); s.take("[") {
			parsed = append(parsed, s.selector())
		}
	}
	s.require(s.rest == "", `"." or the end; quote a name that has other characters than letters, digits, _ and -`)
	if s.expected == "" {
		return parsed
	}
	offset := utf8.RuneCountInString(strings.TrimSuffix(text.Value, s.rest))
	diags.Errorf(diag.Spec, text.At(offset), "bad location %q: expected %s", text.Value, s.expected)
	return nil
}

// A locationScanner stops at its first fault, with what it expected there.
type locationScanner struct{ rest, expected string }

var (
	digits     = regexp.MustCompile(`^[0-9]+`)
	bareName   = regexp.MustCompile(`^[A-Za-z_-][\w-]*`)
	quotedName = regexp.MustCompile(`(?s)^(?:"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')`)
	openQuote  = regexp.MustCompile(`(?s)^["'].*`)
	escape     = regexp.MustCompile(`(?s)\\(.)`)
)

func (s *locationScanner) selector() node {
	items := node{list: true, field: s.name("a key, as in [name: *] or [name: app]")}
	s.require(s.take(":"), `":" after the key, as in [name: app]`)
	if number := s.match(digits); number != "" {
		key, err := strconv.ParseInt(number, 10, 64)
		s.require(err == nil, "a smaller number")
		items.key = key
	} else if !s.take("*") {
		items.key = s.name("")
	}
	s.require(s.take("]"), `"]"; quote a value that has other characters than letters, digits, _ and -`)
	return items
}

// name reads a bare or quoted name. A description replaces that of any fault.
func (s *locationScanner) name(description string) string {
	if quoted := s.match(quotedName); quoted != "" {
		s.require(len(quoted) > 2, cmp.Or(description, "a name between the quotes"))
		return escape.ReplaceAllString(quoted[1:len(quoted)-1], "$1")
	}
	s.require(s.match(openQuote) == "", cmp.Or(description, "a closing quote"))
	s.require(!digits.MatchString(s.rest), cmp.Or(description, "quotes around a name that starts with a digit"))
	name := s.match(bareName)
	s.require(name != "", cmp.Or(description, "a name"))
	return name
}

func (s *locationScanner) require(holds bool, expected string) {
	if !holds && s.expected == "" {
		s.expected = expected
	}
}

func (s *locationScanner) take(token string) (found bool) {
	if s.expected == "" {
		s.rest, found = strings.CutPrefix(strings.TrimLeftFunc(s.rest, unicode.IsSpace), token)
	}
	return found
}

func (s *locationScanner) match(token *regexp.Regexp) string {
	if found := token.FindString(strings.TrimLeftFunc(s.rest, unicode.IsSpace)); s.take(found) {
		return found
	}
	return ""
}
