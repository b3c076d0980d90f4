package rego

import (
	"strings"
	"unicode"

	"admitc.dev/admitc/compiler/internal/frontend/rego/expr"
)

// A letterCase is Rego's lower or upper. Those know all of Unicode, and CEL's functions only ASCII.
type letterCase struct {
	name    string
	convert func(rune) rune
}

var (
	lowerCase = letterCase{"lower", unicode.ToLower}
	upperCase = letterCase{"upper", unicode.ToUpper}
)

func (c letterCase) ascii(s *expr.Node) *expr.Node { return s.Method(c.name+"Ascii", expr.StringType) }

// beyondASCII returns the other letters that change, and what each becomes.
func (c letterCase) beyondASCII() (from, to []rune) {
	for _, letters := range unicode.CaseRanges {
		for r := rune(letters.Lo); r <= rune(letters.Hi); r++ {
			if converted := c.convert(r); r > unicode.MaxASCII && converted != r {
				from, to = append(from, r), append(to, converted)
			}
		}
	}
	return from, to
}

// apply converts a string, by a table if it is not ASCII.
func (c letterCase) apply(s *expr.Node) value {
	from, to := c.beyondASCII()
	before, after := expr.String(string(from)).Named("to_"+c.name), expr.String(string(to)).Named("in_"+c.name)
	letters := split(c.ascii(s), expr.String("")).Map("c", func(letter *expr.Node) *expr.Node {
		listed := before.Method("contains", expr.BoolType, letter)
		return expr.If(listed, after.Method("charAt", expr.StringType, indexOf(before, letter)), letter)
	})
	converted := expr.If(matches(s, `^[[:ascii:]]*$`), c.ascii(s), join(letters, expr.String("")))
	return dynamic{node: converted, shape: shape{kinds: expr.Text}, origin: casedFrom{s, c}}
}

// comparedWith returns v as CEL, for a search for other in it. The result of lower or upper needs no table if other is
// known: only the few letters that turn into one of other's, or out of one, make a difference.
func (t *translator) comparedWith(v, other value) *expr.Node {
	d, _ := v.(dynamic)
	cased, isCased := d.origin.(casedFrom)
	sought, known := asText(other)
	if !isCased || !known {
		return t.node(v)
	}
	s := cased.ascii(cased.text)
	from, to := cased.beyondASCII()
	for i := range from {
		if strings.ContainsRune(sought, from[i]) || strings.ContainsRune(sought, to[i]) {
			s = replace(s, expr.String(string(from[i])), expr.String(string(to[i])))
		}
	}
	return s
}
