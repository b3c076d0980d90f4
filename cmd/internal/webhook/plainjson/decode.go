// Package plainjson reads and writes JSON that is held as maps, slices and
// scalars. With the standard packages that was over half of a request's cost.
// It has short cuts for the common cases only, and hands the rest to the API
// server's own decoder, to which a fuzz test holds it.
package plainjson

import (
	"encoding/json"
	"strconv"
	"strings"

	kubejson "sigs.k8s.io/json"
)

// Decode returns a JSON document's value, with int64 for whole numbers. Its
// strings may be parts of text.
func Decode(text string) (any, error) {
	d := decoder{rest: text, pending: make([]member, 0, 48)}
	value := d.value(0)
	if d.skipSpace(); !d.gaveUp && d.rest == "" {
		return value, nil
	}
	return decodeSlowly(text)
}

func decodeSlowly(text string) (value any, err error) {
	err = kubejson.UnmarshalCaseSensitivePreserveInts([]byte(text), &value)
	return value, err
}

// Deeper documents are left to the other decoder, and its limit.
const maxDepth = 100

type decoder struct {
	rest   string
	gaveUp bool
	// pending has the members of the open maps and lists, so that each is made at its full size.
	pending []member
}

type member struct {
	key   string
	value any
}

func (d *decoder) giveUp() { d.rest, d.gaveUp = "", true }

func (d *decoder) skipSpace() {
	for d.rest != "" && (d.rest[0] == ' ' || d.rest[0] == '\n' || d.rest[0] == '\t' || d.rest[0] == '\r') {
		d.rest = d.rest[1:]
	}
}

// take consumes a character if it comes next.
func (d *decoder) take(c byte) bool {
	if d.skipSpace(); d.rest == "" || d.rest[0] != c {
		return false
	}
	d.rest = d.rest[1:]
	return true
}

func (d *decoder) expect(c byte) {
	if !d.take(c) {
		d.giveUp()
	}
}

func (d *decoder) value(depth int) any {
	switch {
	case depth > maxDepth:
		d.giveUp()
		return nil
	case d.take('"'):
		return d.text()
	case d.take('{'):
		members := d.members('}', depth)
		fields := make(map[string]any, len(members))
		for _, m := range members {
			fields[m.key] = m.value
		}
		return fields
	case d.take('['):
		members := d.members(']', depth)
		items := make([]any, len(members))
		for i, m := range members {
			items[i] = m.value
		}
		return items
	}
	return d.literal()
}

// members reads to the end of a map or list. The result lasts until the next read.
func (d *decoder) members(end byte, depth int) []member {
	if d.take(end) {
		return nil
	}
	start := len(d.pending)
	for more := true; more; more = d.take(',') {
		var m member
		if end == '}' {
			d.expect('"')
			m.key = d.text()
			d.expect(':')
		}
		m.value = d.value(depth + 1)
		d.pending = append(d.pending, m)
	}
	d.expect(end)
	members := d.pending[start:]
	d.pending = d.pending[:start]
	return members
}

// text reads a string whose opening quote has been taken.
func (d *decoder) text() string {
	plain := true
	for i := 0; i < len(d.rest); i++ {
		switch c := d.rest[i]; {
		case isPlain(c):
		case c == '"':
			text := d.rest[:i]
			d.rest = d.rest[i+1:]
			if plain {
				return text
			}
			return d.unescape(text)
		case c == '\\':
			i++
			fallthrough
		default:
			plain = false
		}
	}
	d.giveUp()
	return ""
}

// isPlain reports whether a byte of a string stands for itself.
func isPlain(c byte) bool { return ' ' <= c && c <= '~' && c != '"' && c != '\\' }

func (d *decoder) unescape(escaped string) (text string) {
	if json.Unmarshal([]byte(`"`+escaped+`"`), &text) != nil {
		d.giveUp()
	}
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
	if err != nil {
		d.giveUp()
	}
	return value
}
