package symbolic

import (
	"encoding/json"
	"regexp"
	"strconv"
	"strings"

	"admitc.dev/admitc/compiler/celast"
)

// Text concatenates strings, and joins the constants among them.
func Text(parts ...*Node) *Node {
	var joined []*Node
	pending := ""
	for _, part := range parts {
		if known, ok := part.Value.(string); ok {
			pending += known
			continue
		}
		if pending != "" {
			joined, pending = append(joined, celast.Literal(pending)), ""
		}
		joined = append(joined, part)
	}
	if pending != "" || joined == nil {
		joined = append(joined, celast.Literal(pending))
	}
	return celast.Add(joined...)
}

// TextEquals is a == b, for two strings.
func TextEquals(a, b *Node) *Node {
	switch {
	case a.Kind == celast.LiteralKind && b.Kind == celast.LiteralKind:
		return celast.Literal(a.Value == b.Value)
	case a.Kind == celast.LiteralKind:
		a, b = b, a
	}
	return celast.Equals(a, b)
}

var textTests = map[string]func(text, other string) bool{
	"startsWith": strings.HasPrefix, "endsWith": strings.HasSuffix, "contains": strings.Contains,
	"matches": func(text, pattern string) bool { matched, _ := regexp.MatchString(pattern, text); return matched },
}

// TextTest calls startsWith, endsWith, contains or matches.
func TextTest(text *Node, function string, other *Node) *Node {
	left, leftKnown := text.Value.(string)
	if right, known := other.Value.(string); known && (leftKnown || right == "") {
		return celast.Literal(textTests[function](left, right))
	}
	return text.Call(function, other)
}

// Matches tests a string with a regular expression.
func Matches(text *Node, pattern string) *Node {
	return TextTest(text, "matches", celast.Literal(pattern))
}

// OneOf tests that a string is one of some constants.
func OneOf(text *Node, choices ...string) *Node {
	if len(choices) > 1 && text.Kind != celast.LiteralKind {
		return celast.In(text, celast.Literal(choices))
	}
	some := False
	for _, choice := range choices {
		some = celast.Or(some, TextEquals(text, celast.Literal(choice)))
	}
	return some
}

// HasWildcard reports whether a pattern for Glob has * or ?.
func HasWildcard(pattern string) bool { return strings.ContainsAny(pattern, "*?") }

// Glob tests a string with a pattern in which * is any text, and ? any character.
func Glob(pattern Term, text *Node) *Node {
	known, isKnown := pattern.node.Value.(string)
	switch {
	case pattern.Plain || isKnown && !HasWildcard(known):
		return TextEquals(text, pattern.node)
	case !isKnown:
		return Let(pattern.node, "pattern", func(p *Node) *Node {
			return celast.If(Matches(p, "[*?]"), ComputedGlob(p, text), celast.Equals(text, p))
		})
	case known == "?*" || known == "*?":
		return Not(TextEquals(text, celast.Literal("")))
	}
	core, anyPrefix := strings.CutPrefix(known, "*")
	core, anySuffix := strings.CutSuffix(core, "*")
	switch {
	case HasWildcard(core):
		quoted := strings.NewReplacer(`\*`, ".*", `\?`, ".", `\\`, `\\`).Replace(regexp.QuoteMeta(known))
		return Matches(text, "(?s)^"+quoted+"$")
	case anyPrefix && anySuffix:
		return TextTest(text, "contains", celast.Literal(core))
	case anyPrefix:
		return TextTest(text, "endsWith", celast.Literal(core))
	}
	return TextTest(text, "startsWith", celast.Literal(core))
}

// ComputedGlob is Glob for any pattern. It compiles a regular expression each time that it runs.
func ComputedGlob(pattern, text *Node) *Node {
	return celast.Snippet(`_1.matches(r"(?s)^\Q" +
		_0.replace(r"\E", r"\E\\E\Q").replace("*", r"\E.*\Q").replace("?", r"\E.\Q") + r"\E$")`, pattern, text)
}

// Decimal matches the texts that are read as numbers: Go's syntax, but for infinities,
// hexadecimal, and exponents that might overflow.
const Decimal = `^[+-]?([0-9]{1,200}\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]{1,2})?$`

// otherNumber matches the remaining texts that Go might read as numbers.
const otherNumber = `(?i)^[+-]?(inf|infinity|nan|0x[0-9a-f_.]+p[+-]?[0-9_]+|([0-9][0-9_]*\.?[0-9_]*|\.[0-9][0-9_]*)(e[+-]?[0-9][0-9_]*)?)$`

// ParseNumber reads a string as Go's ParseFloat does, and gives the fallback if that fails.
func ParseNumber(text *Node, fallback *Value) *Value {
	if known, ok := text.Value.(string); ok && Matches(text, Decimal).IsBool(true) {
		number, _ := strconv.ParseFloat(known, 64)
		return Of(Constant(number))
	}
	return If(Matches(text, Decimal), Of(Typed(Number, celast.Call("double", text))),
		If(Matches(text, otherNumber), Error("a number that is not a finite decimal"), fallback))
}

// JSONText gives a scalar as it stands in a text: a string as it is, and others as JSON.
func JSONText(t Term) *Value {
	plain := func(n *Node) *Value { return Of(Term{Type: String, Plain: true, node: n}) }
	if known, ok := t.Constant(); ok && t.Type != String {
		return Of(Constant(jsonOf(known)))
	}
	switch {
	case t.Type == String:
		return Of(t)
	case t.Type == Bool, t.Type == Number && t.Whole:
		return plain(celast.Call("string", t.node))
	case t.Type == Number:
		return If(celast.Snippet("type(_0) == int", celast.Dyn(t.node)), plain(celast.Call("string", t.node)),
			If(celast.Snippet("_0 > -1e15 && _0 < 1e15 && double(int(_0)) == double(_0)", t.node), plain(celast.Snippet("string(int(_0))", t.node)),
				If(celast.Snippet(`string(_0).contains("e")`, t.node), Error("a number with an exponent as text"), plain(celast.Call("string", t.node)))))
	}
	return NotScalar(t)
}

// NotScalar is the result of asking for the text of a list or map, which CEL cannot write.
// Where only the lack of a schema allows for one, the request that has it fails.
func NotScalar(t Term) *Value {
	if t.node != nil && (len(t.schemas) == 0 || schemaTypes[t.schemas[0].Type] == Anything) {
		return Error("a list or map as text")
	}
	return Refused("CEL cannot write a list or map as text")
}

func jsonOf(plain any) string {
	encoded, _ := json.Marshal(plain) // it is JSON
	return string(encoded)
}
