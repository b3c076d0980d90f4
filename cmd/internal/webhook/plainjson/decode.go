// Package plainjson reads and writes JSON that is held as maps, slices and
// scalars. With the standard packages that was over half of a request's cost.
// It leaves escapes, rare numbers and the wording of errors to the API server's
// own decoder, to which a fuzz test holds it.
package plainjson

import (
	"cmp"
	"encoding/json"
	"errors"
	"strconv"
	"strings"

	kubejson "sigs.k8s.io/json"

	"admitc.dev/admitc/compiler/runtime/ir"
)

// Decode returns a JSON document's value, with int64 for whole numbers. Its
// strings may be parts of text. It asks reserve for memory before it takes it,
// and gives memory back with a negative number.
func Decode(text string, reserve func(bytes int) error) (any, error) {
	d := decoder{rest: text, reserve: reserve, pending: make([]member, 0, 48)}
	value := d.value(0)
	if d.next(); d.err == nil && d.rest == "" {
		return value, reserve(-d.scratch)
	}
	if d.err == nil || errors.Is(d.err, errSyntax) {
		return nil, cmp.Or(kubejson.UnmarshalCaseSensitivePreserveInts([]byte(text), new(json.RawMessage)), errSyntax)
	}
	return nil, d.err
}

func decodeSlowly(text string) (value any, err error) {
	err = kubejson.UnmarshalCaseSensitivePreserveInts([]byte(text), &value)
	return value, err
}

// maxDepth is the other decoder's.
const maxDepth = 10_000

var errSyntax = errors.New("invalid JSON")

type decoder struct {
	rest    string
	err     error
	reserve func(bytes int) error
	// pending has the members of the open maps and lists, so that each is made at its full size.
	pending []member
	// scratch is the memory that is reserved for pending and for the stack, which has reached deepest.
	scratch, deepest int
}

type member struct {
	key   string
	value any
}

// ok stops the decoder at its first error.
func (d *decoder) ok(err error) bool {
	if err != nil {
		d.rest, d.err = "", cmp.Or(d.err, err)
	}
	return d.err == nil
}

func (d *decoder) reserveScratch(bytes int) bool {
	d.scratch += bytes
	return d.ok(d.reserve(bytes))
}

// next skips white space, and returns the character that follows, or 0.
func (d *decoder) next() byte {
	for ; d.rest != ""; d.rest = d.rest[1:] {
		if c := d.rest[0]; c != ' ' && c != '\n' && c != '\t' && c != '\r' {
			return c
		}
	}
	return 0
}

// take consumes a character if it comes next.
func (d *decoder) take(c byte) bool {
	if d.next() != c {
		return false
	}
	d.rest = d.rest[1:]
	return true
}

func (d *decoder) expect(c byte) {
	if !d.take(c) {
		d.ok(errSyntax)
	}
}

func (d *decoder) value(depth int) any {
	const boxBytes = 16 // for a string or number as an any
	switch d.next() {
	case '"':
		return d.text()
	case '{':
		members := d.members('}', depth+1)
		if !d.ok(d.reserve(ir.MapBytes(len(members)) + boxBytes*len(members))) {
			return nil
		}
		fields := make(map[string]any, len(members))
		for _, m := range members {
			fields[m.key] = m.value
		}
		return fields
	case '[':
		members := d.members(']', depth+1)
		if !d.ok(d.reserve(ir.ListBytes(len(members)) + boxBytes*len(members))) {
			return nil
		}
		items := make([]any, len(members))
		for i, m := range members {
			items[i] = m.value
		}
		return items
	}
	return d.literal()
}

// members reads a map or list to its end. The result lasts until the next read.
func (d *decoder) members(end byte, depth int) []member {
	const memberBytes, levelBytes = 32 + 16, 1024
	if d.rest = d.rest[1:]; depth > maxDepth {
		d.ok(errSyntax)
	} else if depth > d.deepest {
		d.deepest = depth
		d.reserveScratch(levelBytes)
	}
	if d.take(end) {
		return nil
	}
	start := len(d.pending)
	for more := true; more; more = d.take(',') {
		var m member
		if end == '}' {
			m.key = d.text()
			d.expect(':')
		}
		m.value = d.value(depth)
		// It grows by a quarter, and the old one is in use while it is copied.
		if len(d.pending) < cap(d.pending) || d.reserveScratch(len(d.pending)*memberBytes/2) {
			d.pending = append(d.pending, m)
		}
	}
	d.expect(end)
	members := d.pending[start:]
	d.pending = d.pending[:start]
	return members
}

func (d *decoder) text() string {
	d.expect('"')
	rest, escaped := d.rest, false
	for i := 0; i < len(rest); i++ {
		switch c := rest[i]; {
		case plain[c]:
		case c == '"':
			if d.rest = rest[i+1:]; escaped {
				return d.unescape(rest[:i])
			}
			return rest[:i]
		case c == '\\':
			i++
			fallthrough
		default:
			escaped = true
		}
	}
	d.ok(errSyntax)
	return ""
}

// plain has the bytes of a string that stand for themselves.
var plain = func() (table [256]bool) {
	for c := ' '; c <= '~'; c++ {
		table[c] = c != '"' && c != '\\'
	}
	return table
}()

func (d *decoder) unescape(escaped string) (text string) {
	copies := 6 * len(escaped) // an invalid byte becomes three
	if d.ok(d.reserve(copies)) && json.Unmarshal([]byte(`"`+escaped+`"`), &text) != nil {
		d.ok(errSyntax)
	}
	d.ok(d.reserve(len(text) - copies))
	return text
}

func (d *decoder) literal() any {
	end := strings.IndexAny(d.rest, ",]}")
	if end < 0 {
		end = len(d.rest)
	}
	word := strings.TrimRight(d.rest[:end], " \n\t\r")
	d.rest = d.rest[end:]
	switch word {
	case "null":
		return nil
	case "true", "false":
		return word == "true"
	}
	// ParseInt would also take a plus sign and leading zeros.
	if number, err := strconv.ParseInt(word, 10, 64); err == nil && (word == "0" || word[0] > '0') {
		return number
	}
	value, err := decodeSlowly(word)
	if isSyntax, _ := kubejson.SyntaxErrorOffset(err); isSyntax {
		err = errSyntax
	}
	d.ok(err)
	return value
}
