package rego

import (
	"regexp"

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
