package jmespath

import (
	"encoding/json"
	"regexp"
	"regexp/syntax"
	"strings"

	"admitc.dev/admitc/compiler/celast"
	sym "admitc.dev/admitc/compiler/internal/frontend/symbolic"
)

func text(n *sym.Node) *sym.Value { return sym.Of(sym.Typed(sym.String, n)) }

func textOf(snippet string) func([]sym.Term) *sym.Value {
	return func(a []sym.Term) *sym.Value {
		holes := make([]*sym.Node, len(a))
		for i, argument := range a {
			holes[i] = argument.Node()
		}
		return text(celast.Snippet(snippet, holes...))
	}
}

func textTest(name string) func([]sym.Term) *sym.Value {
	return func(a []sym.Term) *sym.Value { return boolean(sym.TextTest(a[0].Node(), name, a[1].Node())) }
}

func join(a []sym.Term) *sym.Value {
	separator := a[0].Node()
	texts := a[1].Items().FlatMap(func(item sym.Term) *sym.List {
		return sym.When(item.Is(sym.String), sym.One(item.Without(^sym.String)), nil)
	})
	joined := sym.ArrayOf(texts).Node().Call("join", separator)
	if marker, _ := sym.Refusal(joined); marker != nil {
		// Nested lists: a separator goes before each item, and the first is cut off.
		all := texts.Join(func(item sym.Term) *sym.Node { return sym.Text(separator, item.Node()) })
		joined = celast.If(sym.ArrayOf(texts).Empty(), celast.Literal(""), celast.Snippet("_0.substring(size(_1))", all, separator))
	}
	return sym.If(allAre(a[1], sym.String), text(joined), wrongType)
}

func split(a []sym.Term) *sym.Value {
	return sym.Of(sym.Strings(celast.Snippet("_0.split(_1)", a[0].Node(), a[1].Node())))
}

// changeCase fails for a text that is not ASCII, the only case that CEL changes.
func changeCase(name string, known func(string) string) func([]sym.Term) *sym.Value {
	return func(a []sym.Term) *sym.Value {
		if constant, ok := a[0].Node().Value.(string); ok {
			return sym.Of(sym.Constant(known(constant)))
		}
		return sym.If(sym.Matches(a[0].Node(), `[^\x00-\x7f]`), sym.Error("the case of a text that is not ASCII"), text(a[0].Node().Call(name)))
	}
}

func toBoolean(a []sym.Term) *sym.Value {
	return sym.If(sym.Matches(a[0].Node(), "^([Tt][Rr][Uu][Ee]|[Ff][Aa][Ll][Ss][Ee])$"), boolean(sym.Matches(a[0].Node(), "^[Tt]")), wrongType)
}

func trim(a []sym.Term) *sym.Value {
	cut, known := a[1].Node().Value.(string)
	switch {
	case !known:
		return sym.Refused("trim() is translated only for constant characters")
	case cut == "":
		return sym.Of(a[0])
	}
	kept := "[^" + strings.ReplaceAll(regexp.QuoteMeta(cut), "-", `\-`) + "]"
	return text(a[0].Node().Call("find", celast.Literal("(?s)"+kept+"(.*"+kept+")?")))
}

// withText goes on with the text of a string or number. Kyverno writes a number as a
// float32 would be written, which is the number itself only if it is small and whole.
func withText(t sym.Term, next func(*sym.Node) *sym.Value) *sym.Value {
	if t.Type == sym.String {
		return next(t.Node())
	}
	return sym.If(celast.Snippet("_0 >= -16777216 && _0 <= 16777216 && double(int(_0)) == double(_0)", t.Node()),
		next(celast.Snippet("string(int(_0))", t.Node())), sym.Error("a fraction or a large number as text"))
}

func patternMatch(a []sym.Term) *sym.Value {
	return withText(a[1], func(subject *sym.Node) *sym.Value { return boolean(sym.Glob(a[0], subject)) })
}

func regexMatch(a []sym.Term) *sym.Value {
	pattern, known := a[0].Node().Value.(string)
	if _, err := regexp.Compile(pattern); known && err != nil {
		return sym.Error("an invalid regular expression")
	}
	return withText(a[1], func(subject *sym.Node) *sym.Value { return boolean(sym.TextTest(subject, "matches", a[0].Node())) })
}

// regexReplace handles the expressions that match once at most: CEL can find, but not replace.
func regexReplace(literal bool) func([]sym.Term) *sym.Value {
	return func(a []sym.Term) *sym.Value {
		pattern, known := a[0].Node().Value.(string)
		parsed, err := syntax.Parse(pattern, syntax.Perl)
		replacement, plain := a[2].Node().Value.(string)
		switch {
		case !known || !plain:
			return sym.Refused("a replacement is translated only for a constant expression and a constant new text")
		case err != nil:
			return sym.Error("an invalid regular expression")
		case !literal && strings.Contains(replacement, "$"):
			return sym.Refused("CEL cannot read the groups of a regular expression; to change an image's registry, use an image step")
		}
		return withText(a[1], func(subject *sym.Node) *sym.Value {
			holes := []*sym.Node{subject, celast.Literal(pattern), celast.Literal(replacement)}
			switch parts := parsed.Sub; {
			case parsed.Op == syntax.OpLiteral && parsed.Flags&syntax.FoldCase == 0:
				return text(celast.Snippet("_0.replace(_1, _2)", subject, celast.Literal(string(parsed.Rune)), holes[2]))
			case parsed.Op != syntax.OpConcat:
			case parts[0].Op == syntax.OpBeginText:
				return text(celast.Snippet("_0.matches(_1) ? _2 + _0.substring(size(_0.find(_1))) : _0", holes...))
			case parts[0].Op == syntax.OpLiteral && isRestOfLine(parts[len(parts)-1]):
				return sym.If(sym.TextTest(subject, "contains", celast.Literal("\n")), sym.Error("a replacement in several lines"),
					text(celast.Snippet("_0.matches(_1) ? _0.substring(0, size(_0) - size(_0.find(_1))) + _2 : _0", holes...)))
			}
			return sym.Refused("CEL can replace only plain text, or a match at the start or up to the end")
		})
	}
}

func isRestOfLine(part *syntax.Regexp) bool {
	return part.Op == syntax.OpStar && part.Flags&syntax.NonGreedy == 0 && part.Sub[0].Op == syntax.OpAnyCharNotNL
}

func parseJSON(t sym.Term) *sym.Value {
	source, known := t.Node().Value.(string)
	if !known {
		return sym.If(IsStringList(t.Node()), sym.Of(StringList(t.Node())), sym.Error("JSON other than a list of plain strings"))
	}
	var parsed any
	if json.Unmarshal([]byte(source), &parsed) != nil {
		return sym.Error("invalid JSON")
	}
	return sym.Of(sym.Constant(parsed))
}

// IsStringList tests that a text is a JSON list of strings without escapes, which is all the JSON that CEL can read.
func IsStringList(source *sym.Node) *sym.Node {
	const space, item = `[ \t\r\n]*`, `"[^"\\\x00-\x1f]*"`
	return sym.Matches(source, `^`+space+`\[`+space+`(`+item+space+`(,`+space+item+space+`)*)?\]`+space+`$`)
}

// StringList reads a text for which IsStringList holds.
func StringList(source *sym.Node) sym.Term {
	return sym.Strings(celast.Snippet(`_0.findAll('"[^"]*"').map(s, s.substring(1, size(s) - 1))`, source))
}
