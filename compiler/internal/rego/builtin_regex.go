package rego

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"

	"admitc.dev/admitc/compiler/internal/rego/expr"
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
