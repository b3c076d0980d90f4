package rego

import (
	"cmp"
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"

	"admitc.dev/admitc/compiler/internal/frontend/rego/expr"
)

func matches(s *expr.Node, pattern string) *expr.Node {
	return s.Method("matches", expr.BoolType, expr.String(pattern))
}

func find(s *expr.Node, pattern string) *expr.Node {
	return s.Method("find", expr.StringType, expr.String(pattern))
}

// regular has the functions on regular expressions. OPA and CEL both use Go's.
func (t *translator) regular(name string, args []value, k next) (plan, bool) {
	switch name {
	case "regex.match", "re_match":
		return t.withPattern(args[0], args[1], func(pattern string, s *expr.Node) plan { return k(scalar(matches(s, pattern))) }), true
	case "regex.split":
		return t.withPattern(args[0], args[1], func(pattern string, s *expr.Node) plan { return k(texts(t.between(pattern, s))) }), true
	case "regex.replace":
		return t.when(t.is(args[2], expr.Text), func() plan {
			if with, _ := asText(constant{t.known(args[2], "the replacement of regex.replace")}); strings.Contains(with, "$") {
				t.refuse("regex.replace is not translated with $ in the replacement: CEL has no submatches")
			}
			return t.withPattern(args[1], args[0], func(pattern string, s *expr.Node) plan {
				return k(scalar(join(t.between(pattern, s), t.node(args[2]))))
			})
		}), true
	case "glob.match":
		return t.glob(args[0], args[1], args[2], k), true
	case "regex.find_n":
		return t.withPattern(args[0], args[1], func(pattern string, s *expr.Node) plan {
			return t.when(t.isInteger(args[2]), func() plan {
				return k(texts(s.Method("findAll", expr.ListOf(expr.StringType), expr.String(pattern), t.integer(args[2]))))
			})
		}), true
	}
	return nil, false
}

// withPattern continues if the pattern is valid and the subject a string. The pattern must be known, since an invalid
// one is undefined in Rego, and an error that cannot be caught in CEL.
func (t *translator) withPattern(pattern, subject value, k func(string, *expr.Node) plan) plan {
	return t.when(t.all(expr.Text, pattern, subject), func() plan {
		source, _ := asText(constant{t.known(pattern, "the regular expression")})
		if _, err := regexp.Compile(source); err != nil {
			return nil
		}
		return k(source, t.node(subject))
	})
}

// between lists the parts of s around the matches. CEL can only list matches, so it lists them a second time with the text
// that leads up to each, and takes the difference.
func (t *translator) between(pattern string, s *expr.Node) *expr.Node {
	withLead := "(?s:.*?)(?:" + pattern + ")"
	parsed, _ := syntax.Parse(pattern, syntax.Perl)
	if _, err := regexp.Compile(withLead); err != nil || canMatchNothing(parsed) {
		t.refuse("splitting or replacing by %q is not translated: it can match the empty string", pattern)
	}
	findAll := func(pattern string) *expr.Node {
		return s.Method("findAll", expr.ListOf(expr.StringType), expr.String(pattern))
	}
	return findAll(pattern).Let("found", func(found *expr.Node) *expr.Node {
		return findAll(withLead).Let("spans", func(spans *expr.Node) *expr.Node {
			leads := t.indexes(spans).Map("i", func(i *expr.Node) *expr.Node {
				return substring(spans.Index(i), expr.Int(0), spans.Index(i).Len().Arithmetic("-", found.Index(i).Len()))
			})
			return expr.Append(leads, expr.List(substring(s, join(spans, expr.String("")).Len())))
		})
	})
}

func canMatchNothing(re *syntax.Regexp) bool {
	switch re.Op {
	case syntax.OpLiteral, syntax.OpCharClass, syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return false
	case syntax.OpConcat:
		return !slices.ContainsFunc(re.Sub, func(part *syntax.Regexp) bool { return !canMatchNothing(part) })
	case syntax.OpAlternate, syntax.OpCapture, syntax.OpPlus:
		return slices.ContainsFunc(re.Sub, canMatchNothing)
	case syntax.OpRepeat:
		return re.Min == 0 || canMatchNothing(re.Sub[0])
	}
	return true
}

// glob implements glob.match, as a regular expression.
func (t *translator) glob(pattern, delimiters, subject value, k next) plan {
	return t.when(t.all(expr.Text, pattern, subject), func() plan {
		source, separators := t.known(pattern, "the pattern of glob.match"), t.known(delimiters, "the delimiters of glob.match")
		if t.fold("glob.match", []*ast.Term{ast.NewTerm(source), ast.NewTerm(separators), ast.StringTerm("")}, yield) == nil {
			return nil
		}
		ordinary := "."
		if listed, ok := asTuple(constant{separators}); ok {
			var cut strings.Builder
			for _, separator := range listed {
				s, _ := asText(separator)
				cut.WriteString(s)
			}
			ordinary = noneOf(cmp.Or(cut.String(), "."))
		}
		return k(scalar(matches(t.node(subject), t.globExpression(string(source.(ast.String)), ordinary))))
	})
}

var (
	globToken = regexp.MustCompile(`(?s)\\.|\*\*|\[(\\.|[^]])*]|.`)
	globClass = regexp.MustCompile(`^\[(!?)(\w-\w|\w+)]$`)
)

// globExpression converts a valid glob. Ordinary matches one character that is not a delimiter.
func (t *translator) globExpression(glob, ordinary string) string {
	converted, depth := "(?s)^", 0
	for _, token := range globToken.FindAllString(glob, -1) {
		switch class := globClass.FindStringSubmatch(token); {
		case token == "**":
			converted += ".*"
		case token == "*":
			converted += ordinary + "*"
		case token == "?":
			converted += ordinary
		case token == "{":
			converted, depth = converted+"(", depth+1
		case token == "}" && depth > 0:
			converted, depth = converted+")", depth-1
		case token == "," && depth > 0:
			converted += "|"
		case class != nil:
			converted += "[" + strings.ReplaceAll(class[1], "!", "^") + class[2] + "]"
		case token[0] == '[':
			t.refuse("the class %s of glob.match is not translated: only letters, digits or one range of them", token)
		default:
			converted += regexp.QuoteMeta(strings.TrimPrefix(token, `\`))
		}
	}
	if _, err := regexp.Compile(converted); err != nil {
		t.refuse("the pattern %q of glob.match is not translated", glob)
	}
	return converted + "$"
}

// noneOf returns the class of all other characters.
func noneOf(characters string) string {
	class := "[^"
	for _, r := range characters {
		if r < ' ' || strings.ContainsRune(`\]^-[`, r) {
			class += fmt.Sprintf(`\x%02x`, r)
		} else {
			class += string(r)
		}
	}
	return class + "]"
}
